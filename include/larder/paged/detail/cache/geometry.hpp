#pragma once

#include <larder/backend/detail/divisor.hpp>
#include <larder/paged/detail/cache/fragments.hpp>
#include <larder/paged/detail/protocol/failure.hpp>
#include <larder/paged/range.hpp>

namespace larder::detail {

/// A box of a View in storage order. Only as many axes as the View has are set.
struct Bounds {
  std::uint64_t begin[most_axes];
  std::uint64_t end[most_axes];
};

/// What a verb was given: a box in storage order if there is one, and otherwise a range.
struct Target {
  Range range{};
  const std::uint64_t* begin = nullptr;
  const std::uint64_t* end = nullptr;
};

/// Bytes that lie side by side in a page.
struct ByteRun {
  std::uint32_t begin = 0;
  std::uint32_t size = 0;
};

/// The part of a box that lies on one page.
struct Piece {
  std::uint64_t page = 0;
  Fragment fragment;
  Fragment whole;
};

/// How a View's elements fall into pages, with its axes in storage order. A page at an edge is
/// cut short, and has no gaps.
struct Geometry : Packing {
  std::uint64_t shape[most_axes] = {};
  Divisor page_shape[most_axes] = {};
  std::uint64_t counts[most_axes] = {};  ///< Of pages.
  std::uint64_t elements = 0;
  Divisor row_elements;
  std::uint32_t element_bytes = 1;

  KOKKOS_FUNCTION bool has_whole_rows(Range range) const {
    return range.begin / row_elements * row_elements.value() == range.begin &&
           range.end / row_elements * row_elements.value() == range.end;
  }

  /// Fills `box`, unless the target cannot be fetched or held. The failure's numbers are a range,
  /// or those of the axis at fault.
  KOKKOS_FUNCTION Failure resolve(const Target& target, Bounds& box) const {
    const Range range = target.range;
    if (target.begin == nullptr) {
      const bool inside = range.begin <= range.end && range.end <= elements;
      if (!inside || !has_whole_rows(range)) {
        return {inside ? Trouble::partial_row : Trouble::out_of_bounds, 0, no_page, range.begin,
                range.end};
      }
      box.begin[0] = range.begin / row_elements;
      box.end[0] = range.end / row_elements;
    }
    LARDER_ROLLED
    for (std::uint32_t axis = target.begin == nullptr ? 1 : 0; axis < rank; ++axis) {
      box.begin[axis] = target.begin != nullptr ? target.begin[axis] : 0;
      box.end[axis] = target.begin != nullptr ? target.end[axis] : shape[axis];
      if (box.begin[axis] > box.end[axis] || box.end[axis] > shape[axis]) {
        return {Trouble::box_out_of_bounds, 0, no_page, box.begin[axis], box.end[axis]};
      }
    }
    return {};
  }

  KOKKOS_FUNCTION std::uint64_t pages_in(const Bounds& box) const {
    std::uint64_t pages = 1;
    LARDER_ROLLED
    for (std::uint32_t axis = 0; axis < rank; ++axis) {
      if (box.begin[axis] == box.end[axis]) return 0;
      pages *= (box.end[axis] - 1) / page_shape[axis] + 1 - box.begin[axis] / page_shape[axis];
    }
    return pages;
  }

  /// The pieces of a box are numbered as their pages are.
  LARDER_OUT_OF_LINE Piece piece(const Bounds& box, std::uint64_t number) const {
    Piece found;
    std::uint64_t step = 1;
    LARDER_ROLLED
    for (std::uint32_t axis = rank; axis-- > 0; step *= counts[axis]) {
      std::uint64_t cell = box.begin[axis] / page_shape[axis];
      if (number != 0) {
        const std::uint64_t along = (box.end[axis] - 1) / page_shape[axis] + 1 - cell;
        cell += number % along;
        number /= along;
      }
      const std::uint64_t start = cell * page_shape[axis].value();
      const std::uint64_t length = Kokkos::min(page_shape[axis].value(), shape[axis] - start);
      found.page += cell * step;
      found.fragment.begin |= (Kokkos::max(box.begin[axis], start) - start) << shifts[axis];
      found.fragment.end |= Kokkos::min(box.end[axis] - start, length) << shifts[axis];
      found.whole.end |= length << shifts[axis];
    }
    return found;
  }

