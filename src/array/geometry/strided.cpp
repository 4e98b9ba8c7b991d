#include "array/geometry/strided.hpp"

#include <cstring>

namespace larder::detail {
namespace {

// Nested loops that visit the elements of two layouts in step, slowest first. Axes along which
// both are contiguous have been folded into `run`.
struct Loops {
  struct Loop {
    std::size_t count, to, from;
  };

  Loops(const StridedBox& to, const Axes& from) : run(to.element) {
    for (std::size_t axis = 0; axis < to.section.rank(); ++axis) {
      if (to.section.extent(axis) == 1) continue;
      std::size_t at = depth++;
      for (; at > 0 && all[at - 1].to < to.strides[axis]; --at) all[at] = all[at - 1];
      all[at] = {to.section.extent(axis), to.strides[axis], from[axis]};
    }
    for (; depth > 0 && all[depth - 1].to == run && all[depth - 1].from == run; --depth) {
      run *= all[depth - 1].count;
    }
  }

  // Runs the outer `levels` loops.
  template <class Visit>
  void each(std::size_t levels, const Visit& visit, std::size_t level = 0, std::size_t to = 0,
            std::size_t from = 0) const {
    if (level == levels) return visit(to, from);
    for (std::size_t i = 0; i < all[level].count; ++i) {
      each(levels, visit, level + 1, to + i * all[level].to, from + i * all[level].from);
    }
  }

  std::array<Loop, most_axes> all{};
  std::size_t depth = 0;
  std::size_t run;
};

// Both sides have lines without gaps, so squares of 4 x 4 move by whole registers.
template <std::size_t width>
void transpose_by_fours(std::byte* to, const std::byte* from, Loops::Loop outer,
                        Loops::Loop inner) {
  constexpr std::size_t block = 64;
  for (std::size_t first = 0; first < inner.count; first += block) {
    for (std::size_t i = 0; i < outer.count; i += 4) {
      for (std::size_t j = first; j < std::min(first + block, inner.count); j += 4) {
        std::array<std::array<std::byte, 4 * width>, 4> square{};
        for (std::size_t k = 0; k < 16; ++k)
          std::memcpy(&square[k % 4][k / 4 * width],
                      from + (j + k / 4) * inner.from + (i + k % 4) * width, width);
        for (std::size_t k = 0; k < 4; ++k)
          std::memcpy(to + (i + k) * outer.to + j * width, square[k].data(), 4 * width);
      }
    }
  }
}

// In blocks, so that the lines of both sides stay in the processor's cache.
template <std::size_t width>
void transpose(std::byte* to, const std::byte* from, Loops::Loop outer, Loops::Loop inner) {
  constexpr std::size_t block = 32;
  if (inner.to == width && outer.from == width && outer.count >= 4 && inner.count >= 4) {
    const Loops::Loop even_outer{outer.count / 4 * 4, outer.to, outer.from};
    const Loops::Loop even_inner{inner.count / 4 * 4, inner.to, inner.from};
    transpose_by_fours<width>(to, from, even_outer, even_inner);
    transpose<width>(to + even_inner.count * width, from + even_inner.count * inner.from, outer,
                     {inner.count % 4, inner.to, inner.from});
    return transpose<width>(to + even_outer.count * outer.to, from + even_outer.count * width,
                            {outer.count % 4, outer.to, outer.from}, even_inner);
  }
  for (std::size_t first = 0; first < inner.count; first += block) {
    for (std::size_t i = 0; i < outer.count; ++i) {
      for (std::size_t j = first; j < std::min(first + block, inner.count); ++j) {
        std::memcpy(to + i * outer.to + j * inner.to, from + i * outer.from + j * inner.from,
                    width);
      }
    }
  }
}

template <std::size_t width>
void copy_elements(std::byte* to, const std::byte* from, Loops loops) {
  if (loops.depth == 1) return transpose<width>(to, from, {1, 0, 0}, loops.all[0]);
  Loops::Loop* const outer = &loops.all[loops.depth - 2];
  std::iter_swap(outer,
                 std::ranges::min_element(loops.all.data(), outer + 1, {}, &Loops::Loop::from));
  loops.each(loops.depth - 2, [&](std::size_t at, std::size_t source) {
    transpose<width>(to + at, from + source, outer[0], outer[1]);
  });
}

template <std::size_t width>
void repeat(std::span<std::byte> to, ByteView value) {
  std::array<std::byte, width> own{};
  std::memcpy(own.data(), value.data(), width);
  for (std::size_t i = 0; i < to.size() / width; ++i)
    std::memcpy(to.data() + i * width, own.data(), width);
}

template <std::size_t width>
void reverse_each(std::span<std::byte> bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    std::reverse(bytes.data() + at, bytes.data() + at + width);
  }
}

}  // namespace

