#pragma once

#include <larder/paged/detail/cache/eviction.hpp>
#include <larder/paged/detail/cache/pins.hpp>
#include <larder/paged/detail/protocol/transfer.hpp>

namespace larder::detail {

/// A verb of a Pager, and how far it has come.
struct Call {
  enum Verb : std::uint8_t { fetch, begin_fetch, flush, begin_flush, unpin, leave };

  Verb verb = leave;
  ViewState* view = nullptr;
  Target target{};
  Access access = Access::read;
  bool read_only = false;
  std::uint64_t generation = 0;

  Claim* claim = nullptr;
  std::uint64_t pieces = 0;
  std::uint64_t number = 0;  ///< Of `piece`.
  Piece piece{};
  // On this piece.
  Word progress = 0;
  bool is_prepared = false;

  KOKKOS_FUNCTION bool is_over() const { return number == pieces; }
};

/// The paging protocol, as the one lane of a team that decides runs it. It is the same on every
/// backend. `start` begins a call, and `advance` resumes it after each step that the team has
/// performed, until the step is `done` or `failed`.
///
/// A team owns at most one frame beyond its pins, and only while it has a pin to spare. So with
/// admission there is always a frame to be had, or about to be.
class Leader {
 public:
  KOKKOS_FUNCTION Leader(Claim* claims, Word size) : reservation_(claims, size) {}

  KOKKOS_FUNCTION void enter(Word league_rank) {
    KOKKOS_IF_ON_HOST((league_rank = host_worker();))
    worker_ = league_rank;
    reservation_.enter();
  }

  /// The path of a hit.
  KOKKOS_FUNCTION Step start(Call& call) {
    if (call.verb == Call::leave) return advance(call, 0);
    if (call.verb != Call::unpin && reservation_.failed()) return {Step::failed};
    if (!accept(call)) return {Step::failed};
    if (call.verb == Call::fetch && call.generation == 0) {
      if (call.claim->host_work >
          (call.access == Access::overwrite ? Notice::host_overwrites : 0)) {
        fail(call, Trouble::host_at_work);
        return {Step::failed};
      }
      while (phase_ == idle && !call.is_over() && try_hit(call)) next_page(call);
      if (phase_ == idle && call.is_over()) return {Step::done};
    }
    return advance(call, 0);
  }

  LARDER_OUT_OF_LINE Step advance(Call& call, std::uint64_t digest) {
    Step step{Step::again};
    while (step.kind == Step::again) step = phase_ == idle ? next(call) : resume(call, digest);
    return step;
  }

  /// The part of a target on its first page. `to` is null if it is empty, or on a failure.
  KOKKOS_FUNCTION Step hold(Call call) {
    if (!accept(call) || call.is_over()) return {};
    const Geometry& geometry = call.view->geometry;
    Pin* pin = private_pin_with(call);
    if (pin == nullptr || !pin->writable.covers(geometry, call.piece.fragment)) {
      Pin* const shared = find_pin(*call.claim, call.piece.page);
      if (pin == nullptr ||
          (shared != nullptr && shared->writable.covers(geometry, call.piece.fragment)))
        pin = shared;
    }
    if (pin == nullptr || !pin->fetched.covers(geometry, call.piece.fragment)) {
      fail(call, Trouble::not_fetched, call.piece.page);
      return {};
    }
    note_hold(geometry, *pin, call.piece);
    pin->revision = call.claim->revision;
    return {Step::done, 0,
            call.view->cache->page_in(pin->frame) +
                geometry.span(call.piece.fragment, call.piece.whole).begin};
  }

 private:
  /// What the team's last step was for.
  enum Phase : std::uint8_t {
    idle,
    poisoning,
    loading,
    loading_part,
    digesting,
    comparing,
    copying,
    committing
  };
  enum Purpose : std::uint8_t { to_evict, to_flush, to_unpin, to_refresh };

  KOKKOS_FUNCTION Frame& frame() const { return cache_->directory.frames[frame_]; }

  KOKKOS_FUNCTION Word* hint(const Claim& claim) const {
    const auto index = static_cast<Word>(&claim - reservation_.begin());
    return &claim.view->cache->hints[worker_ % CacheState::workers * CacheState::hints_per_worker +
                                     index % CacheState::hints_per_worker];
  }

  KOKKOS_FUNCTION bool fail(const Call& call, Trouble trouble, std::uint64_t page = no_page) {
    const Word id = call.view != nullptr ? call.view->id : 0;
    reservation_.fail({trouble, id, page}, call.view);
    return false;
  }

  KOKKOS_FUNCTION Step fail(const ViewState& view, std::uint64_t page, const Wait& wait) {
    Failure failure = wait.failure();
    failure.view = view.id;
    failure.page = page;
    reservation_.fail(failure);
    return {Step::again};
  }

