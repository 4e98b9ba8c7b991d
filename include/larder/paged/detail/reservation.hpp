#pragma once

#include <larder/paged/detail/wait.hpp>

namespace larder::detail {

/// What a Pager knows of one of its Views.
struct Claim {
  ViewState* view = nullptr;
  std::uint64_t allowed = 0;  ///< Pins.
  std::uint64_t ticket = 0;   ///< The frames that it took from its cache, for all its Views.
  bool inside = false;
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
    for (Claim& claim : *this) {
      if (claim.view == view) return &claim;
    }
    return nullptr;
  }

  KOKKOS_FUNCTION void enter() {
    if (!merge_and_sort()) fail({.trouble = Trouble::unknown_view});
    for (const Claim& claim : *this) {
      if (peek(&claim.view->health) != ViewState::healthy) fail({Trouble::earlier, claim.view->id});
      if (peek(&claim.view->host_at_work) != 0) fail({Trouble::host_at_work, claim.view->id});
    }
    for (Claim* claim = begin(); claim != end() && !failed_;) {
      Claim* const first = claim;
      std::uint64_t pins = 0;
      for (; claim != end() && claim->view->cache == first->view->cache; ++claim) {
        pins = saturating_sum(pins, claim->allowed);
      }
      Failure failure = admit(*first, pins);
      failure.view = first->view->id;
      if (failure.trouble != Trouble::none) fail(failure);
    }
  }

  /// Every pin must have ended.
  KOKKOS_FUNCTION void leave() {
    device_fence();
    for (const Claim& claim : *this) {
      Admission& admission = claim.view->cache->admission;
      if (claim.hits != 0) count(&claim.view->hits, claim.hits);
      if (claim.misses != 0) count(&claim.view->misses, claim.misses);
      if (claim.ticket != 0) count(&admission.released, claim.ticket);
      device_fence();  // The host reads `released` once nobody is inside.
      if (claim.inside) count_down(&admission.inside);
    }
  }

  /// Sticks a failure to every View of the Pager, and to one more, unless it has one already.
  LARDER_OUT_OF_LINE void fail(Failure failure, ViewState* other = nullptr) {
    failed_ = true;
    for (const Claim& claim : *this) failure.signature += mix(claim.view->id);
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

  // Drops claims on Views that do not exist, and then returns false.
  KOKKOS_FUNCTION bool merge_and_sort() {
    const Word given = size_;
    bool all_exist = true;
    size_ = 0;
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

  KOKKOS_FUNCTION static Failure admit(Claim& claim, std::uint64_t pins) {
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
    // The host closes the door and then counts who is inside; a team does the opposite.
    for (Wait wait(cache, Awaited::host_access);;) {
      count(&admission.inside, 1);
      device_fence<Scope::system>();
      claim.inside = load_acquire<Scope::system>(&admission.closed) == 0;
      if (claim.inside) return {};
      count_down(&admission.inside);
      while (peek<Scope::system>(&admission.closed) != 0) {
        if (!wait.again()) return wait.failure();
      }
    }
  }

  Claim* claims_;
  Word size_;
  bool failed_ = false;
};

}  // namespace larder::detail
