#pragma once

#include <larder/paged/detail/protocol/wait.hpp>

namespace larder::detail {

/// What a Pager knows of one of its Views.
struct Claim {
  ViewState* view = nullptr;
  std::uint64_t allowed = 0;   ///< Pins.
  std::uint64_t ticket = 0;    ///< The frames that it took from its cache, for all its Views.
  std::uint64_t revision = 0;  ///< From the host's notice, as are the bits below.
  std::uint8_t host_work = 0;
  bool inside = false;
  bool has_private_pins = false;
  Word pinned = 0;
  Word first_pin = nothing;
  Word hits = 0;
  Word misses = 0;
};

/// A team's frames, reserved in every cache before it pins any. Caches are entered in the order of
/// their addresses, and each admits teams in the order in which they came.
class Reservation {
 public:
  KOKKOS_FUNCTION Reservation(Claim* claims, Word size) : claims_(claims), size_(size) {}

  KOKKOS_FUNCTION Claim* begin() const { return claims_; }
  KOKKOS_FUNCTION Claim* end() const { return claims_ + size_; }
  KOKKOS_FUNCTION bool failed() const { return failed_; }

  KOKKOS_FUNCTION Claim* find(const ViewState* view) const {
    LARDER_ROLLED
    for (Claim& claim : *this) {
      if (claim.view == view) return &claim;
    }
    return nullptr;
  }

  KOKKOS_FUNCTION void enter() {
    if (!merge_and_sort()) fail({.trouble = Trouble::unknown_view});
    LARDER_ROLLED
    for (const Claim& claim : *this) {
      if (peek(&claim.view->health) != ViewState::healthy) fail({Trouble::earlier, claim.view->id});
      if (!failed_) require_frames(*claim.view);
    }
    catch_up();
    LARDER_ROLLED
    for (Claim* claim = begin(); claim != end() && !failed_;) {
      Claim* const first = claim;
      std::uint64_t pins = 0;
      for (; claim != end() && claim->view->cache == first->view->cache; ++claim)
        pins = saturating_sum(pins, claim->allowed);
      Failure failure = reserve(*first, pins);
      if (failure.trouble == Trouble::none && pins != 0) failure = pass_gate(*first);
      failure.view = first->view->id;
      if (failure.trouble != Trouble::none) fail(failure);
    }
  }

  /// Reads the host's notices again.
  KOKKOS_FUNCTION void catch_up() {
    LARDER_ROLLED
    for (Claim& claim : *this) {
      const std::uint64_t notice = peek<Scope::system>(claim.view->notice);
      claim.revision = notice >> Notice::revision_shift;
      claim.host_work = notice & (Notice::host_overwrites | Notice::host_at_work);
    }
  }

  /// Every pin must have ended.
  KOKKOS_FUNCTION void leave() {
    device_fence();
    LARDER_ROLLED
    for (const Claim& claim : *this) {
      Admission& admission = claim.view->cache->admission;
      if (claim.hits != 0) count(&claim.view->hits, claim.hits);
      if (claim.misses != 0) count(&claim.view->misses, claim.misses);
      if (claim.ticket != 0) count(&admission.released, claim.ticket);
      if (!claim.inside) continue;
      count(&admission.departures, 1);
      device_fence();  // The host reads `departures` once nobody is inside.
      count_down(&admission.inside);
    }
  }

  /// Sticks a failure to every View of the Pager, and to one more, unless it has one already.
  LARDER_OUT_OF_LINE void fail(Failure failure, ViewState* other = nullptr) {
    failed_ = true;
    if (failure.trouble == Trouble::aborted) failure.first = static_cast<Word>(Awaited::page);
    LARDER_ROLLED
    for (const Claim& claim : *this) {
      const Word aborted = peek(&claim.view->cache->admission.aborted);
      if (failure.trouble == Trouble::aborted && aborted != 0) failure.first = aborted - 1;
    }
    LARDER_ROLLED
    for (const Claim& claim : *this) failure.signature += mix(claim.view->id);
    LARDER_ROLLED
    for (const Claim& claim : *this) stick(*claim.view, failure);
    if (other != nullptr) stick(*other, failure);
  }