  LARDER_OUT_OF_LINE bool accept(Call& call) {
    if (call.view == nullptr) return fail(call, Trouble::unknown_view);
    call.claim = reservation_.find(call.view);
    if (call.claim == nullptr) return fail(call, Trouble::not_named);
    const Geometry& geometry = call.view->geometry;
    if (Failure failure = geometry.resolve(call.target, box_); failure.trouble != Trouble::none) {
      failure.view = call.view->id;
      reservation_.fail(failure);
      return false;
    }
    const bool writes =
        call.access != Access::read || (call.verb == Call::flush && call.generation != 0);
    if (call.read_only && writes) return fail(call, Trouble::read_only);
    call.pieces = geometry.pages_in(box_);
    if (call.pieces != 0) call.piece = geometry.piece(box_, 0);
    return true;
  }

  // A flush or an unpin reaches the team's own copy of a page after the shared one.
  KOKKOS_FUNCTION void next_page(Call& call) const {
    const bool has_twins =
        call.claim->has_private_pins && call.verb >= Call::flush && call.verb <= Call::unpin;
    call.progress = 0;
    call.is_prepared = false;
    if (has_twins && !is_private(call.piece.page)) {
      call.piece.page |= private_bit;
    } else if (++call.number != call.pieces) {
      call.piece = call.view->geometry.piece(box_, call.number);
    }
  }

  KOKKOS_FUNCTION static Pin* private_pin_with(const Call& call) {
    Pin* const pin = call.claim->has_private_pins
                         ? find_pin(*call.claim, call.piece.page | private_bit)
                         : nullptr;
    return pin != nullptr && pin->fetched.covers(call.view->geometry, call.piece.fragment)
               ? pin
               : nullptr;
  }

  KOKKOS_FUNCTION Step next(Call& call) {
    if (call.verb == Call::leave) return leave();
    if (call.verb != Call::unpin && reservation_.failed()) return {Step::failed};
    if (call.is_over()) return {Step::done};
    if (call.verb == Call::fetch) return fetch_page(call);
    if (call.verb == Call::begin_fetch) return hint_page(call);
    return call.verb == Call::unpin ? unpin_page(call) : flush_page(call);
  }

  KOKKOS_FUNCTION Step resume(Call& call, std::uint64_t digest) {
    const Phase phase = phase_;
    phase_ = idle;
    switch (phase) {
      case poisoning:
        return fill(call);
      case loading:
        return finish_load(call);
      case loading_part:
        if (const Failure failure = transfer_.finish_load(); failure.trouble != Trouble::none)
          reservation_.fail(failure);
        return {Step::again};
      case digesting:
        pin_->digest = digest;
        return start_store(to_flush);
      case comparing:
        return finish_comparing(digest);
      case copying:
        transfer_.commit();
        phase_ = committing;
        return {call.verb == Call::begin_flush && is_last_flush(call) ? Step::done : Step::again};
      default:
        return finish_store();
    }
  }

  // Fetching, in fetch.hpp.
  KOKKOS_FUNCTION bool try_hit(Call& call);
  KOKKOS_FUNCTION Pin* record_pin(Call& call, Word index);
  KOKKOS_FUNCTION Step fetch_page(Call& call);
  KOKKOS_FUNCTION bool claim_page(Call& call, Word& spare, bool& busy);
  KOKKOS_FUNCTION void review(Call& call);
  KOKKOS_FUNCTION Word finish_eviction();
  KOKKOS_FUNCTION Step load_after_all(Call& call, Pin& pin);
  KOKKOS_FUNCTION Step fill(Call& call);
  KOKKOS_FUNCTION Step finish_load(Call& call);
  KOKKOS_FUNCTION Step hint_page(Call& call);

  // Fetching with a generation, in private_fetch.hpp.
  KOKKOS_FUNCTION bool await_generation(Call& call);
  KOKKOS_FUNCTION bool is_shared_frame_stored(Call& call);
  KOKKOS_FUNCTION Step fetch_privately(Call& call, Pin& pin);

  // Writing back and unpinning, in write_back.hpp.
  KOKKOS_FUNCTION Step flush_page(Call& call);
  KOKKOS_FUNCTION void finish_flushing(Call& call);
  KOKKOS_FUNCTION bool is_last_flush(const Call& call) const;
  KOKKOS_FUNCTION bool lock_for_writing(Claim& claim, Pin& pin);
  KOKKOS_FUNCTION Step start_store(Purpose purpose);
  KOKKOS_FUNCTION Step finish_store();
  KOKKOS_FUNCTION Step unpin_page(Call& call);
  KOKKOS_FUNCTION Step end_pin(Claim& claim, Pin& pin);
  KOKKOS_FUNCTION Step digest_of(Fragment fragment);
  KOKKOS_FUNCTION Step compare_with_flushed(Pin& pin);
  KOKKOS_FUNCTION Step finish_comparing(std::uint64_t digest);
  KOKKOS_FUNCTION Step leave();

  Reservation reservation_;
  Transfer transfer_;
  Word worker_ = 0;
  Phase phase_ = idle;
  Purpose purpose_ = to_evict;

  // The subject of the phase.
  CacheState* cache_ = nullptr;
  Word frame_ = nothing;
  Pin* pin_ = nullptr;
  Fragment fragment_;
  Victim victim_;
  Bounds box_;  ///< Of the call.
};

}  // namespace larder::detail
