#pragma once

// The records of the pages that one team has pinned, chained from its claims.

#include <larder/paged/detail/protocol/pin_rules.hpp>
#include <larder/paged/detail/protocol/reservation.hpp>

namespace larder::detail {

KOKKOS_INLINE_FUNCTION Pin* find_pin(const Claim& claim, std::uint64_t page) {
  Pin* const pins = claim.view->cache->pins;
  Word index = claim.first_pin;
  while (index != nothing && pins[index].page != page) index = pins[index].next;
  return index != nothing ? &pins[index] : nullptr;
}

/// Admission leaves a record free, but it may be the one that another team is just returning. Then
/// the result is null.
KOKKOS_INLINE_FUNCTION Pin* try_to_add_pin(Claim& claim, std::uint64_t page, Word frame) {
  const CacheState& cache = *claim.view->cache;
  Word index = frame;
  while (peek(&cache.pins[index].taken) != 0 || !try_swap(&cache.pins[index].taken, 0, 1)) {
    index = (index + 1) % cache.directory.frame_count;
    if (index == frame) return nullptr;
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

}  // namespace larder::detail