 private:
  KOKKOS_FUNCTION static std::uint64_t saturating_sum(std::uint64_t a, std::uint64_t b) {
    return a + b < a ? UINT64_MAX : a + b;
  }

  KOKKOS_FUNCTION static void stick(ViewState& view, const Failure& failure) {
    if (!try_swap(&view.health, ViewState::healthy, ViewState::failing)) return;
    view.failure = failure;
    store_release(&view.health, ViewState::failed);
  }

  KOKKOS_FUNCTION static bool has_frames(const CacheState& cache) {
    KOKKOS_IF_ON_HOST((return __atomic_load_n(&cache.data, __ATOMIC_ACQUIRE) != nullptr;))
    KOKKOS_IF_ON_DEVICE((return cache.data != nullptr;))
  }

  // A device cannot ask, so there the launch does, as it copies the View.
  KOKKOS_FUNCTION void require_frames(ViewState& view) {
    const std::uint64_t notice = load_acquire<Scope::system>(view.notice);
    if ((notice & Notice::with_loops) == 0 && has_frames(*view.cache)) return;
    KOKKOS_IF_ON_HOST((if (const Word error = take_from_loops(view.array)) {
      fail({.trouble = Trouble::store, .view = view.id, .first = error});
    }))
    KOKKOS_IF_ON_DEVICE((fail({Trouble::with_loops, view.id});))
  }

  // Drops claims on Views that do not exist, and then returns false.
  KOKKOS_FUNCTION bool merge_and_sort() {
    const Word given = size_;
    bool all_exist = true;
    size_ = 0;
    LARDER_ROLLED
    for (Word i = 0; i < given; ++i) {
      const Claim claim = claims_[i];
      if (claim.view == nullptr) {
        all_exist = false;
      } else if (Claim* const same = find(claim.view)) {
        same->allowed = saturating_sum(same->allowed, claim.allowed);
      } else {
        Word at = size_++;
        for (; at > 0 && claims_[at - 1].view->cache > claim.view->cache; --at) {
          claims_[at] = claims_[at - 1];
        }
        claims_[at] = claim;
      }
    }
    return all_exist;
  }

  KOKKOS_FUNCTION static Failure reserve(Claim& claim, std::uint64_t pins) {
    CacheState& cache = *claim.view->cache;
    Admission& admission = cache.admission;
    const Word frames = cache.directory.frame_count;
    if (pins > frames) {
      return {.trouble = Trouble::more_pins_than_frames, .first = pins, .second = frames};
    }
    if (peek(&admission.aborted) != 0) return {.trouble = Trouble::aborted};
    if (pins == 0) return {};
    claim.ticket = pins;
    const std::uint64_t turn = count(&admission.requested, pins) + pins;
    for (Wait wait(cache, Awaited::admission); turn > peek(&admission.released) + frames;) {
      if (!wait.again()) return wait.failure();
    }
    return {};
  }

  // The host closes the gate and then counts who is inside; a team does the opposite.
  KOKKOS_FUNCTION static Failure pass_gate(Claim& claim) {
    Admission& admission = claim.view->cache->admission;
    for (Wait wait(*claim.view->cache, Awaited::host_access);;) {
      count(&admission.inside, 1);
      device_fence<Scope::system>();
      claim.inside = load_acquire<Scope::system>(claim.view->cache->gate) == 0;
      if (claim.inside) return {};
      count_down(&admission.inside);
      while (peek<Scope::system>(claim.view->cache->gate) != 0) {
        if (!wait.again()) return wait.failure();
      }
    }
  }

  Claim* claims_;
  Word size_;
  bool failed_ = false;
};

}  // namespace larder::detail