Axes c_order(std::size_t rank) {
  Axes order;
  while (order.size() < rank) order.push_back(order.size());
  return order;
}

Axes fortran_order(std::size_t rank) {
  Axes order;
  while (order.size() < rank) order.push_back(rank - 1 - order.size());
  return order;
}

StridedBox StridedBox::dense(const Section& section, const Axes& order, std::size_t element) {
  StridedBox layout{section, Axes::all(order.size(), 0), element};
  for (std::size_t place = order.size(), stride = element; place-- > 0;) {
    layout.strides[order[place]] = stride;
    stride *= section.extent(order[place]);
  }
  return layout;
}

std::size_t StridedBox::offset_of(const Axes& index) const {
  std::size_t offset = 0;
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    offset += (index[axis] - section.begin[axis]) * strides[axis];
  }
  return offset;
}

std::size_t StridedBox::span() const {
  std::size_t last = 0;
  for (std::size_t axis = 0; axis < section.rank(); ++axis) {
    last += (section.extent(axis) - 1) * strides[axis];
  }
  return section.empty() ? 0 : last + element;
}

bool StridedBox::matches(const StridedBox& other) const {
  for (std::size_t axis = 0; axis < section.rank(); ++axis) {
    if (section.extent(axis) > 1 && strides[axis] != other.strides[axis]) return false;
  }
  return section == other.section;
}

std::vector<Run> StridedBox::runs_of(const Section& within) const {
  std::vector<Run> runs;
  if (within.empty()) return runs;
  const Loops loops(part(within), strides);
  const std::size_t first = offset_of(within.begin);
  loops.each(loops.depth, [&](std::size_t at, std::size_t /*same*/) {
    runs.push_back({first + at, first + at + loops.run});
  });
  return runs;
}

void copy(const StridedSpan& to, const StridedSpan& from) {
  if (to.section.empty()) return;
  const std::byte* const source = from.data + from.offset_of(to.section.begin);
  if (from.strides == Axes::all(from.strides.size(), 0) && Loops(to, to.strides).run >= 256) {
    const ByteView value(source, to.element);
    return fill(to,
                std::ranges::count(value, std::byte{0}) == std::ssize(value) ? ByteView() : value);
  }
  const Loops loops(to, from.strides);
  switch (loops.depth == 0 ? 0 : loops.run) {
    case 1:
      return copy_elements<1>(to.data, source, loops);
    case 2:
      return copy_elements<2>(to.data, source, loops);
    case 4:
      return copy_elements<4>(to.data, source, loops);
    case 8:
      return copy_elements<8>(to.data, source, loops);
    default:
      loops.each(loops.depth, [&](std::size_t at, std::size_t offset) {
        std::memcpy(to.data + at, source + offset, loops.run);
      });
  }
}

void fill(std::span<std::byte> to, ByteView value) {
  if (to.empty()) return;
  if (value.empty()) {
    std::memset(to.data(), 0, to.size());
    return;
  }
  if (value.size() == 8) return repeat<8>(to, value);
  if (value.size() == 4) return repeat<4>(to, value);
  std::memcpy(to.data(), value.data(), value.size());
  // The pattern doubles while it stays in the processor's cache.
  for (std::size_t done = value.size(), pattern = done; done < to.size(); done += pattern) {
    if (done <= 16384) pattern = done;
    std::memcpy(&to[done], to.data(), std::min(pattern, to.size() - done));
  }
}

void fill(const StridedSpan& to, ByteView value) {
  if (to.section.empty()) return;
  const Loops loops(to, to.strides);
  loops.each(loops.depth,
             [&](std::size_t at, std::size_t /*same*/) { fill({to.data + at, loops.run}, value); });
}

void swap_byte_order(std::span<std::byte> bytes, ElementType type) {
  if (type.kind == ElementType::Kind::opaque) return;
  const std::size_t width = type.bytes / (type.kind == ElementType::Kind::complex ? 2 : 1);
  if (width == 2) reverse_each<2>(bytes);
  if (width == 4) reverse_each<4>(bytes);
  if (width == 8) reverse_each<8>(bytes);
  if (width == 16) reverse_each<16>(bytes);
}

}  // namespace larder::detail
