#pragma once

// How a Leader pins a page.

#include <larder/paged/detail/protocol/leader.hpp>

namespace larder::detail {

// Whether the array has changed past the cache since a frame was last known to be current. One
// that is pinned was checked by a team that is not ordered with this one.
KOKKOS_INLINE_FUNCTION bool is_in_doubt(const Frame& frame, const Claim& claim) {
  return frame.revision < claim.revision && frame.pins == 0;
}

// Records a frame that this team has just pinned, or unpins it again.
LARDER_OUT_OF_LINE Pin* Leader::record_pin(Call& call, Word index) {
  const Directory& directory = call.view->cache->directory;
  Wait wait(*call.view->cache, Awaited::frame);
  if (Pin* const pin = add_pin(*call.claim, call.piece.page, index, wait)) {
    if (!is_private(pin->page))
      note_fetch(call.view->geometry, *pin, call.piece.fragment, call.access);
    return pin;
  }
  fail(*call.view, call.piece.page, wait);
  Frame& pinned = directory.frames[index];
  const LockedSet set(directory, pinned.set);
  --pinned.pins;
  if (pinned.state == Frame::filling) store_release(&pinned.state, Frame::partial);
  return nullptr;
}

KOKKOS_INLINE_FUNCTION bool Leader::try_hit(Call& call) {
  Claim& claim = *call.claim;
  if (Pin* const own = private_pin_with(call)) {
    note_fetch(call.view->geometry, *own, call.piece.fragment, call.access);
  } else if (Pin* const pin = find_pin(claim, call.piece.page)) {
    const bool known =
        !pin->filling || pin->filled ||
        (!pin->has_unknown_gaps() && pin->written.covers(call.view->geometry, call.piece.fragment));
    if (!known && call.access != Access::overwrite) return false;
    note_fetch(call.view->geometry, *pin, call.piece.fragment, call.access);
  } else {
    if (claim.pinned == claim.allowed) return false;
    const Directory& directory = call.view->cache->directory;
    Word index = nothing;
    {
      LockedSet set(directory, set_of(directory, page_hash(call.view->id, call.piece.page)));
      index = set.find(call.view, call.piece.page);
      if (index == nothing || peek(&directory.frames[index].state) != Frame::valid) return false;
      if (is_in_doubt(directory.frames[index], claim)) return false;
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
  const std::uint64_t hash = page_hash(call.view->id, call.piece.page);
  LockedSet set(directory, set_of(directory, hash));
  const Word index = is_private(call.piece.page) ? nothing : set.find(call.view, call.piece.page);
  busy = index != nothing;
  if (busy && peek(&directory.frames[index].state) == Frame::partial) {
    victim_ = begin_eviction(directory, index);
  }
  if (busy || spare == nothing) return false;
  const bool overwritten =
      call.access == Access::overwrite && call.piece.fragment == call.piece.whole;
  set.list(spare, call.view, call.piece.page, call.claim->revision,
           overwritten || is_private(call.piece.page) ? Frame::filling : Frame::loading);
  note_miss(*cache_, set, spare, hash);
  frame_ = spare;
  spare = nothing;
  return true;
}

// Asks the host about a frame that is in doubt. It is then current, or the victim.
LARDER_OUT_OF_LINE void Leader::review(Call& call) {
  const Directory& directory = cache_->directory;
  std::uint64_t changed = 0;
  for (bool asked = false; !reservation_.failed(); asked = true) {
    {
      const LockedSet set(directory, set_of(directory, page_hash(call.view->id, call.piece.page)));
      const Word index = set.find(call.view, call.piece.page);
      if (index == nothing) return;
      Frame& found = directory.frames[index];
      if (peek(&found.state) != Frame::valid || !is_in_doubt(found, *call.claim)) return;
      if (asked && changed > found.revision) victim_ = begin_eviction(directory, index);
      if (asked && changed <= found.revision) found.revision = call.claim->revision;
      if (asked) return;
    }
    const Failure failure =
        transfer_.ask(PageRequest::last_change, *call.view, call.piece, 0, changed);
    if (failure.trouble != Trouble::none) reservation_.fail(failure);
  }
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
  if (call.generation != 0 && !is_private(call.piece.page)) {
    if (!await_generation(call)) return {Step::failed};
    call.piece.page |= private_bit;
  }
  Wait wait(*cache_, Awaited::page);
  for (Word spare = nothing;;) {
    if (victim_.frame != nothing) {
      frame_ = victim_.frame;
      if (frame().dirty.count != 0) {
        fragment_ = frame().dirty.last();
        return start_store(to_evict);
      }
      spare = finish_eviction();
    }
    if (call.generation != 0 && !call.is_prepared && call.progress == 0 && !reservation_.failed()) {
      const bool has_room =
          claim.pinned != claim.allowed && find_pin(claim, call.piece.page) == nullptr;
      const bool is_stored = is_shared_frame_stored(call);
      if (spare != nothing && !(is_stored && has_room)) {
        give_free_frame(cache_->directory, spare);
        spare = nothing;
      }
      if (!is_stored && victim_.frame == nothing && !wait.again())
        return fail(*call.view, call.piece.page, wait);
      if (!is_stored) continue;
    }
    if (spare == nothing && call.generation == 0 && try_hit(call)) {
      next_page(call);
      return {Step::again};
    }
    if (Pin* const pin = find_pin(claim, call.piece.page)) {
      return call.generation != 0 ? fetch_privately(call, *pin) : load_after_all(call, *pin);
    }
    if (claim.pinned == claim.allowed) {
      // The page's other pin makes way, if this fetch takes in all that it was for.
      Pin* const twin = find_pin(claim, call.piece.page ^ private_bit);
      if (twin != nullptr && note_unpin(call.view->geometry, *twin, call.piece.fragment))
        return end_pin(claim, *twin);
      reservation_.fail({Trouble::out_of_pins, call.view->id, call.piece.page, claim.allowed});
    }
    if (reservation_.failed()) return {Step::failed};

    bool busy = false;
    if (claim_page(call, spare, busy)) break;
    if (spare != nothing) give_free_frame(cache_->directory, spare);
    spare = busy ? nothing : take_free_frame(cache_->directory);
    if (busy && victim_.frame == nothing && claim.revision != 0) review(call);
    if (!busy && spare == nothing) victim_ = find_victim(*cache_, peek(hint(claim)));
    if (spare == nothing && victim_.frame == nothing && !wait.again()) {
      return fail(*call.view, call.piece.page, wait);
    }
  }
  ++claim.misses;
  if (!cache_->poison) return fill(call);
  phase_ = poisoning;
  return {Step::poison, call.view->geometry.span(call.piece.whole, call.piece.whole).size,
          cache_->bytes_of(frame_)};
}

// The team wants to read a page that it fetched for `overwrite`.
KOKKOS_INLINE_FUNCTION Step Leader::load_after_all(Call& call, Pin& pin) {
  if (!pin.held.empty()) {
    fail(call, Trouble::never_loaded, call.piece.page);
    return {Step::failed};
  }
  frame_ = pin.frame;
  phase_ = loading;
  return transfer_.start_load(*call.view, call.piece.page, cache_->bytes_of(frame_),
                              call.piece.whole);
}

LARDER_OUT_OF_LINE Step Leader::fill(Call& call) {
  if (peek(&frame().state) == Frame::loading) {
    phase_ = loading;
    return transfer_.start_load(*call.view, call.piece.page, cache_->bytes_of(frame_),
                                call.piece.whole, &frame().lent);
  }
  if (Pin* const pin = record_pin(call, frame_)) pin->filling = true;
  if (call.generation == 0) next_page(call);
  return {Step::again};
}

KOKKOS_INLINE_FUNCTION Step Leader::finish_load(Call& call) {
  const Failure failure = transfer_.finish_load();
  Pin* const own = find_pin(*call.claim, call.piece.page);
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
  next_page(call);
  return {Step::again};
}

LARDER_OUT_OF_LINE Step Leader::hint_page(Call& call) {
  const Directory& directory = call.view->cache->directory;
  const bool overwritten =
      call.access == Access::overwrite && call.piece.fragment == call.piece.whole;
  // A team that reserved nothing is not inside, and must leave the directory alone.
  const bool wanted = call.claim->allowed != 0 && !overwritten;
  if (wanted && LockedSet(directory, set_of(directory, page_hash(call.view->id, call.piece.page)))
                        .find(call.view, call.piece.page) == nothing) {
    transfer_.read_ahead(*call.view, call.piece.page);
  }
  next_page(call);
  return {Step::again};
}

}  // namespace larder::detail
