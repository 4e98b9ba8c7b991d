#pragma once

#include <larder/paged/detail/protocol/fetch.hpp>

namespace larder::detail {

/// The paging protocol, as the one lane of a team that decides runs it. It is the same on every
/// backend. `start` begins a call, and `advance` resumes it after each step that the team has
/// performed, until the step is `done` or `failed`.
///
/// A team owns at most one frame beyond its pins, and only while it has a pin to spare. So with
/// admission there is always a frame to be had, or about to be.
class Leader {
 public:
  KOKKOS_FUNCTION Leader(Claim* claims, Word size) : team_(claims, size) {}

  KOKKOS_FUNCTION void enter(Word league_rank) {
    KOKKOS_IF_ON_HOST((league_rank = host_worker();))
    team_.worker = league_rank;
    team_.reservation.enter();
  }

  /// These two are the path of a hit, for a fetch without a generation and for a hold. After false
  /// or null they have changed nothing.
  KOKKOS_FUNCTION bool try_fetch(Call call) { return is_plain(call) && try_first_hit(call); }
  KOKKOS_FUNCTION std::byte* try_hold(Call call) {
    Pin* const pin = is_plain(call) ? try_plain_hold(call) : nullptr;
    return pin != nullptr ? held_by(*pin, call) : nullptr;
  }

  KOKKOS_FUNCTION Step start(Call& call) {
    if (call.verb == Call::leave) return advance(call, 0);
    if (call.verb != Call::unpin && team_.reservation.failed()) return {Step::failed};
    if (!accept(call)) return {Step::failed};
    if (call.verb == Call::fetch && call.generation == 0) {
      if (call.claim->host_work >
          (call.access == Access::overwrite ? Notice::host_overwrites : 0)) {
        team_.fail(call, Trouble::host_at_work);
        return {Step::failed};
      }
      while (team_.phase == Phase::idle && !call.is_over() && Fetch(team_).try_hit(call))
        team_.next_page(call);
      if (team_.phase == Phase::idle && call.is_over()) return {Step::done};
    }
    return advance(call, 0);
  }

  LARDER_OUT_OF_LINE Step advance(Call& call, std::uint64_t digest) {
    Step step{Step::again};
    while (step.kind == Step::again)
      step = team_.phase == Phase::idle ? next(call) : resume(call, digest);
    return step;
  }

  /// The part of a target on its first page. Null if it is empty, or on a failure.
  KOKKOS_FUNCTION std::byte* hold(Call& call) {
    if (!accept(call) || call.is_over()) return nullptr;
    const Geometry& geometry = call.view->geometry;
    Pin* pin = TeamState::private_pin_with(call);
    if (pin == nullptr || !pin->writable.covers(geometry, call.piece.fragment)) {
      Pin* const shared = find_pin(*call.claim, call.piece.page);
      if (pin == nullptr ||
          (shared != nullptr && shared->writable.covers(geometry, call.piece.fragment)))
        pin = shared;
    }
    if (pin == nullptr || !pin->fetched.covers(geometry, call.piece.fragment)) {
      team_.fail(call, Trouble::not_fetched, call.piece.page);
      return nullptr;
    }
    note_hold(geometry, *pin, call.piece);
    return held_by(*pin, call);
  }

 private:
  KOKKOS_FUNCTION static std::byte* held_by(Pin& pin, const Call& call) {
    pin.revision = call.claim->revision;
    return call.view->cache->page_in(pin.frame) +
           call.view->geometry.span(call.piece.fragment, call.piece.whole).begin;
  }

  // Accepts a faultless fetch or hold on one page, while the team has nothing else under way.
  KOKKOS_FUNCTION bool is_plain(Call& call) const {
    call.claim = team_.reservation.find(call.view);
    return call.claim != nullptr && call.claim->host_work == 0 && team_.phase == Phase::idle &&
           !team_.reservation.failed() && (!call.read_only || call.access == Access::read) &&
           call.view->geometry.find_only_piece(call.target, call.piece);
  }

  LARDER_OUT_OF_LINE bool accept(Call& call) {
    if (call.view == nullptr) return team_.fail(call, Trouble::unknown_view);
    call.claim = team_.reservation.find(call.view);
    if (call.claim == nullptr) return team_.fail(call, Trouble::not_named);
    const Geometry& geometry = call.view->geometry;
    if (Failure failure = geometry.resolve(call.target, team_.box);
        failure.trouble != Trouble::none) {
      failure.view = call.view->id;
      team_.reservation.fail(failure);
      return false;
    }
    const bool writes =
        call.access != Access::read || (call.verb == Call::flush && call.generation != 0);
    if (call.read_only && writes) return team_.fail(call, Trouble::read_only);
    call.pieces = geometry.pages_in(team_.box);
    if (call.pieces != 0) call.piece = geometry.piece(team_.box, 0);
    return true;
  }

  KOKKOS_FUNCTION Step next(Call& call) {
    if (call.verb == Call::leave) return WriteBack(team_).leave();
    if (call.verb != Call::unpin && team_.reservation.failed()) return {Step::failed};
    if (call.is_over()) return {Step::done};
    if (call.verb == Call::fetch) return Fetch(team_).fetch_page(call);
    if (call.verb == Call::begin_fetch) return Fetch(team_).hint_page(call);
    return call.verb == Call::unpin ? WriteBack(team_).unpin_page(call)
                                    : WriteBack(team_).flush_page(call);
  }

  KOKKOS_FUNCTION Step resume(Call& call, std::uint64_t digest) {
    const Phase phase = team_.phase;
    team_.phase = Phase::idle;
    switch (phase) {
      case Phase::poisoning:
        return Fetch(team_).fill(call);
      case Phase::loading:
        return Fetch(team_).finish_load(call);
      case Phase::loading_part:
        if (const Failure failure = team_.transfer.finish_load(); failure.trouble != Trouble::none)
          team_.reservation.fail(failure);
        return {Step::again};
      case Phase::digesting:
        team_.pin->digest = digest;
        return WriteBack(team_).start_store(Purpose::to_flush);
      case Phase::comparing:
        return WriteBack(team_).finish_comparing(digest);
      case Phase::copying:
        team_.transfer.commit();
        team_.phase = Phase::committing;
        return {call.verb == Call::begin_flush && WriteBack(team_).is_last_flush(call)
                    ? Step::done
                    : Step::again};
      default:
        return WriteBack(team_).finish_store();
    }
  }

  TeamState team_;
};

}  // namespace larder::detail
