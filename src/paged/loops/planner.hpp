#pragma once

#include <larder/core/error.hpp>

#include "paged/loops/operand.hpp"
#include "paged/loops/parts.hpp"

namespace larder::detail {

/// How one range of a loop is to run.
struct LoopPlan {
  struct View {
    /// The box of the window that it keeps. Without one, it streams.
    std::optional<Section> resident{};
    /// Of the largest window, if it streams.
    std::size_t bytes = 0;
    /// An axis along which its windows go on to the end of a page, so that each is loaded once.
    std::optional<std::size_t> rounded_axis{};
  };

  Parts parts;
  /// One for each operand.
  std::vector<View> views;
  /// The windows that each streaming View has. With several, transfers overlap the kernels.
  std::size_t depth = 1;
};

/// Even one iteration does not fit, or subviews that share a window would have to stream.
class NoRoom : public PagingError {
 public:
  using PagingError::PagingError;
};

/// Plans for the memory that each cache has now, divided by `caution`. It moves and allocates
/// nothing. The operands' residences must be locked, and the range not be empty.
LoopPlan plan_loop(const Loop& loop, const Section& range, std::span<const Operand> operands,
                   std::size_t caution);

}  // namespace larder::detail
