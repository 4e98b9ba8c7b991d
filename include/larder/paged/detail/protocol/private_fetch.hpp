#pragma once

// How a Leader fetches with a generation: it waits, and then reads the range from the store into a
// frame of the team's own. So it never meets a stale copy, nor changes what another team holds.

#include <larder/paged/detail/protocol/leader.hpp>

namespace larder::detail {

// The host answers at once whether it is there, so no slot is held during the wait.
LARDER_OUT_OF_LINE bool Leader::await_generation(Call& call) {
  for (Wait wait(*call.view->cache, Awaited::generation);;) {
    std::uint64_t found = 0;
    const Failure failure =
        transfer_.ask(PageRequest::probe, *call.view, call.piece, call.generation, found);
    if (failure.trouble == Trouble::none && found >= call.generation) break;
    if (failure.trouble == Trouble::store) {
      reservation_.fail(failure);
      return false;
    }
    if (failure.trouble != Trouble::none || !wait.again_later()) {
      const Trouble ended =
          failure.trouble != Trouble::none ? failure.trouble : wait.failure().trouble;
      reservation_.fail({ended == Trouble::timed_out ? Trouble::no_generation : ended,
                         call.view->id, call.piece.page, call.generation, found});
      if (ended == Trouble::timed_out) wait.abort();
      return false;
    }
  }
  reservation_.catch_up();
  return true;
}

// What earlier teams left dirty in the cache must reach the store first, so its frame becomes the
// victim. One that is pinned belongs to teams that are not ordered with this one.
LARDER_OUT_OF_LINE bool Leader::is_shared_frame_stored(Call& call) {
  const Directory& directory = cache_->directory;
  const std::uint64_t page = call.piece.page & ~private_bit;
  const LockedSet set(directory, set_of(directory, page_hash(call.view->id, page)));
  const Word index = set.find(call.view, page);
  if (index == nothing || directory.frames[index].pins != 0) return true;
  if (load_acquire(&directory.frames[index].state) == Frame::evicting) return false;
  if (directory.frames[index].dirty.count == 0) return true;
  victim_ = begin_eviction(directory, index);
  return false;
}

// What the team has written in the range is stored first. Then the range is read over it, in parts
// that leave the rest of the frame alone.
LARDER_OUT_OF_LINE Step Leader::fetch_privately(Call& call, Pin& pin) {
  const Geometry& geometry = call.view->geometry;
  frame_ = pin.frame;
  pin_ = &pin;
  if (!call.is_prepared) {
    if (!pin.flushed.empty()) return compare_with_flushed(pin);
    while (call.progress < pin.written.count && !pin.has_unknown_gaps()) {
      fragment_ = geometry.within(pin.written.items[call.progress++], call.piece.fragment);
      if (!fragment_.empty())
        return lock_for_writing(*call.claim, pin) ? start_store(to_refresh) : Step{Step::again};
    }
    pin.written.try_subtract(geometry, call.piece.fragment);
    pin.revision = call.claim->revision;
    call.is_prepared = true;
    call.progress = 0;
  }
  // Until something is fetched, the gaps may be overwritten too.
  const Fragment part =
      pin.fetched.count != 0
          ? geometry.solid_part(call.piece.fragment, call.piece.whole, call.progress)
      : call.progress == 0 ? call.piece.fragment
                           : Fragment();
  ++call.progress;
  if (!part.empty() && call.access != Access::overwrite) {
    phase_ = loading_part;
    return transfer_.start_load(*call.view, call.piece.page, cache_->bytes_of(frame_), part);
  }
  note_fetch(geometry, pin, call.piece.fragment, call.access);
  next_page(call);
  return {Step::again};
}

}  // namespace larder::detail
