#pragma once

#include <larder/paged/detail/protocol/write_back.hpp>

namespace larder::detail {

/// Fetches with a generation: it waits, and then reads the range from the store into a frame of the
/// team's own. So it never meets a stale copy, nor changes what another team holds.
class PrivateFetch {
 public:
  KOKKOS_FUNCTION explicit PrivateFetch(TeamState& team) : team_(team) {}

  KOKKOS_FUNCTION bool await_generation(Call& call);
  KOKKOS_FUNCTION bool is_shared_frame_stored(Call& call);
  KOKKOS_FUNCTION Step fetch_privately(Call& call, Pin& pin);

 private:
  TeamState& team_;
};

// The host answers at once whether it is there, so no slot is held during the wait.
LARDER_OUT_OF_LINE bool PrivateFetch::await_generation(Call& call) {
  for (Wait wait(*call.view->cache, Awaited::generation);;) {
    std::uint64_t found = 0;
    const Failure failure =
        team_.transfer.ask(PageRequest::probe, *call.view, call.piece, call.generation, found);
    if (failure.trouble == Trouble::none && found >= call.generation) break;
    if (failure.trouble == Trouble::store) {
      team_.reservation.fail(failure);
      return false;
    }
    if (failure.trouble != Trouble::none || !wait.again_later()) {
      const Trouble ended =
          failure.trouble != Trouble::none ? failure.trouble : wait.failure().trouble;
      team_.reservation.fail({ended == Trouble::timed_out ? Trouble::no_generation : ended,
                              call.view->id, call.piece.page, call.generation, found});
      if (ended == Trouble::timed_out) wait.abort();
      return false;
    }
  }
  team_.reservation.catch_up();
  return true;
}

// What earlier teams left dirty in the cache must reach the store first, so its frame becomes the
// victim. One that is pinned belongs to teams that are not ordered with this one.
LARDER_OUT_OF_LINE bool PrivateFetch::is_shared_frame_stored(Call& call) {
  const Directory& directory = team_.cache->directory;
  const std::uint64_t page = call.piece.page & ~private_bit;
  const LockedSet set(directory, set_of(directory, page_hash(call.view->id, page)));
  const Word index = set.find(call.view, page);
  if (index == nothing || directory.frames[index].pins != 0) return true;
  if (load_acquire(&directory.frames[index].state) == Frame::evicting) return false;
  if (directory.frames[index].dirty.count == 0) return true;
  team_.victim = begin_eviction(directory, index);
  return false;
}

// What the team has written in the range is stored first. Then the range is read over it, in parts
// that leave the rest of the frame alone.
LARDER_OUT_OF_LINE Step PrivateFetch::fetch_privately(Call& call, Pin& pin) {
  const Geometry& geometry = call.view->geometry;
  team_.frame_index = pin.frame;
  team_.pin = &pin;
  if (!call.is_prepared) {
    if (!pin.flushed.empty()) return WriteBack(team_).compare_with_flushed(pin);
    while (call.progress < pin.written.count && !pin.has_unknown_gaps()) {
      team_.fragment = geometry.within(pin.written.items[call.progress++], call.piece.fragment);
      if (!team_.fragment.empty())
        return WriteBack(team_).lock_for_writing(*call.claim, pin)
                   ? WriteBack(team_).start_store(Purpose::to_refresh)
                   : Step{Step::again};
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
    team_.phase = Phase::loading_part;
    return team_.transfer.start_load(*call.view, call.piece.page,
                                     team_.cache->bytes_of(team_.frame_index), part);
  }
  note_fetch(geometry, pin, call.piece.fragment, call.access);
  team_.next_page(call);
  return {Step::again};
}

}  // namespace larder::detail
