#pragma once

// A fixed number of teams share each part's tiles, and each thread adds to a place of its own. So
// a result does not depend on which team ran when, and costs no more for many pages than for few.

#include <larder/core/size.hpp>
#include <larder/paged/detail/loops/reduction.hpp>
#include <larder/paged/detail/loops/tile_launch.hpp>

namespace larder::detail {

template <class Result>
inline constexpr bool is_array_of_results = false;
template <class Result>
  requires Kokkos::is_view_v<Result>
inline constexpr bool is_array_of_results<Result> = Result::rank() > 0;

/// Calls `adder(tiles, team, number, thread)` for the team's share of the tiles.
template <class Tiles, class Member, class Adder>
struct TileShares {
  Tiles tiles;
  Adder adder;

  KOKKOS_FUNCTION void operator()(const Member& team) const {
    const auto thread =
        static_cast<std::size_t>(team.league_rank() * team.team_size() + team.team_rank());
    const std::int64_t end = tiles.count * (team.league_rank() + 1) / team.league_size();
    for (std::int64_t number = tiles.count * team.league_rank() / team.league_size(); number < end;
         ++number) {
      adder(tiles, team, number, thread);
      team.team_barrier();
    }
  }
};

/// As many as can run, or fewer where each thread keeps many bytes.
template <class Launch, class Work, class Adder>
std::size_t reducing_teams(Launch& launch, const Work& work, const Adder& adder,
                           std::size_t bytes) {
  launch.fit_to(work, [&]<class Tiles>(const Tiles& tiles) {
    return TileShares<Tiles, typename Launch::Member, Adder>{tiles, adder};
  });
  const std::size_t for_team = bytes * static_cast<std::size_t>(launch.team_size());
  return std::clamp<std::size_t>(64 * MiB / std::max<std::size_t>(for_team, 1), 1,
                                 std::min<std::size_t>(launch.team_count(), 1024));
}

template <class Launch, class Work, class Adder>
void share_tiles(const std::string& label, const Launch& launch, std::size_t teams,
                 const Work& work, const Adder& adder) {
  launch.run(work, [&]<class Tiles>(const Tiles& tiles) {
    Kokkos::parallel_for(label, launch.teams(teams),
                         TileShares<Tiles, typename Launch::Member, Adder>{tiles, adder});
  });
  launch.space().fence("larder::paged::reduce_tiles");
  launch.check();
}

template <class Reducer, class Places>
struct ValueAdder;
template <class Reducer, std::size_t... place>
struct ValueAdder<Reducer, std::index_sequence<place...>> {
  Reducer reducer;
  typename Reducer::value_type* of_thread;

  template <class Tiles, class Member>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Tiles& tiles, const Member& team,
                                              std::int64_t number, std::size_t thread) const {
    typename Reducer::value_type own;
    reducer.init(own);
    tiles.run(team, number, item<place>(own)...);
    reducer.join(of_thread[thread], own);
  }
};

template <class Launch, class Work, class... Results>
void reduce_with(const std::string& label, Launch& launch, const Work& work, Results&... results) {
  using Reducer = decltype(reducer_for<void>(NoFunctor(), results...));
  using Value = typename Reducer::value_type;
  const Reducer reducer = reducer_for<void>(NoFunctor(), results...);
  using Adder = ValueAdder<Reducer, std::index_sequence_for<Results...>>;
  const std::size_t teams = reducing_teams(launch, work, Adder{reducer, nullptr}, sizeof(Value));
  const Kokkos::View<Value*, typename Launch::Memory> of_thread(
      Kokkos::view_alloc(Kokkos::WithoutInitializing, "larder/tile loop"),
      teams * static_cast<std::size_t>(launch.team_size()));
  const auto on_host = Kokkos::create_mirror_view(Kokkos::WithoutInitializing, of_thread);
  for (std::size_t thread = 0; thread < on_host.size(); ++thread) reducer.init(on_host(thread));
  Kokkos::deep_copy(launch.space(), of_thread, on_host);
  share_tiles(label, launch, teams, work, Adder{reducer, of_thread.data()});
  Kokkos::deep_copy(on_host, of_thread);
  for (std::size_t thread = 1; thread < on_host.size(); ++thread)
    reducer.join(on_host(0), on_host(thread));
  reducer.deliver_each(on_host(0), results...);
}

template <class T>
struct ArrayAdder {
  T* sums;
  std::size_t stride;
  std::size_t threads;

  template <class Tiles, class Member>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Tiles& tiles, const Member& team,
                                              std::int64_t number, std::size_t thread) const {
    T* own = sums + thread * stride;
    tiles.run(team, number, own);
  }

  /// Leaves the total in the first thread's sums.
  KOKKOS_FUNCTION void operator()(std::size_t i) const {
    for (std::size_t thread = 1; thread < threads; ++thread) sums[i] += sums[thread * stride + i];
  }
};

template <class Launch, class Work, class Results>
void sum_into(const std::string& label, Launch& launch, const Work& work, const Results& results) {
  using T = typename Results::value_type;
  using Exec = std::remove_cvref_t<decltype(launch.space())>;
  if (!results.span_is_contiguous())
    throw UsageError("the results of the tile loop '" + label + "' must be a View without gaps");
  // No two threads share a line of the processor's cache.
  const std::size_t stride = results.size() + divide_up(128, sizeof(T));
  const std::size_t teams = reducing_teams(launch, work, ArrayAdder<T>{}, stride * sizeof(T));
  const std::size_t threads = teams * static_cast<std::size_t>(launch.team_size());
  const Kokkos::View<T*, typename Launch::Memory> sums(
      Kokkos::view_alloc(launch.space(), "larder/tile loop"), threads * stride);
  const ArrayAdder<T> adder{sums.data(), stride, threads};
  share_tiles(label, launch, teams, work, adder);
  Kokkos::parallel_for("larder::paged::reduce_tiles",
                       Kokkos::RangePolicy<Exec>(launch.space(), 0, results.size()), adder);
  Kokkos::deep_copy(
      Kokkos::View<T*, typename Results::memory_space>(results.data(), results.size()),
      Kokkos::View<T*, typename Launch::Memory>(sums.data(), results.size()));
}

}  // namespace larder::detail
