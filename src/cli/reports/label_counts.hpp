#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <larder/core/where.hpp>

#include "cli/text_hash.hpp"

namespace larder::cli {

/// How often each label is allocated again. To stay small among millions of labels it forgets the
/// rarest of those with no live View, so the counts of such a trace are lower bounds.
class LabelCounts {
 public:
  struct Count {
    std::size_t allocations = 0;
    std::size_t resizes = 0;  ///< Allocations of another size than the one before.
    std::size_t largest = 0;
    std::size_t last_bytes = 0;
    std::size_t live = 0;
    std::size_t most_live = 0;

    /// Allocations that Views made once and kept could not have served.
    std::size_t reallocations() const { return allocations - most_live; }
  };

  struct Line {
    std::string label;
    Where where = Where::host;
    Count count;
  };

  /// The result stays valid until the caller takes one off its `live` for the free.
  Count& note_allocation(std::string_view label, Where where, std::size_t bytes);

  std::vector<Line> most_reallocated(std::size_t most) const;
  bool is_exact() const { return exact_; }

 private:
  static constexpr std::size_t spare_labels = 20'000;

  void forget_rare(Where where);

  PerPlace<ByText<Count>> counts_;
  PerPlace<std::size_t> kept_;  ///< What the last forgetting left.
  bool exact_ = true;
};

}  // namespace larder::cli
