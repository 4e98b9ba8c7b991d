#pragma once

#include <Kokkos_Core.hpp>
#include <type_traits>

#include <larder/paged/detail/protocol/holding.hpp>
#include <larder/paged/detail/protocol/team_access.hpp>
#include <larder/paged/paged_view.hpp>

namespace larder {

/// A team of the default execution space.
using Team = Kokkos::TeamPolicy<>::member_type;

/// A team's access to paged Views, inside a kernel. Each verb takes a `Range` or a `Box`.
///
/// Every thread and lane of the team calls the constructor, each verb and the destructor, with
/// equal arguments, outside nested ranges and `single`. A team has one live Pager. Nothing throws
/// or traps, and every wait ends. A failure sticks to each View that the Pager names, and the next
/// `check`, `sync`, `read` or `write` throws it. The destructor begins with a barrier, and unpins
/// what is left.
template <class TeamMember, std::size_t views>
class Pager {
  using Call = detail::Call;

 public:
  /// Reserves every frame that the team will pin, waiting in turn until they are free.
  template <class... Spaces>
  KOKKOS_FUNCTION explicit Pager(const TeamMember& team, const Pins<Spaces>&... pins)
      : access_(team, {{detail::Claim{pins.view->state(), pins.count}...}}) {
    static_assert(
        (Kokkos::SpaceAccessibility<typename TeamMember::execution_space, Spaces>::accessible &&
         ...),
        "this team's execution space cannot reach the memory space of a PagedView");
  }

  /// Pins the pages of a range, loading those that are absent. Ends with a barrier. After false,
  /// the team should return. With a generation, it first waits until all of the range has that one
  /// or a later one, from a host thread or another process.
  template <class View>
  [[nodiscard]] KOKKOS_FUNCTION bool fetch(const View& view, Range range, Access access,
                                           Generation generation = {}) {
    return run<View>(Call::fetch, view, range, access, generation);
  }
  template <class View, std::size_t rank = detail::braced_rank<View>>
    requires(rank == View::rank())
  [[nodiscard]] KOKKOS_FUNCTION bool fetch(const View& view, const Box<rank>& box, Access access,
                                           Generation generation = {}) {
    return run<View>(Call::fetch, view, box, access, generation);
  }

  /// Has the host start reading the range's pages, and pins nothing. `fetch` still follows.
  template <class View>
  KOKKOS_FUNCTION void begin_fetch(const View& view, Range range, Access access = Access::read) {
    run<View>(Call::begin_fetch, view, range, access);
  }
  template <class View, std::size_t rank = detail::braced_rank<View>>
    requires(rank == View::rank())
  KOKKOS_FUNCTION void begin_fetch(const View& view, const Box<rank>& box,
                                   Access access = Access::read) {
    run<View>(Call::begin_fetch, view, box, access);
  }

  /// The part of a fetched range that lies on its first page, as an unmanaged View that is valid
  /// until the page is unpinned. It never fetches: for any other range it records a failure and
  /// is empty. What is held of a range fetched for writing counts as written.
  template <class View>
  KOKKOS_FUNCTION typename View::held_type hold(const View& view, Range range) {
    return detail::held_view<typename View::held_type>(
        view, range, access_.hold(view.handle().state(), {range}));
  }
  template <class View, std::size_t rank = detail::braced_rank<View>>
    requires(rank == View::rank())
  KOKKOS_FUNCTION typename View::tile_type hold(const View& view, const Box<rank>& box) {
    const detail::Aim<View> aim(box);
    return detail::held_view<typename View::tile_type>(
        view, box, access_.hold(view.handle().state(), aim.target()));
  }

  /// Sends what the team has written in a pinned range to the store, and nothing else of those
  /// pages. It is optional, since written pages are never dropped. Begins with a barrier. With a
  /// generation, the range then reaches the home, if there is one, and is stamped.
  template <class View>
  KOKKOS_FUNCTION bool flush(const View& view, Range range, Generation generation = {}) {
    return run<View>(Call::flush, view, range, Access::read, generation);
  }
  template <class View, std::size_t rank = detail::braced_rank<View>>
    requires(rank == View::rank())
  KOKKOS_FUNCTION bool flush(const View& view, const Box<rank>& box, Generation generation = {}) {
    return run<View>(Call::flush, view, box, Access::read, generation);
  }

  /// The same, but leaves the wait for the store's last acknowledgement to the next verb. A stamp
  /// must follow that acknowledgement, so with a generation it is `flush`.
  template <class View>
  KOKKOS_FUNCTION void begin_flush(const View& view, Range range, Generation generation = {}) {
    run<View>(generation.number == 0 ? Call::begin_flush : Call::flush, view, range, Access::read,
              generation);
  }
  template <class View, std::size_t rank = detail::braced_rank<View>>
    requires(rank == View::rank())
  KOKKOS_FUNCTION void begin_flush(const View& view, const Box<rank>& box,
                                   Generation generation = {}) {
    run<View>(generation.number == 0 ? Call::begin_flush : Call::flush, view, box, Access::read,
              generation);
  }

  /// Lets go of a range. A page is unpinned once nothing fetched from it is left. Begins with a
  /// barrier.
  template <class View>
  KOKKOS_FUNCTION void unpin(const View& view, Range range) {
    run<View>(Call::unpin, view, range);
  }
  template <class View, std::size_t rank = detail::braced_rank<View>>
    requires(rank == View::rank())
  KOKKOS_FUNCTION void unpin(const View& view, const Box<rank>& box) {
    run<View>(Call::unpin, view, box);
  }

 private:
  template <class View>
  KOKKOS_FUNCTION bool run(Call::Verb verb, const View& view, const detail::Aim<View>& aim,
                           Access access = Access::read, Generation generation = {}) {
    // A fetch with a generation may store, and read over, what the team has held before.
    if ((verb != Call::fetch && verb != Call::begin_fetch) || generation.number != 0)
      access_.team().team_barrier();
    return access_.run({verb, view.handle().state(), aim.target(), access,
                        std::is_const_v<typename View::value_type>, generation.number});
  }

  detail::TeamAccess<TeamMember, views> access_;
};

template <class TeamMember, class... Spaces>
KOKKOS_DEDUCTION_GUIDE Pager(const TeamMember&, const Pins<Spaces>&...)
    -> Pager<TeamMember, sizeof...(Spaces)>;

}  // namespace larder
