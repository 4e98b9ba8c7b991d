#pragma once

// What both kinds of pager do with the ranges and boxes that their verbs take.

#include <larder/paged/box_view.hpp>
#include <larder/paged/detail/cache/geometry.hpp>

namespace larder::detail {

/// A range, or a box in storage order, in the form that the protocol takes.
template <class View>
class Aim {
 public:
  KOKKOS_FUNCTION Aim(Range range) : range_(range) {}  // NOLINT(google-explicit-constructor)
  KOKKOS_FUNCTION Aim(const Box<View::rank()>& box)    // NOLINT(google-explicit-constructor)
      : stored_(reversed_if(is_left<typename View::array_layout>, box)), is_box_(true) {}

  /// It points into this object.
  KOKKOS_FUNCTION Target target() const {
    return is_box_ ? Target{{}, stored_.begin.values, stored_.end.values} : Target{range_};
  }

 private:
  Range range_;
  Box<View::rank()> stored_;
  bool is_box_ = false;
};

/// The extents of the part of a box on its first page, and of that page.
template <class View, std::size_t rank>
KOKKOS_FUNCTION void measure(const View& view, const Box<rank>& box, Index<rank>& part,
                             Index<rank>& page) {
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::uint64_t start = box.begin[axis] - box.begin[axis] % view.page_extent(axis);
    page[axis] = Kokkos::min<std::uint64_t>(view.page_extent(axis), view.extent(axis) - start);
    part[axis] = Kokkos::min(box.end[axis], start + page[axis]) - box.begin[axis];
  }
}

/// The View of what `hold` gave, which is empty if that is null.
template <class Held, class View, std::size_t rank>
KOKKOS_FUNCTION Held held_view(const View& view, const Box<rank>& box, std::byte* first) {
  Index<rank> part;
  Index<rank> page;
  if (first != nullptr) measure(view, box, part, page);
  return box_view<Held>(first, part, page);
}

template <class Held, std::size_t... axis>
KOKKOS_FUNCTION Held dense_view(std::byte* first, const Index<sizeof...(axis)>& extents,
                                std::index_sequence<axis...> /*axes*/) {
  return Held(reinterpret_cast<typename Held::pointer_type>(first), extents[axis]...);
}

template <class Held, class View>
KOKKOS_FUNCTION Held held_view(const View& view, Range range, std::byte* first) {
  constexpr std::size_t rank = View::rank();
  constexpr std::size_t slowest = is_left<typename View::array_layout> ? rank - 1 : 0;
  Index<rank> part;
  if (first != nullptr) {
    const std::uint64_t row = rank == 1 ? 1 : view.size() / view.extent(slowest);
    Box<rank> rows = view.box();
    rows.begin[slowest] = range.begin / row;
    rows.end[slowest] = range.end / row;
    Index<rank> page;
    measure(view, rows, part, page);
  }
  return dense_view<Held>(first, part, std::make_index_sequence<rank>());
}

}  // namespace larder::detail
