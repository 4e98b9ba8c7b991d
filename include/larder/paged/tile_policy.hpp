#pragma once

#include <Kokkos_Core.hpp>
#include <tuple>

#include <larder/core/error.hpp>
#include <larder/paged/footprint.hpp>

namespace larder {

/// The box of a tile loop, and its Views, which have one shape. The body gets a tile of each, in
/// this order. No tile is larger than a page of the first View that is written, or else of the
/// first. The loop needs one frame for each View.
template <class Exec, class... Operands>
class TilePolicy {
 public:
  using execution_space = Exec;
  using member_type = typename Kokkos::TeamPolicy<Exec>::member_type;
  static constexpr std::size_t rank =
      std::tuple_element_t<0, std::tuple<Operands...>>::view_type::rank();

  static_assert(((Operands::view_type::rank() == rank) && ...),
                "the Views of a tile loop have one rank");
  static_assert(
      (Kokkos::SpaceAccessibility<Exec, typename Operands::view_type::memory_space>::accessible &&
       ...),
      "this execution space cannot reach the memory space of a PagedView; name another first");

  template <std::size_t axes>
  TilePolicy(const Exec& exec, const Box<axes>& part, const Operands&... each)
      : exec_(exec), box_(part), operands_(each...) {}
  template <std::size_t axes>
  TilePolicy(const Box<axes>& part, const Operands&... each) : TilePolicy(Exec(), part, each...) {}

  /// As for a `Kokkos::TeamPolicy`.
  TilePolicy& set_scratch_size(int level, const decltype(Kokkos::PerTeam(0))& team) {
    team_scratch_[checked(level)] = team.value;
    return *this;
  }
  TilePolicy& set_scratch_size(int level, const decltype(Kokkos::PerThread(0))& thread) {
    thread_scratch_[checked(level)] = thread.value;
    return *this;
  }
  TilePolicy& set_scratch_size(int level, const decltype(Kokkos::PerTeam(0))& team,
                               const decltype(Kokkos::PerThread(0))& thread) {
    return set_scratch_size(level, team).set_scratch_size(level, thread);
  }

  /// The threads that share a tile: by default 1 on the host and 128 on a device.
  TilePolicy& set_team_size(int threads) {
    if (threads < 1) throw UsageError("a tile loop's team needs at least one thread");
    team_size_ = threads;
    return *this;
  }

  static constexpr bool on_device = detail::is_device<Exec>;

  const Exec& space() const { return exec_; }
  const Box<rank>& box() const { return box_; }
  const std::tuple<Operands...>& operands() const { return operands_; }
  int team_size() const { return team_size_; }
  std::size_t team_scratch_size(int level) const { return team_scratch_[checked(level)]; }
  std::size_t thread_scratch_size(int level) const { return thread_scratch_[checked(level)]; }

 private:
  static std::size_t checked(int level) {
    if (level != 0 && level != 1) throw UsageError("scratch memory has the levels 0 and 1");
    return static_cast<std::size_t>(level);
  }

  Exec exec_;
  Box<rank> box_;
  std::tuple<Operands...> operands_;
  int team_size_ = on_device ? 128 : 1;
  std::array<std::size_t, 2> team_scratch_{};
  std::array<std::size_t, 2> thread_scratch_{};
};

template <std::size_t rank, class... Operands>
TilePolicy(const Box<rank>&, const Operands&...)
    -> TilePolicy<Kokkos::DefaultExecutionSpace, Operands...>;

}  // namespace larder
