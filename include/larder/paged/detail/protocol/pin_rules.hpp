#pragma once

// What fetch, hold and unpin do to a pin, for teams and HostPagers alike.

#include <larder/paged/detail/cache/state.hpp>

namespace larder::detail {

LARDER_TAKES_HOST_TYPES
template <class Fragments>
KOKKOS_FUNCTION void note_fetch(const Packing& packing, PinOf<Fragments>& pin, Fragment fragment,
                                Access access) {
  pin.fetched_size += packing.size(fragment);
  if (!pin.fetched.add(packing, fragment)) pin.fetched_is_exact = false;
  if (access == Access::read) return;
  pin.writable.add(packing, fragment);
  // Views that are held already can be written now.
  if (!pin.filling || (is_private(pin.page) && access == Access::update)) {
    if (!pin.written.add(packing, packing.within(pin.held, fragment))) pin.written_is_exact = false;
  }
}

LARDER_TAKES_HOST_TYPES
template <class Fragments>
KOKKOS_FUNCTION void note_hold(const Packing& packing, PinOf<Fragments>& pin, const Piece& piece) {
  pin.held = packing.hull(pin.held, piece.fragment);
  if (pin.writable.empty()) return;
  if (!pin.written_is_exact || !pin.written.covers(packing, piece.fragment))
    pin.held_size += packing.size(piece.fragment);
  if (!pin.written.add_common(packing, pin.writable, piece.fragment)) pin.written_is_exact = false;
  pin.filled = pin.filled || (pin.filling && pin.held_size >= packing.size(piece.whole) &&
                              pin.written.covers(packing, piece.whole));
}

/// Returns whether nothing of the page is wanted any more.
LARDER_TAKES_HOST_TYPES
template <class Fragments>
KOKKOS_FUNCTION bool note_unpin(const Packing& packing, PinOf<Fragments>& pin, Fragment fragment) {
  if (pin.fetched.is_only(fragment)) pin.fetched.clear();
  if (pin.fetched.empty()) return true;
  pin.fetched_size -= Kokkos::min(pin.fetched_size, pin.fetched.size_within(packing, fragment));
  if (!pin.fetched.try_subtract(packing, fragment)) pin.fetched_is_exact = false;
  if (!pin.fetched_is_exact && pin.fetched_size == 0) pin.fetched.clear();
  return pin.fetched.empty();
}

}  // namespace larder::detail
