#pragma once

// The records of the pages that one team has pinned, chained from its claims.

#include <larder/paged/detail/protocol/reservation.hpp>

namespace larder::detail {

KOKKOS_INLINE_FUNCTION Pin* find_pin(const Claim& claim, std::uint64_t page) {
  Pin* const pins = claim.view->cache->pins;
  Word index = claim.first_pin;
  while (index != nothing && pins[index].page != page) index = pins[index].next;
  return index != nothing ? &pins[index] : nullptr;
}

/// Admission leaves a record free, but it may be the one that another team is just returning.
KOKKOS_INLINE_FUNCTION Pin* add_pin(Claim& claim, std::uint64_t page, Word frame, Wait& wait) {
  const CacheState& cache = *claim.view->cache;
  Word index = frame;
  while (peek(&cache.pins[index].taken) != 0 || !try_swap(&cache.pins[index].taken, 0, 1)) {
    index = (index + 1) % cache.directory.frame_count;
    if (index == frame && !wait.again()) return nullptr;
  }
  Pin& pin = cache.pins[index];
  pin.next = claim.first_pin;
  pin.frame = frame;
  pin.page = page;
  pin.revision = claim.revision;
  pin.fetched.count = pin.writable.count = pin.written.count = 0;
  pin.fetched_size = pin.held_size = 0;
  pin.fetched_is_exact = pin.written_is_exact = true;
  pin.filling = pin.filled = pin.has_stamped = pin.flushed_is_stamped = false;
  pin.held = pin.flushed = {};
  claim.first_pin = index;
  ++claim.pinned;
  claim.has_private_pins = claim.has_private_pins || is_private(page);
  return &pin;
}

KOKKOS_INLINE_FUNCTION void remove_pin(Claim& claim, Pin& pin) {
  Pin* const pins = claim.view->cache->pins;
  Word* link = &claim.first_pin;
  while (&pins[*link] != &pin) link = &pins[*link].next;
  *link = pin.next;
  --claim.pinned;
  store_release(&pin.taken, 0);
}

KOKKOS_INLINE_FUNCTION void note_fetch(const Packing& packing, Pin& pin, Fragment fragment,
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

KOKKOS_INLINE_FUNCTION void note_hold(const Packing& packing, Pin& pin, const Piece& piece) {
  pin.held = packing.hull(pin.held, piece.fragment);
  if (pin.writable.count == 0) return;
  if (!pin.written_is_exact || !pin.written.covers(packing, piece.fragment))
    pin.held_size += packing.size(piece.fragment);
  for (Word i = 0; i < pin.writable.count; ++i) {
    if (!pin.written.add(packing, packing.within(pin.writable.items[i], piece.fragment)))
      pin.written_is_exact = false;
  }
  pin.filled = pin.filled || (pin.filling && pin.held_size >= packing.size(piece.whole) &&
                              pin.written.covers(packing, piece.whole));
}

/// Returns whether nothing of the page is wanted any more.
KOKKOS_INLINE_FUNCTION bool note_unpin(const Packing& packing, Pin& pin, Fragment fragment) {
  if (pin.fetched.count == 1 && pin.fetched.items[0] == fragment) pin.fetched.count = 0;
  if (pin.fetched.count == 0) return true;
  for (Word i = 0; i < pin.fetched.count; ++i) {
    const std::uint64_t part = packing.size(packing.within(pin.fetched.items[i], fragment));
    pin.fetched_size -= Kokkos::min(pin.fetched_size, part);
  }
  if (!pin.fetched.try_subtract(packing, fragment)) pin.fetched_is_exact = false;
  if (!pin.fetched_is_exact && pin.fetched_size == 0) pin.fetched.count = 0;
  return pin.fetched.count == 0;
}

}  // namespace larder::detail
