#pragma once

// Sections whose indices may be negative, as those of iterations and of a window's margin are.

#include <cstdint>

#include "array/geometry/grid.hpp"
#include "array/geometry/section_set.hpp"

namespace larder::detail {

inline std::int64_t lower(const Section& box, std::size_t axis) {
  return static_cast<std::int64_t>(box.begin[axis]);
}

inline std::int64_t upper(const Section& box, std::size_t axis) {
  return static_cast<std::int64_t>(box.end[axis]);
}

/// An axis that ends before it begins becomes empty.
inline void set_axis(Section& box, std::size_t axis, std::int64_t begin, std::int64_t end) {
  box.begin[axis] = static_cast<std::size_t>(begin);
  box.end[axis] = static_cast<std::size_t>(std::max(begin, end));
}

/// Unlike `Section::empty`, it is right where the size overflows.
inline bool is_empty(const Section& box) {
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    if (box.begin[axis] == box.end[axis]) return true;
  }
  return false;
}

inline Section overlap(Section box, const Section& other) {
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    set_axis(box, axis, std::max(lower(box, axis), lower(other, axis)),
             std::min(upper(box, axis), upper(other, axis)));
  }
  return box;
}

inline Section hull(Section box, const Section& other) {
  if (is_empty(box) || is_empty(other)) return is_empty(box) ? other : box;
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    set_axis(box, axis, std::min(lower(box, axis), lower(other, axis)),
             std::max(upper(box, axis), upper(other, axis)));
  }
  return box;
}

inline bool contains(const Section& box, const Section& part) {
  return is_empty(part) || overlap(part, box) == part;
}

/// As `(3, -1)`.
inline std::string format_index(std::span<const std::int64_t> index) {
  std::string text;
  for (const std::int64_t each : index) text += (text.empty() ? "(" : ", ") + std::to_string(each);
  return text + ')';
}

/// No memory has this many, and a few such can be added without overflow.
inline constexpr std::size_t countless_bytes = std::size_t{1} << 56;

inline std::size_t bytes_in(const Axes& extents, std::size_t element) {
  std::size_t bytes = element;
  for (const std::size_t extent : extents) {
    if (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > countless_bytes)
      bytes = countless_bytes;
  }
  return bytes;
}

/// The pages whose first element within `whole` lies in `part`. So parts count each page once.
inline std::size_t pages_begun_in(const Grid& grid, const Section& part, const Section& whole) {
  std::size_t pages = is_empty(part) ? 0 : 1;
  for (std::size_t axis = 0; axis < part.rank() && pages != 0; ++axis) {
    const std::size_t page = grid.page_shape()[axis];
    const bool begins = part.begin[axis] % page == 0 || part.begin[axis] == whole.begin[axis];
    pages *= (part.end[axis] - 1) / page - part.begin[axis] / page + (begins ? 1 : 0);
  }
  return pages;
}

/// One of `count` slices, along the slowest axis that has several indices.
inline Section slice_of(Section box, const Axes& strides, std::size_t number, std::size_t count) {
  std::size_t slowest = 0;
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    if (box.extent(slowest) == 1 || (box.extent(axis) > 1 && strides[axis] > strides[slowest]))
      slowest = axis;
  }
  const std::size_t extent = box.extent(slowest);
  box.end[slowest] = box.begin[slowest] + extent * (number + 1) / count;
  box.begin[slowest] += extent * number / count;
  return box;
}

}  // namespace larder::detail
