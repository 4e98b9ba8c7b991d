#pragma once

#include <deque>

#include "paged/loops/operand.hpp"

namespace larder::detail {

/// What a declaration takes of its array: all of it, unless it is of a subview.
Selection selection_of(const Declaration& declaration);

/// Whether the halo of a subview passes its edge where the array goes on. The edge rule then asks
/// for other values than the array has there.
bool has_halo_in_its_array(const Declaration& declaration, const Section& range);

/// A loop in which each such subview is read from a copy of its own.
class LoopOverCopies {
 public:
  explicit LoopOverCopies(const Loop& loop);
  void run(const std::function<void(const Part&)>& launch) const;

 private:
  std::vector<Declaration> declarations_;
  std::vector<bool> is_copy_;
  std::deque<std::pair<ArrayHandle, Selection>> copies_;
  Loop loop_;
};

}  // namespace larder::detail
