#pragma once

#include <larder/array/section.hpp>
#include <larder/paged/box.hpp>

namespace larder::detail {

/// A box of a View, in its own storage order.
struct Ghost {
  std::uint64_t begin[most_axes];
  std::uint64_t end[most_axes];
  std::uint64_t offset;  ///< Of its elements, which have no gaps, from the start of the table.

  template <std::size_t rank>
  KOKKOS_FUNCTION bool has(const Index<rank>& index) const {
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (index[axis] < begin[axis] || index[axis] >= end[axis]) return false;
    }
    return true;
  }

  template <std::size_t rank>
  KOKKOS_FUNCTION Box<rank> box() const {
    Box<rank> own;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      own.begin[axis] = begin[axis];
      own.end[axis] = end[axis];
    }
    return own;
  }
};

/// What other ranks have sent of a View, where a kernel can read it. It is a table whose first row
/// is the rank's own box; the others cover all that a tile loop reads outside that.
struct Ghosts {
  const Ghost* table = nullptr;

  template <std::size_t rank>
  KOKKOS_FUNCTION bool has(const Index<rank>& index) const {
    return table != nullptr && !table->has(index);
  }

  /// Where an element is that they have, and the extents of the block that it lies in.
  template <std::size_t rank>
  KOKKOS_FUNCTION const std::byte* find(const Index<rank>& index, std::size_t element,
                                        Index<rank>& block) const {
    const Ghost* ghost = table + 1;
    while (!ghost->has(index)) ++ghost;
    std::uint64_t place = 0;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      block[axis] = ghost->end[axis] - ghost->begin[axis];
      place = place * block[axis] + index[axis] - ghost->begin[axis];
    }
    return reinterpret_cast<const std::byte*>(table) + ghost->offset + place * element;
  }
};

}  // namespace larder::detail
