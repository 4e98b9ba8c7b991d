#pragma once

#include <larder/paged/box.hpp>
#include <larder/paged/detail/protocol/leader.hpp>

namespace larder::detail {

/// The box must outlive the result.
template <std::size_t rank>
KOKKOS_FUNCTION Target target_of(const Box<rank>& stored) {
  return {{}, stored.begin.values, stored.end.values};
}

/// A whole team's part in the protocol: one lane decides, and all of them move the bytes.
template <class TeamMember, std::size_t views>
class TeamAccess {
 public:
  KOKKOS_FUNCTION TeamAccess(const TeamMember& team, const Kokkos::Array<Claim, views>& claims)
      : team_(team), claims_(claims), leader_(claims_.data(), views) {
    call_apart<enter>(*this);
  }

  TeamAccess(const TeamAccess&) = delete;
  TeamAccess& operator=(const TeamAccess&) = delete;

  KOKKOS_FUNCTION ~TeamAccess() {
    team_.team_barrier();
    call_ = {};
    call_apart<run_in_full>(*this);
  }

  KOKKOS_FUNCTION const TeamMember& team() const { return team_; }

  /// Ends with a barrier.
  KOKKOS_FUNCTION bool run(Call call) {
    const bool may_hit = call.verb == Call::fetch && call.generation == 0;
    if (may_hit && decide([&] { return Word{leader_.try_fetch(call)}; }) != 0) return true;
    call_ = call;
    return call_apart<run_in_full>(*this);
  }

  /// The first byte of the part of a target on its first page, or null.
  KOKKOS_FUNCTION std::byte* hold(ViewState* view, const Target& target) {
    const Call call{Call::fetch, view, target};
    if (std::byte* const first = decide([&] { return leader_.try_hold(call); })) return first;
    call_ = call;
    return call_apart<hold_in_full>(*this);
  }

 private:
  template <class Decision>
  KOKKOS_FUNCTION auto decide(const Decision& decision) {
    using Result = decltype(decision());
    Result shared{};
    Kokkos::single(Kokkos::PerTeam(team_), [&](Result& result) { result = decision(); }, shared);
    team_.team_barrier();  // A broadcast alone does not order memory on every backend.
    return shared;
  }

  static LARDER_OUT_OF_KERNEL void enter(TeamAccess& self) {
    Kokkos::single(Kokkos::PerTeam(self.team_),
                   [&] { self.leader_.enter(static_cast<Word>(self.team_.league_rank())); });
  }

  static LARDER_OUT_OF_LINE std::byte* hold_in_full(TeamAccess& self) {
    return self.decide([&] { return self.leader_.hold(self.call_); });
  }

  static LARDER_OUT_OF_LINE bool run_in_full(TeamAccess& self) {
    Step step = self.decide([&] { return self.leader_.start(self.call_); });
    while (step.kind != Step::done && step.kind != Step::failed) {
      const std::uint64_t digest = perform(self.team_, step);
      self.team_.team_barrier();
      step = self.decide([&] { return self.leader_.advance(self.call_, digest); });
    }
    return step.kind == Step::done;
  }

  const TeamMember& team_;
  // Only the leader's copies of these change.
  Kokkos::Array<Claim, views> claims_;
  Leader leader_;
  Call call_;  ///< One that has left the inline path.
};

}  // namespace larder::detail
