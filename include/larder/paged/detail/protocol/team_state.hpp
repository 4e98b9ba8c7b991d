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

/// What the team's last step was for.
enum class Phase : std::uint8_t {
  idle,
  poisoning,
  loading,
  loading_part,
  digesting,
  comparing,
  copying,
  committing
};
enum class Purpose : std::uint8_t { to_evict, to_flush, to_unpin, to_refresh };

/// What the lane that decides for a team keeps between two steps.
struct TeamState {
  KOKKOS_FUNCTION TeamState(Claim* claims, Word size) : reservation(claims, size) {}

  KOKKOS_FUNCTION Frame& frame() const { return cache->directory.frames[frame_index]; }

  KOKKOS_FUNCTION Word* hint(const Claim& claim) const {
    const auto index = static_cast<Word>(&claim - reservation.begin());
    return &claim.view->cache->hints[worker % CacheState::workers * CacheState::hints_per_worker +
                                     index % CacheState::hints_per_worker];
  }

  LARDER_OUT_OF_KERNEL bool fail(const Call& call, Trouble trouble, std::uint64_t page = no_page) {
    const Word id = call.view != nullptr ? call.view->id : 0;
    reservation.fail({trouble, id, page}, call.view);
    return false;
  }

  LARDER_OUT_OF_KERNEL Step fail(const ViewState& view, std::uint64_t page, const Wait& wait) {
    Failure failure = wait.failure();
    failure.view = view.id;
    failure.page = page;
    reservation.fail(failure);
    return {Step::again};
  }

  // A flush or an unpin reaches the team's own copy of a page after the shared one.
  LARDER_OUT_OF_KERNEL void next_page(Call& call) const {
    const bool has_twins =
        call.claim->has_private_pins && call.verb >= Call::flush && call.verb <= Call::unpin;
    call.progress = 0;
    call.is_prepared = false;
    if (has_twins && !is_private(call.piece.page)) {
      call.piece.page |= private_bit;
    } else if (++call.number != call.pieces) {
      call.piece = call.view->geometry.piece(box, call.number);
    }
  }

  KOKKOS_FUNCTION static Pin* private_pin_with(const Call& call) {
    Pin* const own = call.claim->has_private_pins
                         ? find_pin(*call.claim, call.piece.page | private_bit)
                         : nullptr;
    return own != nullptr && own->fetched.covers(call.view->geometry, call.piece.fragment)
               ? own
               : nullptr;
  }

  Reservation reservation;
  Transfer transfer;
  Word worker = 0;
  Phase phase = Phase::idle;
  Purpose purpose = Purpose::to_evict;

  // The subject of the phase.
  CacheState* cache = nullptr;
  Word frame_index = nothing;
  Pin* pin = nullptr;
  Fragment fragment;
  Victim victim;
  Bounds box;  ///< Of the call.
};

}  // namespace larder::detail
