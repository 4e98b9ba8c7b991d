#pragma once

// How a Leader flushes and unpins a page.
//
// What a team has held for writing becomes dirty at unpin, even after a flush, since the team may
// have gone on writing. A digest taken at the flush spares that second write when it has not.

#include <larder/paged/detail/leader.hpp>

namespace larder::detail {

KOKKOS_INLINE_FUNCTION bool Leader::lock_for_writing(Claim& claim, Pin& pin) {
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
  device_fence();
  return true;
}

KOKKOS_INLINE_FUNCTION Step Leader::flush_page(Call& call) {
  Pin* const pin = find_pin(*call.claim, call.page);
  if (pin == nullptr || pin->has_unknown_gaps() || call.progress == pin->written.count) {
    call.next_page();
    return {Step::again};
  }
  extent_ = pin->written.items[call.progress++].within(call.extent());
  if (extent_.empty() || !lock_for_writing(*call.claim, *pin)) return {Step::again};
  {
    // Others' writes here go out with this one. If it fails, this pin makes them dirty again.
    const LockedSet set(cache_->directory, frame().set);
    frame().dirty.try_subtract(extent_);
  }
  phase_ = digesting;
  return {Step::digest, extent_.size(), nullptr, cache_->bytes_of(frame_) + extent_.begin};
}

KOKKOS_INLINE_FUNCTION bool Leader::is_last_flush(const Call& call) const {
  return call.page + 1 == call.pages_end && call.progress == pin_->written.count;
}

KOKKOS_INLINE_FUNCTION Step Leader::start_store(Purpose purpose) {
  purpose_ = purpose;
  phase_ = copying;
  return transfer_.start_store(*frame().view, frame().page, cache_->bytes_of(frame_), extent_);
}

KOKKOS_INLINE_FUNCTION Step Leader::finish_store() {
  const Failure failure = transfer_.finish_store();
  const bool stored = failure.trouble == Trouble::none;
  if (!stored) reservation_.fail(failure);
  if (purpose_ != to_evict) {
    if (stored && purpose_ == to_flush) pin_->flushed = extent_;
    if (stored && purpose_ == to_make_room) --pin_->written.count;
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
  Pin* const pin = find_pin(*call.claim, call.page);
  if (pin != nullptr && (call.progress++ != 0 || note_unpin(*pin, call.extent()))) {
    return end_pin(*call.claim, *pin);
  }
  call.next_page();
  return {Step::again};
}

KOKKOS_INLINE_FUNCTION Step Leader::finish_comparing(std::uint64_t digest) {
  // Another team's flush in between may have stored a value that this one has since undone.
  if (digest == pin_->digest && load_acquire(&frame().write_backs) == pin_->write_backs) {
    pin_->written.try_subtract(pin_->flushed);
  }
  pin_->flushed = {};
  return {Step::again};
}

// Does the next thing that stands between a pin and its end.
KOKKOS_INLINE_FUNCTION Step Leader::end_pin(Claim& claim, Pin& pin) {
  cache_ = claim.view->cache;
  frame_ = pin.frame;
  pin_ = &pin;
  if (pin.has_unknown_gaps()) {
    reservation_.fail({Trouble::never_loaded, claim.view->id, pin.page});
    pin.written.count = 0;
  }
  if (!pin.flushed.empty()) {
    phase_ = comparing;
    return {Step::digest, pin.flushed.size(), nullptr,
            cache_->bytes_of(frame_) + pin.flushed.begin};
  }
  bool unused = false;
  {
    LockedSet set(cache_->directory, frame().set);
    ExtentSet& written = pin.written;
    while (written.count != 0 && frame().dirty.try_add(written.last())) --written.count;
    // Without a store to turn to, dirtying a gap as well is better than losing the bytes.
    for (; written.count != 0 && reservation_.failed(); --written.count) {
      frame().dirty.add(written.last());
    }
    if (written.count == 0) {
      --frame().pins;
      unused = pin.filling && !pin.filled && frame().dirty.count == 0;
      if (unused) {
        set.unlist(frame_);
      } else if (pin.filling) {
        store_release(&frame().state, pin.filled ? Frame::valid : Frame::partial);
      }
    }
  }
  if (pin.written.count != 0) {
    extent_ = pin.written.last();
    return lock_for_writing(claim, pin) ? start_store(to_make_room) : Step{Step::again};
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
