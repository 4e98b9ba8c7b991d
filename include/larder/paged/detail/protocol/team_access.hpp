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
    Kokkos::single(Kokkos::PerTeam(team_),
                   [&] { leader_.enter(static_cast<Word>(team_.league_rank())); });
  }

  TeamAccess(const TeamAccess&) = delete;
  TeamAccess& operator=(const TeamAccess&) = delete;

  KOKKOS_FUNCTION ~TeamAccess() {
    team_.team_barrier();
    run({});
  }

  KOKKOS_FUNCTION const TeamMember& team() const { return team_; }

  /// Ends with a barrier.
  KOKKOS_FUNCTION bool run(Call call) {
    const Step step = decide([&] { return leader_.start(call); });
    return step.kind == Step::done || help(call, step);
  }

  /// The first byte of the part of a target on its first page, or null.
  KOKKOS_FUNCTION std::byte* hold(ViewState* view, const Target& target) {
    return decide([&] { return leader_.hold({Call::fetch, view, target}); }).to;
  }

 private:
  template <class Decision>
  KOKKOS_FUNCTION Step decide(const Decision& decision) {
    Step step;
    Kokkos::single(Kokkos::PerTeam(team_), [&](Step& result) { result = decision(); }, step);
    team_.team_barrier();  // A broadcast alone does not order memory on every backend.
    return step;
  }

  LARDER_OUT_OF_LINE bool help(Call& call, Step step) {
    while (step.kind != Step::done && step.kind != Step::failed) {
      const std::uint64_t digest = perform(team_, step);
      team_.team_barrier();
      step = decide([&] { return leader_.advance(call, digest); });
    }
    return step.kind == Step::done;
  }

  const TeamMember& team_;
  // Only the leader's copies of these change.
  Kokkos::Array<Claim, views> claims_;
  Leader leader_;
};

}  // namespace larder::detail
