#pragma once

// How a Leader pins a page.

#include <larder/paged/detail/leader.hpp>

namespace larder::detail {

// Records a frame that this team has just pinned, or unpins it again.
KOKKOS_INLINE_FUNCTION Pin* Leader::record_pin(Call& call, Word index) {
  const Directory& directory = call.view->cache->directory;
  Wait wait(*call.view->cache, Awaited::frame);
  if (Pin* const pin = add_pin(*call.claim, call.page, index, wait)) {
    note_fetch(*pin, call.extent(), call.access);
    return pin;
  }
  fail(*call.view, call.page, wait);
  Frame& pinned = directory.frames[index];
  const LockedSet set(directory, pinned.set);
  --pinned.pins;
  if (pinned.state == Frame::filling) store_release(&pinned.state, Frame::partial);
  return nullptr;
}

KOKKOS_INLINE_FUNCTION bool Leader::try_hit(Call& call) {
  Claim& claim = *call.claim;
  if (Pin* const pin = find_pin(claim, call.page)) {
    const bool known =
        !pin->filling || (!pin->has_unknown_gaps() && pin->written.covers(call.extent()));
    if (!known && call.access != Access::overwrite) return false;
    note_fetch(*pin, call.extent(), call.access);
  } else {
    if (claim.pinned == claim.allowed) return false;
    const Directory& directory = call.view->cache->directory;
    Word index = nothing;
    {
      LockedSet set(directory, set_of(directory, page_hash(call.view->id, call.page)));
      index = set.find(call.view, call.page);
      if (index == nothing || peek(&directory.frames[index].state) != Frame::valid) return false;
      pin_hit(directory, set, index);
    }
    if (record_pin(call, index) == nullptr) return false;
  }
  ++claim.hits;
  return true;
}

// Lists `spare` for the page, if the page is absent and there is a spare. `busy` says that the
// page has a frame. One that was left partly overwritten becomes the victim, to be stored first.
KOKKOS_INLINE_FUNCTION bool Leader::claim_page(Call& call, Word& spare, bool& busy) {
  const Directory& directory = cache_->directory;
  const std::uint64_t hash = page_hash(call.view->id, call.page);
  LockedSet set(directory, set_of(directory, hash));
  const Word index = set.find(call.view, call.page);
  busy = index != nothing;
  if (busy && peek(&directory.frames[index].state) == Frame::partial) {
    victim_ = begin_eviction(directory, index);
  }
  if (busy || spare == nothing) return false;
  const bool whole = call.extent().size() == call.view->geometry.page_bytes(call.page);
  set.list(spare, call.view, call.page,
           call.access == Access::overwrite && whole ? Frame::filling : Frame::loading);
  note_miss(*cache_, set, spare, hash);
  frame_ = spare;
  spare = nothing;
  return true;
}

// The victim is clean. Returns its frame, unlisted.
KOKKOS_INLINE_FUNCTION Word Leader::finish_eviction() {
  count(&frame().view->evictions, 1);
  note_eviction(*cache_, page_hash(frame().view->id, frame().page));
  LockedSet(cache_->directory, frame().set).unlist(frame_);
  victim_ = {};
  return frame_;
}

KOKKOS_INLINE_FUNCTION Step Leader::fetch_page(Call& call) {
  cache_ = call.view->cache;
  Claim& claim = *call.claim;
  Wait wait(*cache_, Awaited::page);
  for (Word spare = nothing;;) {
    if (victim_.frame != nothing) {
      frame_ = victim_.frame;
      if (frame().dirty.count != 0) {
        extent_ = frame().dirty.last();
        return start_store(to_evict);
      }
      spare = finish_eviction();
    }
    if (spare == nothing && try_hit(call)) {
      call.next_page();
      return {Step::again};
    }
    if (Pin* const pin = find_pin(claim, call.page)) return load_after_all(call, *pin);
    if (claim.pinned == claim.allowed) {
      reservation_.fail({Trouble::out_of_pins, call.view->id, call.page, claim.allowed});
    }
    if (reservation_.failed()) return {Step::failed};

    bool busy = false;
    if (claim_page(call, spare, busy)) break;
    if (spare != nothing) give_free_frame(cache_->directory, spare);
    spare = busy ? nothing : take_free_frame(cache_->directory);
    if (!busy && spare == nothing) victim_ = find_victim(*cache_, peek(hint(claim)));
    if (spare == nothing && victim_.frame == nothing && !wait.again()) {
      return fail(*call.view, call.page, wait);
    }
  }
  ++claim.misses;
  if (!cache_->poison) return fill(call);
  phase_ = poisoning;
  return {Step::poison, call.view->geometry.page_bytes(call.page), cache_->bytes_of(frame_)};
}

// The team wants to read a page that it fetched for `overwrite`.
KOKKOS_INLINE_FUNCTION Step Leader::load_after_all(Call& call, Pin& pin) {
  if (!pin.held.empty()) {
    fail(call, Trouble::never_loaded, call.page);
    return {Step::failed};
  }
  frame_ = pin.frame;
  phase_ = loading;
  return transfer_.start_load(*call.view, call.page, cache_->bytes_of(frame_));
}

KOKKOS_INLINE_FUNCTION Step Leader::fill(Call& call) {
  if (peek(&frame().state) == Frame::loading) {
    phase_ = loading;
    return transfer_.start_load(*call.view, call.page, cache_->bytes_of(frame_));
  }
  if (Pin* const pin = record_pin(call, frame_)) pin->filling = true;
  call.next_page();
  return {Step::again};
}

KOKKOS_INLINE_FUNCTION Step Leader::finish_load(Call& call) {
  const Failure failure = transfer_.finish_load();
  Pin* const own = find_pin(*call.claim, call.page);
  if (failure.trouble != Trouble::none) {
    if (own == nullptr) {
      LockedSet(cache_->directory, frame().set).unlist(frame_);
      give_free_frame(cache_->directory, frame_);
    }
    reservation_.fail(failure);
    return {Step::failed};
  }
  store_release(&frame().state, Frame::valid);
  if (own != nullptr) {
    own->filling = false;
    return {Step::again};
  }
  record_pin(call, frame_);
  call.next_page();
  return {Step::again};
}

KOKKOS_INLINE_FUNCTION Step Leader::hint_page(Call& call) {
  const Directory& directory = call.view->cache->directory;
  const bool whole = call.extent().size() == call.view->geometry.page_bytes(call.page);
  // A team that reserved nothing is not inside, and must leave the directory alone.
  const bool wanted = call.claim->allowed != 0 && (call.access != Access::overwrite || !whole);
  if (wanted && LockedSet(directory, set_of(directory, page_hash(call.view->id, call.page)))
                        .find(call.view, call.page) == nothing) {
    transfer_.read_ahead(*call.view, call.page);
  }
  call.next_page();
  return {Step::again};
}

}  // namespace larder::detail
