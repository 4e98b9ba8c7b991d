#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <concepts>
#include <cstdint>

namespace larder {

/// One 64-bit index for each axis, written in braces with integers of any type.
template <std::size_t rank>
struct Index {
  Index() = default;

  template <std::integral... Values>
    requires(sizeof...(Values) == rank)
  KOKKOS_FUNCTION constexpr Index(Values... each)  // NOLINT(google-explicit-constructor)
      : values{static_cast<std::uint64_t>(each)...} {}

  template <std::integral Value>
  Index(const std::array<Value, rank>& all) {  // NOLINT(google-explicit-constructor)
    for (std::size_t axis = 0; axis < rank; ++axis)
      values[axis] = static_cast<std::uint64_t>(all[axis]);
  }

  KOKKOS_FUNCTION constexpr std::uint64_t& operator[](std::size_t axis) { return values[axis]; }
  KOKKOS_FUNCTION constexpr std::uint64_t operator[](std::size_t axis) const {
    return values[axis];
  }

  KOKKOS_FUNCTION constexpr bool operator==(const Index& other) const {
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (values[axis] != other[axis]) return false;
    }
    return true;
  }

  std::uint64_t values[rank] = {};
};

/// The elements from `begin` up to `end` on each axis: `Box<2>{{0, 0}, {rows, columns}}`.
template <std::size_t rank>
struct Box {
  Index<rank> begin;
  Index<rank> end;

  KOKKOS_FUNCTION constexpr std::uint64_t extent(std::size_t axis) const {
    return end[axis] > begin[axis] ? end[axis] - begin[axis] : 0;
  }

  KOKKOS_FUNCTION constexpr std::uint64_t size() const {
    std::uint64_t elements = 1;
    for (std::size_t axis = 0; axis < rank; ++axis) elements *= extent(axis);
    return elements;
  }

  KOKKOS_FUNCTION constexpr bool operator==(const Box& other) const {
    return begin == other.begin && end == other.end;
  }

  /// The part that lies in `other` too.
  KOKKOS_FUNCTION constexpr Box within(const Box& other) const {
    Box common = *this;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      common.begin[axis] = Kokkos::max(begin[axis], other.begin[axis]);
      common.end[axis] = Kokkos::max(common.begin[axis], Kokkos::min(end[axis], other.end[axis]));
    }
    return common;
  }
};

namespace detail {

template <class Layout>
inline constexpr bool is_left = std::is_same_v<Layout, Kokkos::LayoutLeft>;

/// Turns a LayoutLeft View's axes into storage order, the slowest first, and back.
template <std::size_t rank>
KOKKOS_FUNCTION constexpr Index<rank> reversed_if(bool reverse, const Index<rank>& index) {
  Index<rank> result;
  for (std::size_t axis = 0; axis < rank; ++axis)
    result[axis] = index[reverse ? rank - 1 - axis : axis];
  return result;
}

template <std::size_t rank>
KOKKOS_FUNCTION constexpr Box<rank> reversed_if(bool reverse, const Box<rank>& box) {
  return {reversed_if(reverse, box.begin), reversed_if(reverse, box.end)};
}

/// The rank of a box that is written in braces. At rank 1 braces are a `Range`.
template <class View>
inline constexpr std::size_t braced_rank = View::rank() == 1 ? 0 : View::rank();

}  // namespace detail
}  // namespace larder
