#pragma once

// What fetch, hold and unpin do to a pin, for teams and HostPagers alike.

#include <larder/paged/detail/cache/state.hpp>

namespace larder::detail {

LARDER_TAKES_HOST_TYPES
template <class Fragments>
LARDER_OUT_OF_KERNEL void note_fetch(const Packing& packing, PinOf<Fragments>& pin,
                                     Fragment fragment, Access access) {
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
LARDER_OUT_OF_KERNEL void note_hold(const Packing& packing, PinOf<Fragments>& pin,
                                    const Piece& piece) {
  pin.held = packing.hull(pin.held, piece.fragment);
  if (pin.writable.empty()) return;
  if (!pin.written_is_exact || !pin.written.covers(packing, piece.fragment))
    pin.held_size += packing.size(piece.fragment);
  if (!pin.written.add_common(packing, pin.writable, piece.fragment)) pin.written_is_exact = false;
  pin.filled = pin.filled || (pin.filling && pin.held_size >= packing.size(piece.whole) &&
                              pin.written.covers(packing, piece.whole));
}

/// `note_fetch` for a pin that is new.
KOKKOS_INLINE_FUNCTION void note_first_fetch(const Packing& packing, Pin& pin, Fragment fragment,
                                             Access access) {
  pin.fetched_size = packing.size(fragment);
  pin.fetched.assign(fragment);
  if (access != Access::read) pin.writable.assign(fragment);
}

/// `note_hold` where that needs no set of several fragments. Otherwise it returns false.
KOKKOS_INLINE_FUNCTION bool try_to_note_hold(const Packing& packing, Pin& pin, const Piece& piece) {
  if (pin.fetched.count != 1 ||
      !(packing.within(pin.fetched.items[0], piece.fragment) == piece.fragment))
    return false;
  if (!pin.writable.empty()) {
    if (!pin.writable.is_only(pin.fetched.items[0]) || !pin.written.empty() || pin.filling)
      return false;
    pin.held_size += packing.size(piece.fragment);
    pin.written.assign(piece.fragment);
  }
  pin.held = packing.hull(pin.held, piece.fragment);
  return true;
}

/// Returns whether nothing of the page is wanted any more.
LARDER_TAKES_HOST_TYPES
template <class Fragments>
LARDER_OUT_OF_KERNEL bool note_unpin(const Packing& packing, PinOf<Fragments>& pin,
                                     Fragment fragment) {
  if (pin.fetched.is_only(fragment)) pin.fetched.clear();
  if (pin.fetched.empty()) return true;
  pin.fetched_size -= Kokkos::min(pin.fetched_size, pin.fetched.size_within(packing, fragment));
  if (!pin.fetched.try_subtract(packing, fragment)) pin.fetched_is_exact = false;
  if (!pin.fetched_is_exact && pin.fetched_size == 0) pin.fetched.clear();
  return pin.fetched.empty();
}

}  // namespace larder::detail
