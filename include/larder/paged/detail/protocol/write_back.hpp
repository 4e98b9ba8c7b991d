#pragma once

#include <larder/paged/detail/protocol/team_state.hpp>

namespace larder::detail {

/// Flushes and unpins pages.
///
/// What a team has held for writing becomes dirty at unpin, even after a flush, since the team may
/// have gone on writing. A digest taken at the flush spares that second write when it has not.
class WriteBack {
 public:
  KOKKOS_FUNCTION explicit WriteBack(TeamState& team) : team_(team) {}

  KOKKOS_FUNCTION bool lock_for_writing(Claim& claim, Pin& pin);
  KOKKOS_FUNCTION Step flush_page(Call& call);
  KOKKOS_FUNCTION bool is_last_flush(const Call& call) const;
  KOKKOS_FUNCTION Step start_store(Purpose purpose);
  KOKKOS_FUNCTION Step finish_store();
  KOKKOS_FUNCTION Step unpin_page(Call& call);
  KOKKOS_FUNCTION Step compare_with_flushed(Pin& pin);
  KOKKOS_FUNCTION Step finish_comparing(std::uint64_t digest);
  KOKKOS_FUNCTION Step end_pin(Claim& claim, Pin& pin);
  KOKKOS_FUNCTION Step leave();

 private:
  KOKKOS_FUNCTION Step digest_of(Fragment fragment);
  KOKKOS_FUNCTION void finish_flushing(Call& call);

