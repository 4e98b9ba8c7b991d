#pragma once

#include <larder/paged/detail/eviction.hpp>
#include <larder/paged/detail/pins.hpp>
#include <larder/paged/detail/transfer.hpp>

namespace larder::detail {

/// A verb of a Pager, and how far it has come.
struct Call {
  enum Verb : std::uint8_t { fetch, begin_fetch, flush, begin_flush, unpin, leave };

  Verb verb = leave;
  ViewState* view = nullptr;
  Range range{};
  Access access = Access::read;
  bool read_only = false;

  Claim* claim = nullptr;
  std::uint64_t page = 0;
  std::uint64_t pages_end = 0;
  Word progress = 0;  ///< On this page.

  KOKKOS_FUNCTION Extent extent() const { return view->geometry.extent(page, range); }
  KOKKOS_FUNCTION void next_page() {
    ++page;
    progress = 0;
  }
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
    worker_ = league_rank % CacheState::workers;
    reservation_.enter();
  }

  /// The path of a hit.
  KOKKOS_FUNCTION Step start(Call& call) {
    if (call.verb == Call::leave) return advance(call, 0);
    if (call.verb != Call::unpin && reservation_.failed()) return {Step::failed};
    if (!accept(call)) return {Step::failed};
    if (call.verb == Call::fetch && phase_ == idle) {
      while (call.page != call.pages_end && try_hit(call)) call.next_page();
      if (call.page == call.pages_end) return {Step::done};
    }
    return advance(call, 0);
  }

  LARDER_OUT_OF_LINE Step advance(Call& call, std::uint64_t digest) {
    Step step{Step::again};
    while (step.kind == Step::again) step = phase_ == idle ? next(call) : resume(call, digest);
    return step;
  }

  /// The part of a range on its first page. `to` is null if it is empty, or on a failure.
  KOKKOS_FUNCTION Step hold(Call call) {
    if (!accept(call) || call.page == call.pages_end) return {};
    Pin* const pin = find_pin(*call.claim, call.page);
    const Extent extent = call.extent();
    if (pin == nullptr || !pin->fetched.covers(extent)) {
      fail(call, Trouble::not_fetched, call.page);
      return {};
    }
    note_hold(*pin, extent, call.view->geometry.page_bytes(call.page));
    return {Step::done, extent.size(), call.view->cache->bytes_of(pin->frame) + extent.begin};
  }

 private:
  /// What the team's last step was for.
  enum Phase : std::uint8_t { idle, poisoning, loading, digesting, comparing, copying, committing };
  enum Purpose : std::uint8_t { to_evict, to_flush, to_make_room };

  KOKKOS_FUNCTION Frame& frame() const { return cache_->directory.frames[frame_]; }

  KOKKOS_FUNCTION Word* hint(const Claim& claim) const {
    const auto index = static_cast<Word>(&claim - reservation_.begin());
    return &claim.view->cache->hints[worker_ * CacheState::hints_per_worker +
                                     index % CacheState::hints_per_worker];
  }

  KOKKOS_FUNCTION bool fail(const Call& call, Trouble trouble, std::uint64_t page = no_page) {
    const Word id = call.view != nullptr ? call.view->id : 0;
    reservation_.fail({trouble, id, page, call.range.begin, call.range.end}, call.view);
    return false;
  }

  KOKKOS_FUNCTION Step fail(const ViewState& view, std::uint64_t page, const Wait& wait) {
    Failure failure = wait.failure();
    failure.view = view.id;
    failure.page = page;
    reservation_.fail(failure);
    return {Step::again};
  }

  KOKKOS_FUNCTION bool accept(Call& call) {
    if (call.view == nullptr) return fail(call, Trouble::unknown_view);
    call.claim = reservation_.find(call.view);
    if (call.claim == nullptr) return fail(call, Trouble::not_named);
    const Geometry& geometry = call.view->geometry;
    const Trouble trouble = geometry.trouble_with(call.range);
    if (trouble != Trouble::none) return fail(call, trouble);
    if (call.read_only && call.access != Access::read) return fail(call, Trouble::read_only);
    call.page = geometry.page_of(call.range.begin);
    call.pages_end = geometry.pages_end(call.range);
    return true;
  }

  KOKKOS_FUNCTION Step next(Call& call) {
    if (call.verb == Call::leave) return leave();
    if (call.verb != Call::unpin && reservation_.failed()) return {Step::failed};
    if (call.page == call.pages_end) return {Step::done};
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
  KOKKOS_FUNCTION Word finish_eviction();
  KOKKOS_FUNCTION Step load_after_all(Call& call, Pin& pin);
  KOKKOS_FUNCTION Step fill(Call& call);
  KOKKOS_FUNCTION Step finish_load(Call& call);
  KOKKOS_FUNCTION Step hint_page(Call& call);

  // Writing back and unpinning, in write_back.hpp.
  KOKKOS_FUNCTION Step flush_page(Call& call);
  KOKKOS_FUNCTION bool is_last_flush(const Call& call) const;
  KOKKOS_FUNCTION bool lock_for_writing(Claim& claim, Pin& pin);
  KOKKOS_FUNCTION Step start_store(Purpose purpose);
  KOKKOS_FUNCTION Step finish_store();
  KOKKOS_FUNCTION Step unpin_page(Call& call);
  KOKKOS_FUNCTION Step end_pin(Claim& claim, Pin& pin);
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
  Extent extent_;
  Victim victim_;
};

}  // namespace larder::detail
