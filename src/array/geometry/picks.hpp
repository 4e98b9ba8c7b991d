#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "array/geometry/grid.hpp"

namespace larder::detail {

/// Some indices of an array's elements: even steps along one axis, or a list of points in several.
struct Pick {
  Axes axes;
  std::size_t count = 0;
  /// A list of `count` indices for each of the axes, in any order and with repeats. Without any,
  /// there is one axis, and the indices go up from `first` by `step`.
  std::vector<std::span<const std::int64_t>> listed{};
  std::size_t first = 0;
  std::size_t step = 1;
  /// The bytes from the value of one index to that of the next, in the caller's memory.
  std::ptrdiff_t stride = 0;
};

/// Every combination of some picks' indices, sorted by page, and the memory that has their values.
/// Its size follows the lists and the pages along each axis, and not the combinations.
class PickedElements {
 public:
  /// `member` is the bytes of each element that are meant. The grid, the lists and the values must
  /// outlive it. Throws `UsageError` unless the picks name each axis once, and are in bounds.
  PickedElements(const Grid& grid, std::vector<Pick> picks, Run member, std::byte* values);

  /// Of the values.
  std::size_t bytes() const;

  /// What lies on one page.
  struct Part {
    std::size_t page = 0;
    Section hull;
    Axes groups;  ///< One of each pick's.
  };
  std::size_t part_count() const;
  Part part(std::size_t n) const;

  /// The part's values, if it is all of its hull and they can be told as a span.
  std::optional<StridedSpan> as_box(const Part& part) const;
  /// Where the part lies in a layout that has its hull: ascending, and merged where they touch.
  std::vector<Run> runs_in(const Part& part, const StridedBox& layout) const;
  /// These copy between the values and memory that has the hull. Of repeats, the last is stored.
  void gather(const Part& part, const StridedSpan& from) const;
  void scatter(const Part& part, const StridedSpan& to) const;

 private:
  /// The indices of one pick that fall in one cell of the grid.
  struct Group {
    Section hull;                       ///< On the pick's axes.
    Run places{};                       ///< Among the pick's indices, if those are steps...
    std::vector<std::size_t> listed{};  ///< ...or else these.
  };

  std::vector<Group> group_steps(const Pick& pick) const;
  std::vector<Group> group_points(const Pick& pick) const;
  template <class Visit>
  void each_piece(const Part& part, const StridedBox& layout, const Visit& visit) const;

  const Grid& grid_;
  std::vector<Pick> picks_;
  std::vector<std::vector<Group>> groups_;
  Run member_;
  std::byte* values_;
};

}  // namespace larder::detail
