#pragma once

// The usual fetch and hold of a page that is in the cache. They are inline and make no call, so a
// hit costs a kernel few registers. Whatever is less usual they leave, unchanged, to the `Leader`.

#include <larder/paged/detail/protocol/team_state.hpp>

namespace larder::detail {

/// Whether the array has changed past the cache since a frame was last known to be current. One
/// that is pinned was checked by a team that is not ordered with this one.
KOKKOS_INLINE_FUNCTION bool is_in_doubt(const Frame& frame, const Claim& claim) {
  return frame.revision < claim.revision && frame.pins == 0;
}

/// Returns the frame, or `nothing` unless it is valid and the team has a pin to spare.
KOKKOS_INLINE_FUNCTION Word pin_if_resident(const Claim& claim, std::uint64_t page) {
  if (claim.pinned == claim.allowed) return nothing;
  const Directory& directory = claim.view->cache->directory;
  LockedSet set(directory, set_of(directory, page_hash(claim.view->id, page)),
                LockedSet::Release::pokes);
  const Word index = set.find(claim.view, page);
  if (index == nothing || load_acquire(&directory.frames[index].state) != Frame::valid ||
      is_in_doubt(directory.frames[index], claim)) {
    return nothing;
  }
  pin_hit(directory, set, index);
  return index;
}

/// Pins the call's page, unless the team has done so before.
KOKKOS_INLINE_FUNCTION bool try_first_hit(const Call& call) {
  Claim& claim = *call.claim;
  if (claim.has_private_pins || find_pin(claim, call.piece.page) != nullptr) return false;
  const Word index = pin_if_resident(claim, call.piece.page);
  if (index == nothing) return false;
  Pin* const pin = try_to_add_pin(claim, call.piece.page, index);
  if (pin == nullptr) {
    unpin_unwritten(claim.view->cache->directory, index);
    return false;
  }
  note_first_fetch(claim.view->geometry, *pin, call.piece.fragment, call.access);
  ++claim.hits;
  return true;
}

/// The pin of the call's page, with the hold noted, or null.
KOKKOS_INLINE_FUNCTION Pin* try_plain_hold(const Call& call) {
  Pin* const pin = call.claim->has_private_pins ? nullptr : find_pin(*call.claim, call.piece.page);
  return pin != nullptr && try_to_note_hold(call.view->geometry, *pin, call.piece) ? pin : nullptr;
}

}  // namespace larder::detail
