#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>

namespace larder::detail {

/// A run of bytes in a page.
struct Extent {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  KOKKOS_FUNCTION bool empty() const { return begin >= end; }
  KOKKOS_FUNCTION std::uint32_t size() const { return end - begin; }
  KOKKOS_FUNCTION Extent within(Extent other) const {
    return {begin > other.begin ? begin : other.begin, end < other.end ? end : other.end};
  }
  KOKKOS_FUNCTION Extent hull(Extent other) const {
    return {begin < other.begin ? begin : other.begin, end > other.end ? end : other.end};
  }
  /// The bytes between the two, or zero if they touch.
  KOKKOS_FUNCTION std::uint32_t gap_to(Extent other) const {
    const Extent common = within(other);
    return common.begin > common.end ? common.begin - common.end : 0;
  }
};

/// A few extents that do not touch, in no order.
struct ExtentSet {
  static constexpr std::uint32_t capacity = 4;

  std::uint32_t count = 0;
  Kokkos::Array<Extent, capacity> items{};

  KOKKOS_FUNCTION Extent last() const { return items[count - 1]; }

  KOKKOS_FUNCTION bool covers(Extent extent) const {
    for (std::uint32_t i = 0; i < count; ++i) {
      if (items[i].begin <= extent.begin && extent.end <= items[i].end) return true;
    }
    return false;
  }

  /// Adds exactly `extent`, or changes nothing and returns false.
  KOKKOS_FUNCTION bool try_add(Extent extent) {
    if (extent.empty()) return true;
    for (std::uint32_t i = count; i-- > 0;) {
      if (items[i].gap_to(extent) != 0) continue;
      extent = extent.hull(items[i]);
      items[i] = items[--count];
    }
    if (count == capacity) return false;
    items[count++] = extent;
    return true;
  }

  /// Adds `extent`, with the gap to its nearest neighbour if there is no room. Returns whether
  /// the result is exact.
  KOKKOS_FUNCTION bool add(Extent extent) {
    if (try_add(extent)) return true;
    std::uint32_t nearest = 0;
    for (std::uint32_t i = 1; i < count; ++i) {
      if (items[i].gap_to(extent) < items[nearest].gap_to(extent)) nearest = i;
    }
    items[nearest] = items[nearest].hull(extent);
    return false;
  }

  /// Removes exactly `extent`, or changes nothing and returns false.
  KOKKOS_FUNCTION bool try_subtract(Extent extent) {
    ExtentSet rest;
    for (std::uint32_t i = 0; i < count; ++i) {
      if (!rest.try_add(items[i].within({0, extent.begin})) ||
          !rest.try_add(items[i].within({extent.end, UINT32_MAX}))) {
        return false;
      }
    }
    *this = rest;
    return true;
  }
};

}  // namespace larder::detail
