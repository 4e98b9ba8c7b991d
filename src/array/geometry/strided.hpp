#pragma once

#include <larder/array/element_type.hpp>
#include <larder/array/section.hpp>

#include "core/bytes.hpp"
#include "core/run_set.hpp"

namespace larder::detail {

/// An order lists the axes from the slowest to the fastest.
Axes c_order(std::size_t rank);
Axes fortran_order(std::size_t rank);

/// Where each element of a section lies, in bytes from the first.
struct StridedBox {
  Section section;
  Axes strides;
  std::size_t element = 0;

  static StridedBox dense(const Section& section, const Axes& order, std::size_t element);

  std::size_t offset_of(const Axes& index) const;
  StridedBox part(const Section& within) const { return {within, strides, element}; }
  std::size_t bytes() const { return section.size() * element; }
  /// From the first byte to the last, gaps included.
  std::size_t span() const;
  /// Whether both put the elements of equal sections at equal offsets.
  bool matches(const StridedBox& other) const;
  /// The bytes of a part, in ascending order.
  std::vector<Run> runs_of(const Section& part) const;
};

/// A section in memory. Some are only read; the pointer is not const so that one type serves both.
struct StridedSpan : StridedBox {
  StridedSpan(const StridedBox& layout, const std::byte* first)
      : StridedBox(layout), data(const_cast<std::byte*>(first)) {}

  StridedSpan part(const Section& within) const {
    return {StridedBox::part(within), data + offset_of(within.begin)};
  }

  std::byte* data;
};

/// Copies all of `to`'s section, which `from` must have.
void copy(const StridedSpan& to, const StridedSpan& from);
/// An empty `value` is zero.
void fill(const StridedSpan& to, ByteView value);
void fill(std::span<std::byte> to, ByteView value);
void swap_byte_order(std::span<std::byte> bytes, ElementType type);

/// Calls `visit` with each index of a section, the last axis of `order` changing fastest.
template <class Visit>
void for_each_index(const Section& section, const Axes& order, const Visit& visit) {
  if (section.empty()) return;
  for (Axes index = section.begin;;) {
    visit(index);
    std::size_t place = order.size();
    for (; place > 0 && ++index[order[place - 1]] == section.end[order[place - 1]]; --place) {
      index[order[place - 1]] = section.begin[order[place - 1]];
    }
    if (place == 0) return;
  }
}

}  // namespace larder::detail
