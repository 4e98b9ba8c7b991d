#pragma once

// Turns a TilePolicy into kernels. They are functors, as nvcc refuses lambdas in variadic
// templates.

#include <larder/paged/detail/tile_walk.hpp>
#include <larder/paged/tile.hpp>
#include <larder/paged/tile_policy.hpp>

namespace larder::detail {

template <class Policy>
class TileLaunch;

template <class Exec, class... Operands>
class TileLaunch<TilePolicy<Exec, Operands...>> {
  using Policy = TilePolicy<Exec, Operands...>;
  static constexpr std::size_t rank = Policy::rank;

 public:
  using Member = typename Policy::member_type;
  using Memory = std::conditional_t<Policy::on_device, DeviceSpace, HostSpace>;
  using Plan = TilePlan<rank, sizeof...(Operands),
                        std::max({(Operands::access == Access::read
                                       ? sizeof(typename Operands::view_type::value_type)
                                       : 1)...})>;

  /// Calls a body with each tile of a team's cell, its Views, and then `extra`.
  template <class Body>
  struct Tiles {
    Plan plan;
    Body body;

    template <class... Extra>
    KOKKOS_FORCEINLINE_FUNCTION void run(const Member& team, Extra&... extra) const {
      auto turn = static_cast<Word>(team.league_rank());
      if (plan.schedule.words != nullptr) {
        Kokkos::single(
            Kokkos::PerTeam(team), [&](Word& taken) { taken = count(plan.schedule.words, 1); },
            turn);
      }
      const Word number = turn / plan.schedule.crew;
      if (plan.schedule.pass != TileSchedule::all && !plan.is_in_pass(plan.cell(number))) return;
      TileWalk<Member, Plan> walk(team, plan, number, turn % plan.schedule.crew);
      while (walk.next()) call(team, walk, std::index_sequence_for<Operands...>(), extra...);
    }

   private:
    // The team is a copy, so that each tile starts with the same scratch memory.
    template <std::size_t... view, class... Extra>
    KOKKOS_FORCEINLINE_FUNCTION void call(Member team, const TileWalk<Member, Plan>& walk,
                                          std::index_sequence<view...> /*views*/,
                                          Extra&... extra) const {
      const Tile<rank, Member> tile(team, reversed_if(is_left_loop, walk.tile()), is_left_loop);
      body(tile,
           box_view<typename Operands::tile_type>(
               walk.place(view).first, reversed_if(is_left_loop, walk.place(view).extents),
               reversed_if(is_left_loop, walk.place(view).block))...,
           extra...);
    }
  };

  TileLaunch(const std::string& label, const Policy& policy)
      : policy_(policy),
        loop_(label, section_of(policy.box()),
              operands_of(policy, std::index_sequence_for<Operands...>()),
              static_cast<std::size_t>(
                  std::max(policy.space().concurrency() / policy.team_size(), 1)),
              policy.team_size(), Policy::on_device) {}

  const TileLoop& loop() const { return loop_; }

  /// `thread_bytes` is scratch memory of level 1 beyond the policy's.
  Kokkos::TeamPolicy<Exec> teams(std::size_t thread_bytes = 0) const {
    Kokkos::TeamPolicy<Exec> all(policy_.space(),
                                 static_cast<int>(loop_.schedule().cells * loop_.schedule().crew),
                                 policy_.team_size());
    for (const int level : {0, 1}) {
      all.set_scratch_size(
          level,
          Kokkos::PerTeam(policy_.team_scratch_size(level) +
                          (level == 1 ? loop_.scratch_bytes() : 0)),
          Kokkos::PerThread(policy_.thread_scratch_size(level) + (level == 1 ? thread_bytes : 0)));
    }
    return all;
  }

  /// It is for one launch, which must be made before the next call.
  template <class Body>
  Tiles<Body> tiles(const Body& body, TileSchedule::Pass pass) {
    Plan plan{reversed_if(is_left_loop, std::get<0>(policy_.operands()).view.box().end),
              reversed_if(is_left_loop, policy_.box()),
              {},
              {},
              loop_.schedule()};
    for (std::size_t axis = 0; axis < rank; ++axis)
      plan.page[axis] = loop_.lead().handle.page_shape()[user_axis(axis)];
    describe(plan, std::index_sequence_for<Operands...>());
    plan.schedule.pass = pass;
    if (loop_.words() != 0) {
      words_ = Kokkos::View<Word*, Memory>(Kokkos::view_alloc(policy_.space(), "larder/tile loop"),
                                           loop_.words());
      plan.schedule.words = words_.data();
    }
    return {plan, body};
  }

 private:
  static constexpr bool is_left_loop = [] {
    constexpr std::array writes{(Operands::access != Access::read)...};
    constexpr std::array left{is_left<typename Operands::view_type::array_layout>...};
    for (std::size_t view = 0; view < writes.size(); ++view) {
      if (writes[view]) return left[view];
    }
    return left[0];
  }();

  static std::size_t user_axis(std::size_t axis) { return is_left_loop ? rank - 1 - axis : axis; }

  template <class Operand>
  static LoopOperand operand_of(const Operand& operand) {
    const auto& [width, edge, value] = operand.halo;
    return {operand.view.handle(),
            Operand::access,
            is_left<typename Operand::view_type::array_layout>,
            operand.generation,
            {width.values.begin(), width.values.end()},
            {edge.values.begin(), edge.values.end()}};
  }

  template <std::size_t... view>
  static std::vector<LoopOperand> operands_of(const Policy& policy,
                                              std::index_sequence<view...> /*views*/) {
    return {operand_of(std::get<view>(policy.operands()))...};
  }

  template <class Value>
  static void describe(typename Plan::Operand& plan, const LoopOperand& operand,
                       const Value& value) {
    plan = {operand.handle.state(),
            {},
            {},
            {},
            operand.access, operand.generation.number != 0, operand.left != is_left_loop,
            sizeof(Value),
            operand.buffer_bytes,
            operand.for_crew};
    for (std::size_t axis = 0; axis < rank; ++axis) {
      plan.page[axis] = static_cast<Word>(operand.handle.page_shape()[user_axis(axis)]);
      plan.halo[axis] = static_cast<Word>(operand.halo[user_axis(axis)]);
      plan.edge[axis] = operand.edges[user_axis(axis)];
    }
    std::memcpy(plan.value.data(), &value, std::min(sizeof value, sizeof plan.value));
  }

  template <std::size_t... view>
  void describe(Plan& plan, std::index_sequence<view...> /*views*/) const {
    (describe(plan.operands[view], loop_.operands()[view],
              std::get<view>(policy_.operands()).halo.value),
     ...);
  }

  const Policy& policy_;
  TileLoop loop_;
  Kokkos::View<Word*, Memory> words_;
};

template <class Tiles, class Member, class... Values>
struct TileKernel {
  Tiles tiles;
  KOKKOS_FUNCTION void operator()(const Member& team, Values&... values) const {
    tiles.run(team, values...);
  }
};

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

template <class Launch, class Body, class... Reducers>
void reduce_with(const std::string& label, Launch& launch, const Body& body,
                 const Reducers&... reducers) {
  using Kernel = TileKernel<typename Launch::template Tiles<Body>, typename Launch::Member,
                            typename Reducers::value_type...>;
  Kokkos::parallel_reduce(label, launch.teams(), Kernel{launch.tiles(body, TileSchedule::all)},
                          reducers...);
}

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
