#pragma once

#include <Kokkos_Core.hpp>
#include <type_traits>

#include <larder/paged/detail/fetch.hpp>
#include <larder/paged/detail/write_back.hpp>
#include <larder/paged/paged_view.hpp>

namespace larder {

/// A team of the default execution space.
using Team = Kokkos::TeamPolicy<>::member_type;

/// A team's access to paged Views, inside a kernel.
///
/// Every thread and lane of the team calls the constructor, each verb and the destructor, with
/// equal arguments, outside nested ranges and `single`. A team has one live Pager. Nothing throws
/// or traps, and every wait ends. A failure sticks to each View that the Pager names, and the next
/// `check`, `sync`, `read` or `write` throws it.
template <class TeamMember, std::size_t views>
class Pager {
 public:
  /// Reserves every frame that the team will pin, waiting in turn until they are free.
  template <class... Spaces>
  KOKKOS_FUNCTION explicit Pager(const TeamMember& team, const Pins<Spaces>&... pins)
      : team_(team),
        claims_{{detail::Claim{pins.view->state(), pins.count}...}},
        leader_(claims_.data(), views) {
    static_assert(
        (Kokkos::SpaceAccessibility<typename TeamMember::execution_space, Spaces>::accessible &&
         ...),
        "this team's execution space cannot reach the memory space of a PagedView");
    Kokkos::single(Kokkos::PerTeam(team_),
                   [&] { leader_.enter(static_cast<detail::Word>(team_.league_rank())); });
  }

  Pager(const Pager&) = delete;
  Pager& operator=(const Pager&) = delete;

  /// Unpins what is left. Begins with a barrier.
  KOKKOS_FUNCTION ~Pager() {
    team_.team_barrier();
    run({});
  }

  /// Pins the pages of a range, loading those that are absent. Ends with a barrier. After false,
  /// the team should return.
  template <class View>
  [[nodiscard]] KOKKOS_FUNCTION bool fetch(const View& view, Range range, Access access) {
    return run(call(detail::Call::fetch, view, range, access));
  }

  /// Has the host start reading the range's pages, and pins nothing. `fetch` still follows.
  template <class View>
  KOKKOS_FUNCTION void begin_fetch(const View& view, Range range, Access access = Access::read) {
    run(call(detail::Call::begin_fetch, view, range, access));
  }

  /// The part of a fetched range that lies on its first page, as an unmanaged View that is valid
  /// until the page is unpinned. It never fetches: for any other range it records a failure and
  /// is empty. What is held of a range fetched for writing counts as written.
  template <class View>
  KOKKOS_FUNCTION typename View::held_type hold(const View& view, Range range) {
    const detail::Call asked = call(detail::Call::fetch, view, range);
    const detail::Step held = decide([&] { return leader_.hold(asked); });
    return detail::held_view<typename View::held_type>(view, held.to, held.bytes);
  }

  /// Sends what the team has written in a pinned range to the store, and nothing else of those
  /// pages. It is optional, since written pages are never dropped. Begins with a barrier.
  template <class View>
  KOKKOS_FUNCTION bool flush(const View& view, Range range) {
    team_.team_barrier();
    return run(call(detail::Call::flush, view, range));
  }

  /// The same, but leaves the wait for the store's last acknowledgement to the next verb.
  template <class View>
  KOKKOS_FUNCTION void begin_flush(const View& view, Range range) {
    team_.team_barrier();
    run(call(detail::Call::begin_flush, view, range));
  }

  /// Lets go of a range. A page is unpinned once nothing fetched from it is left. Begins with a
  /// barrier.
  template <class View>
  KOKKOS_FUNCTION void unpin(const View& view, Range range) {
    team_.team_barrier();
    run(call(detail::Call::unpin, view, range));
  }

 private:
  template <class View>
  KOKKOS_FUNCTION static detail::Call call(detail::Call::Verb verb, const View& view, Range range,
                                           Access access = Access::read) {
    return {verb, view.handle().state(), range, access, std::is_const_v<typename View::value_type>};
  }

  template <class Decision>
  KOKKOS_FUNCTION detail::Step decide(const Decision& decision) {
    detail::Step step;
    Kokkos::single(
        Kokkos::PerTeam(team_), [&](detail::Step& result) { result = decision(); }, step);
    team_.team_barrier();  // A broadcast alone does not order memory on every backend.
    return step;
  }

  KOKKOS_FUNCTION bool run(detail::Call call) {
    const detail::Step step = decide([&] { return leader_.start(call); });
    return step.kind == detail::Step::done || help(call, step);
  }

  LARDER_OUT_OF_LINE bool help(detail::Call& call, detail::Step step) {
    while (step.kind != detail::Step::done && step.kind != detail::Step::failed) {
      const std::uint64_t digest = detail::perform(team_, step);
      team_.team_barrier();
      step = decide([&] { return leader_.advance(call, digest); });
    }
    return step.kind == detail::Step::done;
  }

  const TeamMember& team_;
  // Only the leader's copies of these change.
  Kokkos::Array<detail::Claim, views> claims_;
  detail::Leader leader_;
};

template <class TeamMember, class... Spaces>
KOKKOS_DEDUCTION_GUIDE Pager(const TeamMember&, const Pins<Spaces>&...)
    -> Pager<TeamMember, sizeof...(Spaces)>;

}  // namespace larder
