#pragma once

#include <larder/paged/detail/protocol/hit.hpp>
#include <larder/paged/detail/protocol/private_fetch.hpp>

namespace larder::detail {

/// Pins pages: it finds or frees a frame for each, and has that loaded.
class Fetch {
 public:
  KOKKOS_FUNCTION explicit Fetch(TeamState& team) : team_(team) {}

  KOKKOS_FUNCTION bool try_hit(Call& call);
  KOKKOS_FUNCTION Step fetch_page(Call& call);
  KOKKOS_FUNCTION Step fill(Call& call);
  KOKKOS_FUNCTION Step finish_load(Call& call);
  KOKKOS_FUNCTION Step hint_page(Call& call);

 private:
  KOKKOS_FUNCTION Pin* record_pin(Call& call, Word index);
  KOKKOS_FUNCTION bool claim_page(Call& call, Word& spare, bool& busy);
  KOKKOS_FUNCTION void review(Call& call);
  KOKKOS_FUNCTION Word finish_eviction();
  KOKKOS_FUNCTION Step load_after_all(Call& call, Pin& pin);

  TeamState& team_;
};

// Records a frame that this team has just pinned, or unpins it again.
LARDER_OUT_OF_LINE Pin* Fetch::record_pin(Call& call, Word index) {
  const Directory& directory = call.view->cache->directory;
  Wait wait(*call.view->cache, Awaited::frame);
  do {
    if (Pin* const pin = try_to_add_pin(*call.claim, call.piece.page, index)) {
      if (!is_private(pin->page))
        note_first_fetch(call.view->geometry, *pin, call.piece.fragment, call.access);
      return pin;
    }
  } while (wait.again());
  team_.fail(*call.view, call.piece.page, wait);
  Frame& pinned = directory.frames[index];
  const LockedSet set(directory, pinned.set);
  --pinned.pins;
  if (pinned.state == Frame::filling) store_release(&pinned.state, Frame::partial);
  return nullptr;
}

LARDER_OUT_OF_KERNEL bool Fetch::try_hit(Call& call) {
  Claim& claim = *call.claim;
  if (Pin* const own = TeamState::private_pin_with(call)) {
    note_fetch(call.view->geometry, *own, call.piece.fragment, call.access);
  } else if (Pin* const pin = find_pin(claim, call.piece.page)) {
    const bool known =
        !pin->filling || pin->filled ||
        (!pin->has_unknown_gaps() && pin->written.covers(call.view->geometry, call.piece.fragment));
    if (!known && call.access != Access::overwrite) return false;
    note_fetch(call.view->geometry, *pin, call.piece.fragment, call.access);
  } else {
    const Word index = pin_if_resident(claim, call.piece.page);
    if (index == nothing || record_pin(call, index) == nullptr) return false;
  }
  ++claim.hits;
  return true;
}

// Lists `spare` for the page, if the page is absent and there is a spare. `busy` says that the
// page has a frame. One that was left partly overwritten becomes the victim, to be stored first.
LARDER_OUT_OF_KERNEL bool Fetch::claim_page(Call& call, Word& spare, bool& busy) {
  const Directory& directory = team_.cache->directory;
  const std::uint64_t hash = page_hash(call.view->id, call.piece.page);
  LockedSet set(directory, set_of(directory, hash));
  const Word index = is_private(call.piece.page) ? nothing : set.find(call.view, call.piece.page);
  busy = index != nothing;
  if (busy && peek(&directory.frames[index].state) == Frame::partial) {
    team_.victim = begin_eviction(directory, index);
  }
  if (busy || spare == nothing) return false;
  const bool overwritten =
      call.access == Access::overwrite && call.piece.fragment == call.piece.whole;
  set.list(spare, call.view, call.piece.page, call.claim->revision,
           overwritten || is_private(call.piece.page) ? Frame::filling : Frame::loading);
  note_miss(*team_.cache, set, spare, hash);
  team_.frame_index = spare;
  spare = nothing;
  return true;
}

// Asks the host about a frame that is in doubt. It is then current, or the victim.
LARDER_OUT_OF_LINE void Fetch::review(Call& call) {
  const Directory& directory = team_.cache->directory;
  std::uint64_t changed = 0;
  for (bool asked = false; !team_.reservation.failed(); asked = true) {
    {
      const LockedSet set(directory, set_of(directory, page_hash(call.view->id, call.piece.page)));
      const Word index = set.find(call.view, call.piece.page);
      if (index == nothing) return;
      Frame& found = directory.frames[index];
      if (peek(&found.state) != Frame::valid || !is_in_doubt(found, *call.claim)) return;
      if (asked && changed > found.revision) team_.victim = begin_eviction(directory, index);
      if (asked && changed <= found.revision) found.revision = call.claim->revision;
      if (asked) return;
    }
    const Failure failure =
        team_.transfer.ask(PageRequest::last_change, *call.view, call.piece, 0, changed);
    if (failure.trouble != Trouble::none) team_.reservation.fail(failure);
  }
}

// The victim is clean. Returns its frame, unlisted.
LARDER_OUT_OF_KERNEL Word Fetch::finish_eviction() {
  count(&team_.frame().view->evictions, 1);
  note_eviction(*team_.cache, page_hash(team_.frame().view->id, team_.frame().page));
  LockedSet(team_.cache->directory, team_.frame().set).unlist(team_.frame_index);
  team_.victim = {};
  return team_.frame_index;
}

LARDER_OUT_OF_KERNEL Step Fetch::fetch_page(Call& call) {
  team_.cache = call.view->cache;
  Claim& claim = *call.claim;
  if (call.generation != 0 && !is_private(call.piece.page)) {
    if (!PrivateFetch(team_).await_generation(call)) return {Step::failed};
    call.piece.page |= private_bit;
  }
  Wait wait(*team_.cache, Awaited::page);
  LARDER_ROLLED
  for (Word spare = nothing;;) {
    if (team_.victim.frame != nothing) {
      team_.frame_index = team_.victim.frame;
      if (team_.frame().dirty.count != 0) {
        team_.fragment = team_.frame().dirty.last();
        return WriteBack(team_).start_store(Purpose::to_evict);
      }
      spare = finish_eviction();
    }
    if (call.generation != 0 && !call.is_prepared && call.progress == 0 &&
        !team_.reservation.failed()) {
      const bool has_room =
          claim.pinned != claim.allowed && find_pin(claim, call.piece.page) == nullptr;
      const bool is_stored = PrivateFetch(team_).is_shared_frame_stored(call);
      if (spare != nothing && !(is_stored && has_room)) {
        give_free_frame(team_.cache->directory, spare);
        spare = nothing;
      }
      if (!is_stored && team_.victim.frame == nothing && !wait.again())
        return team_.fail(*call.view, call.piece.page, wait);
      if (!is_stored) continue;
    }
    if (spare == nothing && call.generation == 0 && try_hit(call)) {
      team_.next_page(call);
      return {Step::again};
    }
    if (Pin* const pin = find_pin(claim, call.piece.page)) {
      return call.generation != 0 ? PrivateFetch(team_).fetch_privately(call, *pin)
                                  : load_after_all(call, *pin);
    }
    if (claim.pinned == claim.allowed) {
      // The page's other pin makes way, if this fetch takes in all that it was for.
      Pin* const twin = find_pin(claim, call.piece.page ^ private_bit);
      if (twin != nullptr && note_unpin(call.view->geometry, *twin, call.piece.fragment))
        return WriteBack(team_).end_pin(claim, *twin);
      team_.reservation.fail({Trouble::out_of_pins, call.view->id, call.piece.page, claim.allowed});
    }
    if (team_.reservation.failed()) return {Step::failed};

    bool busy = false;
    if (claim_page(call, spare, busy)) break;
    if (spare != nothing) give_free_frame(team_.cache->directory, spare);
    spare = busy ? nothing : take_free_frame(team_.cache->directory);
    if (busy && team_.victim.frame == nothing && claim.revision != 0) review(call);
    if (!busy && spare == nothing)
      team_.victim = find_victim(*team_.cache, peek(team_.hint(claim)));
    if (spare == nothing && team_.victim.frame == nothing && !wait.again()) {
      return team_.fail(*call.view, call.piece.page, wait);
    }
  }
  ++claim.misses;
  if (!team_.cache->poison) return fill(call);
  team_.phase = Phase::poisoning;
  return {Step::poison, call.view->geometry.span(call.piece.whole, call.piece.whole).size,
          team_.cache->bytes_of(team_.frame_index)};
}

// The team wants to read a page that it fetched for `overwrite`.
LARDER_OUT_OF_KERNEL Step Fetch::load_after_all(Call& call, Pin& pin) {
  if (!pin.held.empty()) {
    team_.fail(call, Trouble::never_loaded, call.piece.page);
    return {Step::failed};
  }
  team_.frame_index = pin.frame;
  team_.phase = Phase::loading;
  return team_.transfer.start_load(*call.view, call.piece.page,
                                   team_.cache->bytes_of(team_.frame_index), call.piece.whole);
}

LARDER_OUT_OF_LINE Step Fetch::fill(Call& call) {
  if (peek(&team_.frame().state) == Frame::loading) {
    team_.phase = Phase::loading;
    return team_.transfer.start_load(*call.view, call.piece.page,
                                     team_.cache->bytes_of(team_.frame_index), call.piece.whole,
                                     &team_.frame().lent);
  }
  if (Pin* const pin = record_pin(call, team_.frame_index)) pin->filling = true;
  if (call.generation == 0) team_.next_page(call);
  return {Step::again};
}

LARDER_OUT_OF_KERNEL Step Fetch::finish_load(Call& call) {
  const Failure failure = team_.transfer.finish_load();
  Pin* const own = find_pin(*call.claim, call.piece.page);
  if (failure.trouble != Trouble::none) {
    if (own == nullptr) {
      LockedSet(team_.cache->directory, team_.frame().set).unlist(team_.frame_index);
      give_free_frame(team_.cache->directory, team_.frame_index);
    }
    team_.reservation.fail(failure);
    return {Step::failed};
  }
  store_release(&team_.frame().state, Frame::valid);
  if (own != nullptr) {
    own->filling = false;
    return {Step::again};
  }
  record_pin(call, team_.frame_index);
  team_.next_page(call);
  return {Step::again};
}

LARDER_OUT_OF_LINE Step Fetch::hint_page(Call& call) {
  const Directory& directory = call.view->cache->directory;
  const bool overwritten =
      call.access == Access::overwrite && call.piece.fragment == call.piece.whole;
  // A team that reserved nothing is not inside, and must leave the directory alone.
  const bool wanted = call.claim->allowed != 0 && !overwritten;
  if (wanted && LockedSet(directory, set_of(directory, page_hash(call.view->id, call.piece.page)))
                        .find(call.view, call.piece.page) == nothing) {
    team_.transfer.read_ahead(*call.view, call.piece.page);
  }
  team_.next_page(call);
  return {Step::again};
}

}  // namespace larder::detail