  TeamState& team_;
};

LARDER_OUT_OF_LINE bool WriteBack::lock_for_writing(Claim& claim, Pin& pin) {
  team_.cache = claim.view->cache;
  team_.frame_index = pin.frame;
  team_.pin = &pin;
  for (Wait wait(*team_.cache, Awaited::page); !try_swap(&team_.frame().writing, 0, 1);) {
    if (wait.again()) continue;
    team_.fail(*claim.view, pin.page, wait);
    return false;
  }
  pin.write_backs = count(&team_.frame().write_backs, 1) + 1;
  pin.flushed = {};
  pin.flushed_is_stamped = false;
  device_fence();
  return true;
}

LARDER_OUT_OF_LINE Step WriteBack::digest_of(Fragment fragment) {
  const Geometry& geometry = team_.frame().view->geometry;
  const ByteRun run = geometry.span(fragment, geometry.whole(team_.frame().page & ~private_bit));
  return {Step::digest, run.size, nullptr, team_.cache->bytes_of(team_.frame_index) + run.begin};
}

LARDER_OUT_OF_LINE Step WriteBack::flush_page(Call& call) {
  const Geometry& geometry = call.view->geometry;
  const Directory& directory = call.view->cache->directory;
  Pin* const pin = find_pin(*call.claim, call.piece.page);
  if (pin != nullptr && (call.generation != 0 || pin->has_stamped) && !call.is_prepared) {
    call.is_prepared = true;
    const Fragment held = geometry.within(pin->held, call.piece.fragment);
    LARDER_ROLLED
    for (Word i = 0; i < pin->writable.count && pin->has_stamped; ++i) {
      pin->written.add(geometry, geometry.within(pin->writable.items[i], held));
    }
    // A stamp covers what earlier teams left in the range as well.
    const Frame& pinned = directory.frames[pin->frame];
    const LockedSet set(directory, pinned.set);
    LARDER_ROLLED
    for (Word i = 0; i < pinned.dirty.count && pinned.revision >= pin->revision; ++i) {
      pin->written.add(geometry, geometry.within(pinned.dirty.items[i], call.piece.fragment));
    }
  }
  if (pin == nullptr || pin->has_unknown_gaps() || call.progress == pin->written.count) {
    finish_flushing(call);
    return {Step::again};
  }
  team_.fragment = geometry.within(pin->written.items[call.progress++], call.piece.fragment);
  if (team_.fragment.empty() || !lock_for_writing(*call.claim, *pin)) return {Step::again};
  {
    // Others' writes here go out with this one. If it fails, this pin makes them dirty again.
    const LockedSet set(directory, team_.frame().set);
    team_.frame().dirty.try_subtract(geometry, team_.fragment);
  }
  team_.phase = Phase::digesting;
  return digest_of(team_.fragment);
}

LARDER_OUT_OF_LINE void WriteBack::finish_flushing(Call& call) {
  const Piece piece = call.piece;
  const std::uint64_t number = call.number;
  team_.next_page(call);
  if (call.generation == 0 || call.number == number) return;
  Pin* const own = find_pin(*call.claim, piece.page | private_bit);
  Pin* const shared = find_pin(*call.claim, piece.page & ~private_bit);
  const Pin* const pin = own != nullptr ? own : shared;
  if (pin == nullptr || pin->has_unknown_gaps()) {
    team_.fail(call, pin == nullptr ? Trouble::not_fetched : Trouble::never_loaded, piece.page);
    return;
  }
  std::uint64_t unused = 0;
  const Failure failure =
      team_.transfer.ask(PageRequest::stamp, *call.view, piece, call.generation, unused);
  if (failure.trouble != Trouble::none) return team_.reservation.fail(failure);
  const Geometry& geometry = call.view->geometry;
  for (int twin = 0; twin < 2; ++twin) {
    Pin* const stamped = twin == 0 ? own : shared;
    if (stamped == nullptr || !stamped->written.try_subtract(geometry, piece.fragment)) continue;
    stamped->has_stamped = true;
    if (!geometry.within(stamped->flushed, piece.fragment).empty())
      stamped->flushed_is_stamped = true;
  }
}

KOKKOS_INLINE_FUNCTION bool WriteBack::is_last_flush(const Call& call) const {
  return call.number + 1 == call.pieces && call.progress == team_.pin->written.count &&
         (!call.claim->has_private_pins || is_private(call.piece.page));
}

LARDER_OUT_OF_LINE Step WriteBack::start_store(Purpose purpose) {
  team_.purpose = purpose;
  team_.phase = Phase::copying;
  const std::uint64_t revision = purpose == Purpose::to_evict   ? team_.frame().revision
                                 : purpose == Purpose::to_flush ? latest_revision
                                                                : team_.pin->revision;
  return team_.transfer.start_store(*team_.frame().view, team_.frame().page,
                                    team_.cache->bytes_of(team_.frame_index), team_.fragment,
                                    revision);
}

LARDER_OUT_OF_KERNEL Step WriteBack::finish_store() {
  const Failure failure = team_.transfer.finish_store();
  const bool stored = failure.trouble == Trouble::none;
  if (!stored) team_.reservation.fail(failure);
  if (is_private(team_.frame().page))
    team_.reservation.catch_up();  // It has outdated the shared frame.
  if (team_.purpose != Purpose::to_evict) {
    if (stored && team_.purpose == Purpose::to_flush) team_.pin->flushed = team_.fragment;
    if (stored && team_.purpose == Purpose::to_unpin) --team_.pin->written.count;
    store_release(&team_.frame().writing, 0);
  } else if (stored) {
    --team_.frame().dirty.count;
  } else {
    store_release(&team_.frame().state, team_.victim.state);
    team_.victim = {};
  }
  return {Step::again};
}

LARDER_OUT_OF_KERNEL Step WriteBack::unpin_page(Call& call) {
  Pin* const pin = find_pin(*call.claim, call.piece.page);
  if (pin != nullptr && note_unpin(call.view->geometry, *pin, call.piece.fragment))
    return end_pin(*call.claim, *pin);
  team_.next_page(call);
  return {Step::again};
}

KOKKOS_INLINE_FUNCTION Step WriteBack::compare_with_flushed(Pin& pin) {
  team_.phase = Phase::comparing;
  return digest_of(pin.flushed);
}

LARDER_OUT_OF_KERNEL Step WriteBack::finish_comparing(std::uint64_t digest) {
  const Geometry& geometry = team_.frame().view->geometry;
  // Another team's flush in between may have stored a value that this one has since undone.
  if (digest == team_.pin->digest &&
      load_acquire(&team_.frame().write_backs) == team_.pin->write_backs) {
    team_.pin->written.try_subtract(geometry, team_.pin->flushed);
  }
  if (digest != team_.pin->digest && team_.pin->flushed_is_stamped)
    team_.pin->written.add(geometry, team_.pin->flushed);
  team_.pin->flushed = {};
  return {Step::again};
}

// Does the next thing that stands between a pin and its end.
LARDER_OUT_OF_LINE Step WriteBack::end_pin(Claim& claim, Pin& pin) {
  const Geometry& geometry = claim.view->geometry;
  team_.cache = claim.view->cache;
  team_.frame_index = pin.frame;
  team_.pin = &pin;
  if (pin.has_unknown_gaps()) {
    team_.reservation.fail({Trouble::never_loaded, claim.view->id, pin.page});
    pin.written.count = 0;
  }
  if (!pin.flushed.empty()) return compare_with_flushed(pin);
  bool unused = false;
  if (pin.writable.empty() && pin.written.empty() && !pin.filling) {
    unpin_unwritten(team_.cache->directory, team_.frame_index);
  } else {
    LockedSet set(team_.cache->directory, team_.frame().set);
    FragmentSet& written = pin.written;
    if (!written.empty() && peek(&claim.view->may_be_dirty) == 0)
      poke(&claim.view->may_be_dirty, 1);
    // Bytes left in a frame that nobody will find, or that is older than they are, would be lost.
    const bool can_stay = (!is_private(pin.page) && team_.frame().revision >= pin.revision) ||
                          team_.reservation.failed();
    while (can_stay && written.count != 0 && team_.frame().dirty.try_add(geometry, written.last()))
      --written.count;
    // Without a store to turn to, dirtying a gap as well is better than losing the bytes.
    for (; written.count != 0 && team_.reservation.failed(); --written.count) {
      team_.frame().dirty.add(geometry, written.last());
    }
    if (written.count == 0) {
      --team_.frame().pins;
      const bool complete = pin.filled && !is_private(pin.page);
      unused = pin.filling && !complete && team_.frame().dirty.count == 0;
      if (unused) {
        set.unlist(team_.frame_index);
      } else if (pin.filling) {
        if (is_private(pin.page)) team_.frame().revision = pin.revision;
        store_release(&team_.frame().state, complete ? Frame::valid : Frame::partial);
      }
    }
  }
  if (pin.written.count != 0) {
    team_.fragment = pin.written.last();
    return lock_for_writing(claim, pin) ? start_store(Purpose::to_unpin) : Step{Step::again};
  }
  if (unused) give_free_frame(team_.cache->directory, team_.frame_index);
  poke(team_.hint(claim), team_.frame_index);
  remove_pin(claim, pin);
  return {Step::again};
}

LARDER_OUT_OF_KERNEL Step WriteBack::leave() {
  LARDER_ROLLED
  for (Claim& claim : team_.reservation) {
    if (claim.first_pin != nothing) return end_pin(claim, claim.view->cache->pins[claim.first_pin]);
  }
  team_.reservation.leave();
  return {Step::done};
}

}  // namespace larder::detail
