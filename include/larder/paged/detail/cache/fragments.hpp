#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>

#include <larder/array/section.hpp>
#include <larder/backend/detail/atomics.hpp>

namespace larder::detail {

/// A box of elements in a page. Each corner is one word, with a field of bits for each axis.
/// Every empty fragment is all zeros.
struct Fragment {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  KOKKOS_FUNCTION bool empty() const { return end == 0; }
  KOKKOS_FUNCTION bool operator==(const Fragment& other) const {
    return begin == other.begin && end == other.end;
  }
};

/// Where a View's fragments keep each axis, in storage order.
struct Packing {
  std::uint32_t rank = 1;
  std::uint64_t masks[most_axes] = {};
  std::uint8_t shifts[most_axes] = {};

  KOKKOS_FUNCTION std::uint32_t field(std::uint64_t corner, std::uint32_t axis) const {
    return static_cast<std::uint32_t>((corner & masks[axis]) >> shifts[axis]);
  }

  KOKKOS_FUNCTION std::uint32_t size(Fragment fragment) const {
    std::uint32_t elements = 1;
    LARDER_ROLLED
    for (std::uint32_t axis = 0; axis < rank; ++axis)
      elements *= field(fragment.end - fragment.begin, axis);
    return elements;
  }

  KOKKOS_FUNCTION Fragment within(Fragment a, Fragment b) const {
    Fragment common;
    LARDER_ROLLED
    for (std::uint32_t axis = 0; axis < rank; ++axis) {
      const std::uint64_t begin = Kokkos::max(a.begin & masks[axis], b.begin & masks[axis]);
      const std::uint64_t end = Kokkos::min(a.end & masks[axis], b.end & masks[axis]);
      if (begin >= end) return {};
      common = {common.begin | begin, common.end | end};
    }
    return common;
  }

  KOKKOS_FUNCTION Fragment hull(Fragment a, Fragment b) const {
    if (a.empty()) return b;
    Fragment both;
    LARDER_ROLLED
    for (std::uint32_t axis = 0; axis < rank; ++axis) {
      both.begin |= Kokkos::min(a.begin & masks[axis], b.begin & masks[axis]);
      both.end |= Kokkos::max(a.end & masks[axis], b.end & masks[axis]);
    }
    return both;
  }

  /// The elements of their hull that neither has.
  KOKKOS_FUNCTION std::uint32_t gap(Fragment a, Fragment b) const {
    return size(hull(a, b)) + size(within(a, b)) - size(a) - size(b);
  }
};

/// A few fragments, no two of which make one box, in no order. At ranks above 1 they may overlap.
struct FragmentSet {
  static constexpr std::uint32_t capacity = 4;

  std::uint32_t count = 0;
  Kokkos::Array<Fragment, capacity> items{};

  KOKKOS_FUNCTION bool empty() const { return count == 0; }
  KOKKOS_FUNCTION void clear() { count = 0; }
  KOKKOS_FUNCTION void assign(Fragment only) {
    count = 1;
    items[0] = only;
  }
  KOKKOS_FUNCTION bool is_only(Fragment fragment) const {
    return count == 1 && items[0] == fragment;
  }
  /// Elements that are in several items count as often.
  KOKKOS_FUNCTION std::uint64_t size_within(const Packing& packing, Fragment fragment) const {
    std::uint64_t size = 0;
    LARDER_ROLLED
    for (std::uint32_t i = 0; i < count; ++i)
      size += packing.size(packing.within(items[i], fragment));
    return size;
  }
  KOKKOS_FUNCTION Fragment last() const { return items[count - 1]; }

  KOKKOS_FUNCTION bool covers(const Packing& packing, Fragment fragment) const {
    return (count != 0 && items[0] == fragment) ||
           (count != 0 && covers_between_them(packing, fragment));
  }

  /// Adds exactly `fragment`, or changes nothing and returns false.
  KOKKOS_FUNCTION bool try_add(const Packing& packing, Fragment fragment) {
    if (fragment.empty() || (count != 0 && items[0] == fragment)) return true;
    if (count != 0) fragment = absorb(packing, fragment);
    if (count == capacity) return false;
    items[count++] = fragment;
    return true;
  }

  /// Adds `fragment`, with the gap to its nearest neighbour if there is no room. Returns whether
  /// the result is exact.
  KOKKOS_FUNCTION bool add(const Packing& packing, Fragment fragment) {
    if (try_add(packing, fragment)) return true;
    stretch(packing, fragment);
    return false;
  }

  /// The same for what another set has of `fragment`.
  KOKKOS_FUNCTION bool add_common(const Packing& packing, const FragmentSet& other,
                                  Fragment fragment) {
    bool is_exact = true;
    LARDER_ROLLED
    for (std::uint32_t i = 0; i < other.count; ++i)
      is_exact = add(packing, packing.within(other.items[i], fragment)) && is_exact;
    return is_exact;
  }

  /// Removes exactly `fragment`, or changes nothing and returns false.
  LARDER_OUT_OF_LINE bool try_subtract(const Packing& packing, Fragment fragment) {
    FragmentSet rest;
    LARDER_ROLLED
    for (std::uint32_t i = 0; i < count; ++i) {
      Fragment left = items[i];
      const Fragment hole = packing.within(left, fragment);
      if (hole.empty() && !rest.try_add(packing, left)) return false;
      LARDER_ROLLED
      for (std::uint32_t axis = 0; !hole.empty() && axis < packing.rank; ++axis) {
        const std::uint64_t mask = packing.masks[axis];
        const Fragment below{left.begin, (left.end & ~mask) | (hole.begin & mask)};
        const Fragment above{(left.begin & ~mask) | (hole.end & mask), left.end};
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
  LARDER_OUT_OF_LINE bool covers_between_them(const Packing& packing, Fragment fragment) const {
    LARDER_ROLLED
    for (std::uint32_t i = 0; i < count; ++i) {
      if (packing.within(items[i], fragment) == fragment) return true;
    }
    FragmentSet rest{1, {{fragment}}};
    LARDER_ROLLED
    for (std::uint32_t i = 0; i < count; ++i) rest.try_subtract(packing, items[i]);
    return rest.count == 0;
  }

  // Takes out the items that make one box with `fragment`, and returns that box.
  LARDER_OUT_OF_LINE Fragment absorb(const Packing& packing, Fragment fragment) {
    LARDER_ROLLED
    for (std::uint32_t i = count; i-- > 0;) {
      if (packing.gap(items[i], fragment) != 0) continue;
      fragment = packing.hull(fragment, items[i]);
      items[i] = items[--count];
      i = count;
    }
    return fragment;
  }

  LARDER_OUT_OF_LINE void stretch(const Packing& packing, Fragment fragment) {
    std::uint32_t nearest = 0;
    LARDER_ROLLED
    for (std::uint32_t i = 1; i < count; ++i) {
      if (packing.gap(items[i], fragment) < packing.gap(items[nearest], fragment)) nearest = i;
    }
    items[nearest] = packing.hull(items[nearest], fragment);
  }
};

}  // namespace larder::detail
