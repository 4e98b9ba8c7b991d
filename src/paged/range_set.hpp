#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include <larder/paged/range.hpp>

namespace larder::detail {

/// Any number of ranges, merged where they touch.
class RangeSet {
 public:
  bool empty() const { return ends_.empty(); }

  /// The parts that lie in `range`, in order.
  std::vector<Range> within(Range range) const {
    std::vector<Range> parts;
    for (auto part = ends_.upper_bound(range.begin);
         part != ends_.end() && part->second < range.end; ++part) {
      parts.emplace_back(std::max(part->second, range.begin), std::min(part->first, range.end));
    }
    return parts;
  }

  bool covers(Range range) const { return within(range) == std::vector{range}; }

  void add(Range range) {
    auto part = ends_.lower_bound(range.begin);
    for (; part != ends_.end() && part->second <= range.end; part = ends_.erase(part)) {
      range = {std::min(part->second, range.begin), std::max(part->first, range.end)};
    }
    ends_[range.end] = range.begin;
  }

  void subtract(Range range) {
    add(range);
    const auto around = ends_.extract(ends_.lower_bound(range.end));
    if (around.mapped() < range.begin) ends_[range.begin] = around.mapped();
    if (range.end < around.key()) ends_[around.key()] = range.end;
  }

 private:
  std::map<std::uint64_t, std::uint64_t> ends_;  ///< Each range's begin, by its end.
};

}  // namespace larder::detail