  /// What `resolve` and `piece` come to for a target that is sound and lies on one page. For any
  /// other it returns false.
  KOKKOS_FUNCTION bool find_only_piece(const Target& target, Piece& found) const {
    found = {};
    if (target.begin != nullptr) {
      LARDER_ROLLED
      for (std::uint32_t axis = 0; axis < rank; ++axis) {
        if (!try_to_extend(found, axis, {target.begin[axis], target.end[axis]})) return false;
      }
      return true;
    }
    if (!has_whole_rows(target.range) ||
        !try_to_extend(found, 0,
                       {target.range.begin / row_elements, target.range.end / row_elements}))
      return false;
    LARDER_ROLLED
    for (std::uint32_t axis = 1; axis < rank; ++axis) {
      if (counts[axis] != 1) return false;
      found.fragment.end |= shape[axis] << shifts[axis];
      found.whole.end |= shape[axis] << shifts[axis];
    }
    return true;
  }

  LARDER_OUT_OF_LINE Fragment whole(std::uint64_t page) const {
    Fragment all;
    LARDER_ROLLED
    for (std::uint32_t axis = rank; axis-- > 0; page /= counts[axis]) {
      const std::uint64_t start = page % counts[axis] * page_shape[axis].value();
      all.end |= Kokkos::min(page_shape[axis].value(), shape[axis] - start) << shifts[axis];
    }
    return all;
  }

  /// From the first byte of a fragment to its last, in a page that is `all`.
  KOKKOS_FUNCTION ByteRun span(Fragment fragment, Fragment all) const {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    LARDER_ROLLED
    for (std::uint32_t axis = 0; axis < rank; ++axis) {
      first = first * field(all.end, axis) + field(fragment.begin, axis);
      last = last * field(all.end, axis) + field(fragment.end, axis) - 1;
    }
    return {first * element_bytes, (last + 1 - first) * element_bytes};
  }

  /// A fragment in parts that have no gaps. The part after the last is empty.
  KOKKOS_FUNCTION Fragment solid_part(Fragment fragment, Fragment all, std::uint32_t number) const {
    std::uint32_t axis = rank - 1;
    while (axis > 0 && field(fragment.end - fragment.begin, axis) == field(all.end, axis)) --axis;
    while (axis-- > 0) {
      const std::uint32_t along = field(fragment.end - fragment.begin, axis);
      fragment.begin += std::uint64_t{number % along} << shifts[axis];
      fragment.end = (fragment.end & ~masks[axis]) |
                     ((fragment.begin & masks[axis]) + (std::uint64_t{1} << shifts[axis]));
      number /= along;
    }
    return number == 0 ? fragment : Fragment();
  }

 private:
  // Adds the next axis to a piece, unless `along` is empty or leaves its first page.
  KOKKOS_FUNCTION bool try_to_extend(Piece& found, std::uint32_t axis, Range along) const {
    if (along.begin >= along.end || along.end > shape[axis]) return false;
    const std::uint64_t cell = along.begin / page_shape[axis];
    const std::uint64_t start = cell * page_shape[axis].value();
    const std::uint64_t length = Kokkos::min(page_shape[axis].value(), shape[axis] - start);
    if (along.end - start > length) return false;
    found.page = found.page * counts[axis] + cell;
    found.fragment.begin |= (along.begin - start) << shifts[axis];
    found.fragment.end |= (along.end - start) << shifts[axis];
    found.whole.end |= length << shifts[axis];
    return true;
  }
};

}  // namespace larder::detail
