#pragma once

// How a Leader flushes and unpins a page.
//
// What a team has held for writing becomes dirty at unpin, even after a flush, since the team may
// have gone on writing. A digest taken at the flush spares that second write when it has not.

#include <larder/paged/detail/protocol/leader.hpp>

namespace larder::detail {

LARDER_OUT_OF_LINE bool Leader::lock_for_writing(Claim& claim, Pin& pin) {
  cache_ = claim.view->cache;
  frame_ = pin.frame;
  pin_ = &pin;
  for (Wait wait(*cache_, Awaited::page); !try_swap(&frame().writing, 0, 1);) {
    if (wait.again()) continue;
    fail(*claim.view, pin.page, wait);
    return false;
  }
  pin.write_backs = count(&frame().write_backs, 1) + 1;
  pin.flushed = {};
  pin.flushed_is_stamped = false;
  device_fence();
  return true;
}

LARDER_OUT_OF_LINE Step Leader::digest_of(Fragment fragment) {
  const Geometry& geometry = frame().view->geometry;
  const ByteRun run = geometry.span(fragment, geometry.whole(frame().page & ~private_bit));
  return {Step::digest, run.size, nullptr, cache_->bytes_of(frame_) + run.begin};
}

LARDER_OUT_OF_LINE Step Leader::flush_page(Call& call) {
  const Geometry& geometry = call.view->geometry;
  const Directory& directory = call.view->cache->directory;
  Pin* const pin = find_pin(*call.claim, call.piece.page);
  if (pin != nullptr && (call.generation != 0 || pin->has_stamped) && !call.is_prepared) {
    call.is_prepared = true;
    const Fragment held = geometry.within(pin->held, call.piece.fragment);
    for (Word i = 0; i < pin->writable.count && pin->has_stamped; ++i) {
      pin->written.add(geometry, geometry.within(pin->writable.items[i], held));
    }
    // A stamp covers what earlier teams left in the range as well.
    const Frame& pinned = directory.frames[pin->frame];
    const LockedSet set(directory, pinned.set);
    for (Word i = 0; i < pinned.dirty.count && pinned.revision >= pin->revision; ++i) {
      pin->written.add(geometry, geometry.within(pinned.dirty.items[i], call.piece.fragment));
    }
  }
  if (pin == nullptr || pin->has_unknown_gaps() || call.progress == pin->written.count) {
    finish_flushing(call);
    return {Step::again};
  }
  fragment_ = geometry.within(pin->written.items[call.progress++], call.piece.fragment);
  if (fragment_.empty() || !lock_for_writing(*call.claim, *pin)) return {Step::again};
  {
    // Others' writes here go out with this one. If it fails, this pin makes them dirty again.
    const LockedSet set(directory, frame().set);
    frame().dirty.try_subtract(geometry, fragment_);
  }
  phase_ = digesting;
  return digest_of(fragment_);
}

LARDER_OUT_OF_LINE void Leader::finish_flushing(Call& call) {
  const Piece piece = call.piece;
  const std::uint64_t number = call.number;
  next_page(call);
  if (call.generation == 0 || call.number == number) return;
  Pin* const own = find_pin(*call.claim, piece.page | private_bit);
  Pin* const shared = find_pin(*call.claim, piece.page & ~private_bit);
  const Pin* const pin = own != nullptr ? own : shared;
  if (pin == nullptr || pin->has_unknown_gaps()) {
    fail(call, pin == nullptr ? Trouble::not_fetched : Trouble::never_loaded, piece.page);
    return;
  }
  std::uint64_t unused = 0;
  const Failure failure =
      transfer_.ask(PageRequest::stamp, *call.view, piece, call.generation, unused);
  if (failure.trouble != Trouble::none) return reservation_.fail(failure);
  const Geometry& geometry = call.view->geometry;
  for (int twin = 0; twin < 2; ++twin) {
    Pin* const stamped = twin == 0 ? own : shared;
    if (stamped == nullptr || !stamped->written.try_subtract(geometry, piece.fragment)) continue;
    stamped->has_stamped = true;
    if (!geometry.within(stamped->flushed, piece.fragment).empty())
      stamped->flushed_is_stamped = true;
  }
}

KOKKOS_INLINE_FUNCTION bool Leader::is_last_flush(const Call& call) const {
  return call.number + 1 == call.pieces && call.progress == pin_->written.count &&
         (!call.claim->has_private_pins || is_private(call.piece.page));
}

LARDER_OUT_OF_LINE Step Leader::start_store(Purpose purpose) {
  purpose_ = purpose;
  phase_ = copying;
  const std::uint64_t revision = purpose == to_evict   ? frame().revision
                                 : purpose == to_flush ? latest_revision
                                                       : pin_->revision;
  return transfer_.start_store(*frame().view, frame().page, cache_->bytes_of(frame_), fragment_,
                               revision);
}

KOKKOS_INLINE_FUNCTION Step Leader::finish_store() {
  const Failure failure = transfer_.finish_store();
  const bool stored = failure.trouble == Trouble::none;
  if (!stored) reservation_.fail(failure);
  if (is_private(frame().page)) reservation_.catch_up();  // It has outdated the shared frame.
  if (purpose_ != to_evict) {
    if (stored && purpose_ == to_flush) pin_->flushed = fragment_;
    if (stored && purpose_ == to_unpin) --pin_->written.count;
    store_release(&frame().writing, 0);
  } else if (stored) {
    --frame().dirty.count;
  } else {
    store_release(&frame().state, victim_.state);
    victim_ = {};
  }
  return {Step::again};
}

KOKKOS_INLINE_FUNCTION Step Leader::unpin_page(Call& call) {
  Pin* const pin = find_pin(*call.claim, call.piece.page);
  if (pin != nullptr && note_unpin(call.view->geometry, *pin, call.piece.fragment))
    return end_pin(*call.claim, *pin);
  next_page(call);
  return {Step::again};
}

KOKKOS_INLINE_FUNCTION Step Leader::compare_with_flushed(Pin& pin) {
  phase_ = comparing;
  return digest_of(pin.flushed);
}

KOKKOS_INLINE_FUNCTION Step Leader::finish_comparing(std::uint64_t digest) {
  const Geometry& geometry = frame().view->geometry;
  // Another team's flush in between may have stored a value that this one has since undone.
  if (digest == pin_->digest && load_acquire(&frame().write_backs) == pin_->write_backs) {
    pin_->written.try_subtract(geometry, pin_->flushed);
  }
  if (digest != pin_->digest && pin_->flushed_is_stamped)
    pin_->written.add(geometry, pin_->flushed);
  pin_->flushed = {};
  return {Step::again};
}

// Does the next thing that stands between a pin and its end.
LARDER_OUT_OF_LINE Step Leader::end_pin(Claim& claim, Pin& pin) {
  const Geometry& geometry = claim.view->geometry;
  cache_ = claim.view->cache;
  frame_ = pin.frame;
  pin_ = &pin;
  if (pin.has_unknown_gaps()) {
    reservation_.fail({Trouble::never_loaded, claim.view->id, pin.page});
    pin.written.count = 0;
  }
  if (!pin.flushed.empty()) return compare_with_flushed(pin);
  bool unused = false;
  {
    LockedSet set(cache_->directory, frame().set);
    FragmentSet& written = pin.written;
    // Bytes left in a frame that nobody will find, or that is older than they are, would be lost.
    const bool can_stay =
        (!is_private(pin.page) && frame().revision >= pin.revision) || reservation_.failed();
    while (can_stay && written.count != 0 && frame().dirty.try_add(geometry, written.last()))
      --written.count;
    // Without a store to turn to, dirtying a gap as well is better than losing the bytes.
    for (; written.count != 0 && reservation_.failed(); --written.count) {
      frame().dirty.add(geometry, written.last());
    }
    if (written.count == 0) {
      --frame().pins;
      const bool complete = pin.filled && !is_private(pin.page);
      unused = pin.filling && !complete && frame().dirty.count == 0;
      if (unused) {
        set.unlist(frame_);
      } else if (pin.filling) {
        if (is_private(pin.page)) frame().revision = pin.revision;
        store_release(&frame().state, complete ? Frame::valid : Frame::partial);
      }
    }
  }
  if (pin.written.count != 0) {
    fragment_ = pin.written.last();
    return lock_for_writing(claim, pin) ? start_store(to_unpin) : Step{Step::again};
  }
  if (unused) give_free_frame(cache_->directory, frame_);
  poke(hint(claim), frame_);
  remove_pin(claim, pin);
  return {Step::again};
}

KOKKOS_INLINE_FUNCTION Step Leader::leave() {
  for (Claim& claim : reservation_) {
    if (claim.first_pin != nothing) return end_pin(claim, claim.view->cache->pins[claim.first_pin]);
  }
  reservation_.leave();
  return {Step::done};
}

}  // namespace larder::detail
