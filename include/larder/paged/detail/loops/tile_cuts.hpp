#pragma once

// Where a team cuts its cell. A piece lies on one page of each View that has no halo. Its core is
// the part whose halos lie on one page too, and is read in place. The faces around the core, or
// all of a piece with a small core, are cut until they fit the buffers.

#include <larder/paged/detail/loops/tile_plan.hpp>

namespace larder::detail {

/// Moves a part of `whole` on to the corner of the next one, the last axis fastest.
template <std::size_t rank>
KOKKOS_FUNCTION bool step_on(Box<rank>& part, const Box<rank>& whole) {
  for (std::size_t axis = rank; axis-- > 0;) {
    part.begin[axis] = part.end[axis] < whole.end[axis] ? part.end[axis] : whole.begin[axis];
    if (part.end[axis] < whole.end[axis]) return true;
  }
  return false;
}

/// Ends a piece that begins in `cell`.
template <class Plan, std::size_t rank>
KOKKOS_FUNCTION void end_piece(const Plan& plan, const Box<rank>& cell, Box<rank>& piece) {
  piece.end = cell.end;
  for (std::size_t view = 0; view < Plan::views; ++view) {
    for (std::size_t axis = 0; axis < rank && !plan.operands[view].has_halo(); ++axis) {
      const Word page = plan.operands[view].page[axis];
      if (page != plan.page[axis])
        piece.end[axis] = Kokkos::min(piece.end[axis], (piece.begin[axis] / page + 1) * page);
    }
  }
}

/// One member's part of a piece that a crew shares. It may be empty.
template <std::size_t rank>
KOKKOS_FUNCTION Box<rank> share_of(Box<rank> piece, Word member, Word crew) {
  for (std::size_t axis = 0; axis < rank && crew > 1; ++axis) {
    const std::uint64_t extent = piece.extent(axis);
    const auto ways = static_cast<Word>(Kokkos::min<std::uint64_t>(extent, crew));
    piece.end[axis] = piece.begin[axis] + extent * (member % ways + 1) / ways;
    piece.begin[axis] += extent * (member % ways) / ways;
    member /= ways;
    crew /= ways;
  }
  return member == 0 ? piece : Box<rank>();
}

/// The part of a box whose halo lies on the page of the box's centre.
template <class Operand, std::size_t rank>
KOKKOS_FUNCTION Box<rank> core_for(const Operand& operand, const Index<rank>& shape,
                                   const Box<rank>& box) {
  Box<rank> inner;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::uint64_t start =
        (box.begin[axis] + box.extent(axis) / 2) / operand.page[axis] * operand.page[axis];
    const std::uint64_t end = Kokkos::min(start + operand.page[axis], shape[axis]);
    inner.begin[axis] = start + operand.halo[axis];
    inner.end[axis] = end - Kokkos::min<std::uint64_t>(end, operand.halo[axis]);
  }
  return box.within(inner);
}

/// All of `share` where it is not worth cutting faces off.
template <class Plan, std::size_t rank>
KOKKOS_FUNCTION Box<rank> core_of(const Plan& plan, const Box<rank>& share) {
  Box<rank> core = share;
  for (std::size_t view = 0; view < Plan::views; ++view) {
    if (plan.operands[view].has_halo())
      core = core.within(core_for(plan.operands[view], plan.shape, share));
  }
  return 3 * core.size() >= 2 * share.size() ? core : share;
}

/// Region 0 is the core. Then come two faces for each axis, the fastest first, so that what has
/// been done is always one box.
template <std::size_t rank>
KOKKOS_FUNCTION Box<rank> region_of(const Box<rank>& share, const Box<rank>& core, Word number) {
  Box<rank> region = core;
  if (number == 0) return region;
  const std::size_t across = rank - 1 - (number - 1) / 2;
  for (std::size_t axis = across; axis < rank; ++axis) {
    region.begin[axis] = share.begin[axis];
    region.end[axis] = share.end[axis];
  }
  if (number % 2 == 1) region.end[across] = core.begin[across];
  if (number % 2 == 0) region.begin[across] = core.end[across];
  return region;
}

/// The extents of the tiles of a region.
template <class Plan, std::size_t rank>
KOKKOS_FUNCTION Index<rank> tile_extents(const Plan& plan, const Box<rank>& region) {
  Index<rank> extents;
  for (std::size_t axis = 0; axis < rank; ++axis) extents[axis] = region.extent(axis);
  for (std::size_t view = 0; view < Plan::views; ++view) {
    const auto& operand = plan.operands[view];
    while (operand.has_halo() && !(core_for(operand, plan.shape, region) == region)) {
      std::uint64_t bytes = operand.element;
      for (std::size_t axis = 0; axis < rank; ++axis)
        bytes *= extents[axis] + 2 * operand.halo[axis];
      if (bytes <= operand.buffer_bytes) break;
      // Long rows are cheap to copy and to loop over, so the last axis counts for less.
      std::size_t longest = rank - 1;
      std::uint64_t length = extents[longest] > 1 ? extents[longest] / 16 + 1 : 0;
      for (std::size_t axis = rank - 1; axis-- > 0;) {
        if (extents[axis] < length || extents[axis] == 1) continue;
        longest = axis;
        length = extents[axis];
      }
      extents[longest] = (extents[longest] + 1) / 2;
    }
  }
  return extents;
}

}  // namespace larder::detail
