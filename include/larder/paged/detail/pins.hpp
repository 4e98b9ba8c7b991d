#pragma once

// The records of the pages that one team has pinned, chained from its claims.

#include <larder/paged/detail/reservation.hpp>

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
  pin.fetched.count = pin.writable.count = pin.written.count = 0;
  pin.fetched_bytes = pin.held_bytes = 0;
  pin.fetched_is_exact = pin.written_is_exact = true;
  pin.filling = pin.filled = false;
  pin.held = pin.flushed = {};
  claim.first_pin = index;
  ++claim.pinned;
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

KOKKOS_INLINE_FUNCTION void note_fetch(Pin& pin, Extent extent, Access access) {
  pin.fetched_bytes += extent.size();
  if (!pin.fetched.add(extent)) pin.fetched_is_exact = false;
  if (access == Access::read) return;
  pin.writable.add(extent);
  if (!pin.filling) pin.written.add(pin.held.within(extent));  // Those Views can be written now.
}

KOKKOS_INLINE_FUNCTION void note_hold(Pin& pin, Extent extent, Word page_bytes) {
  pin.held = pin.held.empty() ? extent : pin.held.hull(extent);
  if (!pin.written_is_exact || !pin.written.covers(extent)) pin.held_bytes += extent.size();
  for (Word i = 0; i < pin.writable.count; ++i) {
    if (!pin.written.add(pin.writable.items[i].within(extent))) pin.written_is_exact = false;
  }
  pin.filled = pin.filling && pin.written.covers({0, page_bytes}) && pin.held_bytes >= page_bytes;
}

/// Returns whether nothing of the page is wanted any more.
KOKKOS_INLINE_FUNCTION bool note_unpin(Pin& pin, Extent extent) {
  for (Word i = 0; i < pin.fetched.count; ++i) {
    const Extent part = pin.fetched.items[i].within(extent);
    if (!part.empty())
      pin.fetched_bytes -= Kokkos::min(pin.fetched_bytes, std::uint64_t{part.size()});
  }
  if (!pin.fetched.try_subtract(extent)) pin.fetched_is_exact = false;
  return pin.fetched.count == 0 || (!pin.fetched_is_exact && pin.fetched_bytes == 0);
}

}  // namespace larder::detail
