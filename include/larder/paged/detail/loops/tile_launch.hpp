#pragma once

// Turns a TilePolicy into kernels. They are functors, as nvcc refuses lambdas in variadic
// templates.

#include <larder/paged/detail/loops/tile_walk.hpp>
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

  /// Calls a body with each tile of a team's cell, its Views, and then `extra`. Returns the team's
  /// place in the order of the cells.
  template <class Body>
  struct Tiles {
    Plan plan;
    Body body;

    template <class... Extra>
    KOKKOS_FORCEINLINE_FUNCTION Word run(const Member& team, Extra&... extra) const {
      auto turn = static_cast<Word>(team.league_rank());
      if (plan.schedule.words != nullptr) {
        Kokkos::single(
            Kokkos::PerTeam(team), [&](Word& taken) { taken = count(plan.schedule.words, 1); },
            turn);
      }
      const Word number = turn / plan.schedule.crew;
      if (plan.schedule.pass != TileSchedule::all && !plan.is_in_pass(plan.cell(number)))
        return turn;
      TileWalk<Member, Plan> walk(team, plan, number, turn % plan.schedule.crew);
      while (walk.next()) call(team, walk, std::index_sequence_for<Operands...>(), extra...);
      return turn;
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
            operand.access,
            operand.generation.number != 0,
            operand.left != is_left_loop,
            sizeof(Value),
            operand.buffer_bytes,
            operand.for_crew,
            operand.ghosts};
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

template <class Tiles, class Member>
struct TileKernel {
  Tiles tiles;
  KOKKOS_FUNCTION void operator()(const Member& team) const { tiles.run(team); }
};

}  // namespace larder::detail
