#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>

#include <larder/array/section.hpp>
#include <larder/backend/detail/atomics.hpp>

namespace larder::detail {

/// A box of elements in a page. Each corner is one word, with a field of bits for each axis.
/// Every empty extent is all zeros.
struct Extent {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  KOKKOS_FUNCTION bool empty() const { return end == 0; }
  KOKKOS_FUNCTION bool operator==(const Extent& other) const {
    return begin == other.begin && end == other.end;
  }
};

/// Where a View's extents keep each axis, in storage order.
struct Packing {
  std::uint32_t rank = 1;
  std::uint64_t masks[most_axes] = {};
  std::uint8_t shifts[most_axes] = {};

  KOKKOS_FUNCTION std::uint32_t field(std::uint64_t corner, std::uint32_t axis) const {
    return static_cast<std::uint32_t>((corner & masks[axis]) >> shifts[axis]);
  }

  KOKKOS_FUNCTION std::uint32_t size(Extent extent) const {
    std::uint32_t elements = 1;
    for (std::uint32_t axis = 0; axis < rank; ++axis)
      elements *= field(extent.end - extent.begin, axis);
    return elements;
  }

  KOKKOS_FUNCTION Extent within(Extent a, Extent b) const {
    Extent common;
    for (std::uint32_t axis = 0; axis < rank; ++axis) {
      const std::uint64_t begin = Kokkos::max(a.begin & masks[axis], b.begin & masks[axis]);
      const std::uint64_t end = Kokkos::min(a.end & masks[axis], b.end & masks[axis]);
      if (begin >= end) return {};
      common = {common.begin | begin, common.end | end};
    }
    return common;
  }

  KOKKOS_FUNCTION Extent hull(Extent a, Extent b) const {
    if (a.empty()) return b;
    Extent both;
    for (std::uint32_t axis = 0; axis < rank; ++axis) {
      both.begin |= Kokkos::min(a.begin & masks[axis], b.begin & masks[axis]);
      both.end |= Kokkos::max(a.end & masks[axis], b.end & masks[axis]);
    }
    return both;
  }

  /// The elements of their hull that neither has.
  KOKKOS_FUNCTION std::uint32_t gap(Extent a, Extent b) const {
    return size(hull(a, b)) + size(within(a, b)) - size(a) - size(b);
  }
};

/// A few extents, no two of which make one box, in no order. At ranks above 1 they may overlap.
struct ExtentSet {
  static constexpr std::uint32_t capacity = 4;

  std::uint32_t count = 0;
  Kokkos::Array<Extent, capacity> items{};

  KOKKOS_FUNCTION Extent last() const { return items[count - 1]; }

  KOKKOS_FUNCTION bool covers(const Packing& packing, Extent extent) const {
    return (count != 0 && items[0] == extent) ||
           (count != 0 && covers_between_them(packing, extent));
  }

  /// Adds exactly `extent`, or changes nothing and returns false.
  KOKKOS_FUNCTION bool try_add(const Packing& packing, Extent extent) {
    if (extent.empty() || (count != 0 && items[0] == extent)) return true;
    if (count != 0) extent = absorb(packing, extent);
    if (count == capacity) return false;
    items[count++] = extent;
    return true;
  }

  /// Adds `extent`, with the gap to its nearest neighbour if there is no room. Returns whether
  /// the result is exact.
  KOKKOS_FUNCTION bool add(const Packing& packing, Extent extent) {
    if (try_add(packing, extent)) return true;
    stretch(packing, extent);
    return false;
  }

  /// Removes exactly `extent`, or changes nothing and returns false.
  LARDER_OUT_OF_LINE bool try_subtract(const Packing& packing, Extent extent) {
    ExtentSet rest;
    for (std::uint32_t i = 0; i < count; ++i) {
      Extent left = items[i];
      const Extent hole = packing.within(left, extent);
      if (hole.empty() && !rest.try_add(packing, left)) return false;
      for (std::uint32_t axis = 0; !hole.empty() && axis < packing.rank; ++axis) {
        const std::uint64_t mask = packing.masks[axis];
        const Extent below{left.begin, (left.end & ~mask) | (hole.begin & mask)};
        const Extent above{(left.begin & ~mask) | (hole.end & mask), left.end};
        if (!rest.try_add(packing, packing.within(left, below)) ||
            !rest.try_add(packing, packing.within(left, above))) {
          return false;
        }
        left = {(left.begin & ~mask) | (hole.begin & mask), (left.end & ~mask) | (hole.end & mask)};
      }
    }
    *this = rest;
    return true;
  }

 private:
  LARDER_OUT_OF_LINE bool covers_between_them(const Packing& packing, Extent extent) const {
    for (std::uint32_t i = 0; i < count; ++i) {
      if (packing.within(items[i], extent) == extent) return true;
    }
    ExtentSet rest{1, {{extent}}};
    for (std::uint32_t i = 0; i < count; ++i) rest.try_subtract(packing, items[i]);
    return rest.count == 0;
  }

  // Takes out the items that make one box with `extent`, and returns that box.
  LARDER_OUT_OF_LINE Extent absorb(const Packing& packing, Extent extent) {
    for (std::uint32_t i = count; i-- > 0;) {
      if (packing.gap(items[i], extent) != 0) continue;
      extent = packing.hull(extent, items[i]);
      items[i] = items[--count];
      i = count;
    }
    return extent;
  }

  LARDER_OUT_OF_LINE void stretch(const Packing& packing, Extent extent) {
    std::uint32_t nearest = 0;
    for (std::uint32_t i = 1; i < count; ++i) {
      if (packing.gap(items[i], extent) < packing.gap(items[nearest], extent)) nearest = i;
    }
    items[nearest] = packing.hull(items[nearest], extent);
  }
};

}  // namespace larder::detail
