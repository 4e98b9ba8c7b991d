#pragma once

#include <larder/paged/detail/loops/tile_launch.hpp>

namespace larder::detail {

template <class Result>
inline constexpr bool is_array_of_results = false;
template <class Result>
  requires Kokkos::is_view_v<Result>
inline constexpr bool is_array_of_results<Result> = Result::rank() > 0;

template <class Result>
auto reducer_for(Result& result) {
  using Plain = std::remove_cv_t<Result>;
  if constexpr (Kokkos::is_reducer_v<Plain>) {
    return result;
  } else if constexpr (Kokkos::is_view_v<Plain>) {
    return Kokkos::Sum<typename Plain::value_type, typename Plain::memory_space>(result);
  } else {
    return Kokkos::Sum<Plain, Kokkos::HostSpace>(result);
  }
}

/// One result of a loop. Each team leaves its share in its own place, and the host joins those in
/// order. So the result does not depend on which team ran when.
template <std::size_t place, class Reducer, class Memory>
struct Shares {
  using Value = typename Reducer::value_type;
  struct Own {
    Value value;
  };

  Reducer reducer;
  Kokkos::View<Value*, Memory> of_team;

  template <class Member>
  KOKKOS_FUNCTION void leave(const Member& team, Word turn, const Value& own) const {
    auto* const all = static_cast<Value*>(
        team.team_scratch(1).get_shmem_aligned(team.team_size() * sizeof(Value), alignof(Value)));
    all[team.team_rank()] = own;
    team.team_barrier();
    if (team.team_rank() != 0) return;
    for (int thread = 1; thread < team.team_size(); ++thread) reducer.join(all[0], all[thread]);
    of_team(turn) = all[0];
  }

  void join() const {
    const auto all = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), of_team);
    Value total;
    reducer.init(total);
    for (std::size_t turn = 0; turn < all.size(); ++turn) reducer.join(total, all(turn));
    Kokkos::deep_copy(reducer.view(), total);
  }
};

template <class Tiles, class Member, class... Each>
struct TileReductionKernel : Each... {
  Tiles tiles;

  KOKKOS_FUNCTION void operator()(const Member& team) const {
    Values own;
    (Each::reducer.init(static_cast<typename Each::Own&>(own).value), ...);
    const Word turn = tiles.run(team, static_cast<typename Each::Own&>(own).value...);
    (Each::leave(team, turn, static_cast<typename Each::Own&>(own).value), ...);
  }

 private:
  struct Values : Each::Own... {};
};

template <class Launch, class Body, std::size_t... place, class... Reducers>
void reduce_with(const std::string& label, Launch& launch, const Body& body,
                 std::index_sequence<place...> /*places*/, const Reducers&... reducers) {
  using Memory = typename Launch::Memory;
  using Kernel = TileReductionKernel<typename Launch::template Tiles<Body>, typename Launch::Member,
                                     Shares<place, Reducers, Memory>...>;
  const auto teams =
      launch.teams(((sizeof(typename Reducers::value_type) + buffer_alignment) + ...));
  const auto blank =
      Kokkos::view_alloc(teams.space(), Kokkos::WithoutInitializing, "larder/tile loop");
  const auto league = static_cast<std::size_t>(teams.league_size());
  const Kernel kernel{
      {reducers, Kokkos::View<typename Reducers::value_type*, Memory>(blank, league)}...,
      launch.tiles(body, TileSchedule::all)};
  Kokkos::parallel_for(label, teams, kernel);
  launch.loop().check();
  (static_cast<const Shares<place, Reducers, Memory>&>(kernel).join(), ...);
}

/// Each thread sums into an array of its own, and adds that to the result at the end of its cell.
template <class Tiles, class Member, class T>
struct TileSumKernel {
  Tiles tiles;
  T* result;
  std::size_t size;

  KOKKOS_FUNCTION void operator()(const Member& team) const {
    T* sums =
        static_cast<T*>(team.thread_scratch(1).get_shmem_aligned(size * sizeof(T), alignof(T)));
    for (std::size_t i = 0; i < size; ++i) sums[i] = T();
    tiles.run(team, sums);
    for (std::size_t i = 0; i < size; ++i) Kokkos::atomic_add(&result[i], sums[i]);
  }
};

template <class Launch, class Body, class Results>
void sum_into(const std::string& label, Launch& launch, const Body& body, const Results& results) {
  using T = typename Results::value_type;
  if (!results.span_is_contiguous())
    throw UsageError("the results of the tile loop '" + label + "' must be a View without gaps");
  const auto teams = launch.teams(results.size() * sizeof(T) + buffer_alignment);
  const Kokkos::View<T*, typename Launch::Memory> sums(
      Kokkos::view_alloc(teams.space(), "larder/tile loop"), results.size());
  using Kernel = TileSumKernel<typename Launch::template Tiles<Body>, typename Launch::Member, T>;
  Kokkos::parallel_for(label, teams,
                       Kernel{launch.tiles(body, TileSchedule::all), sums.data(), sums.size()});
  launch.loop().check();
  Kokkos::deep_copy(
      Kokkos::View<T*, typename Results::memory_space>(results.data(), results.size()), sums);
}

}  // namespace larder::detail
