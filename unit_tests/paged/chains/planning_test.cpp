// What a chain moves, where it is cut, and what it says of that.

#include <numeric>

#include "paged/chains/chain_fixture.hpp"
#include "paged/chains/passes.hpp"

namespace larder::test {
namespace {

class Chains : public testing::Test {
 protected:
  Store store = Store::open("ram:64MiB");
  Chain chain;

 private:
  ScopedSettings poisoning_{{.check = true}};
};

struct AddWeighted {
  Plane u, weights;
  KOKKOS_FUNCTION void operator()(int i, int j) const { u(i, j) += weights(i, j); }
};

struct Transpose {
  Plane from, to;
  KOKKOS_FUNCTION void operator()(int i, int j) const { to(i, j) = from(j, i); }
};

struct ByRows {
  struct Doubling {};
  using Member = Kokkos::TeamPolicy<>::member_type;

  Plane u;
  int columns;

  KOKKOS_FUNCTION void operator()(Doubling /*tag*/, int i) const {
    for (int j = 0; j < columns; ++j) u(i, j) *= 2;
  }
  KOKKOS_FUNCTION void operator()(const Member& team) const {
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, columns),
                         [&](int j) { ++u(team.league_rank(), j); });
  }
};

struct Largest {
  Plane u;
  KOKKOS_FUNCTION void operator()(int i, int j, Number& most) const {
    most = Kokkos::max(most, u(i, j));
  }
};

template <class View>
struct Bump {
  View u;
  KOKKOS_FUNCTION void operator()(int i, int j) const { ++u(i, j); }
};

TEST_F(Chains, LoadOnceAndStoreOnlyWhatIsKept) {
  Mixing heat(store, 2048, 32, 8);
  const Plane weights = heat.make(store, "weights", 8);
  const std::vector<Number> twos(weights.size(), 2);
  weights.write({0, twos.size()}, twos.data());
  const std::array before{heat.u.stats(), heat.next.stats(), weights.stats()};
  heat.record(chain, 8);
  chain.parallel_for("add", heat.all(), uses(updates(heat.u), reads(weights)),
                     AddWeighted{heat.u, weights});
  for (Number& value : heat.expected.values) value += 2;
  chain.discard(heat.next);
  EXPECT_EQ(chain.size(), 9U);
  EXPECT_THAT(chain.plan(), mentions("9 loops in 1 pass; loads " + format_size(2 * heat.bytes()) +
                                     ", stores " + format_size(heat.bytes())));
  chain.run();

  EXPECT_EQ(chain.size(), 0U);
  EXPECT_GT(heat.u.stats().evictions, 0U);
  EXPECT_EQ(heat.u.stats().bytes_read - before[0].bytes_read, heat.bytes());
  EXPECT_EQ(heat.u.stats().bytes_written - before[0].bytes_written, heat.bytes());
  EXPECT_EQ(heat.next.stats().bytes_read - before[1].bytes_read, 0U);
  EXPECT_EQ(heat.next.stats().bytes_written - before[1].bytes_written, 0U);
  EXPECT_EQ(weights.stats().bytes_read - before[2].bytes_read, heat.bytes());
  EXPECT_EQ(weights.stats().bytes_written - before[2].bytes_written, 0U);
  EXPECT_TRUE(heat.is_right());
}

TEST_F(Chains, KeepWhatIsWrittenAfterADiscard) {
  Mixing heat(store, 2048, 32, 8);
  heat.record(chain, 2);
  chain.discard(heat.u, heat.next);
  heat.record(chain, 1);
  chain.run();
  EXPECT_TRUE(heat.is_right());
}

TEST_F(Chains, SkewAlongTwoAxesWhereASlabIsTooLarge) {
  Mixing heat(store, 24, 4096, 8);
  heat.record(chain, 8);
  EXPECT_THAT(chain.plan(), mentions("8 loops in 1 pass"));
  const PagingStats before = heat.u.stats();
  chain.run();
  EXPECT_GT(heat.u.stats().evictions, 0U);
  EXPECT_LT(heat.u.stats().bytes_read - before.bytes_read, 2 * heat.bytes());
  EXPECT_TRUE(heat.is_right());
}

TEST_F(Chains, UnrollAPeriodicEdge) {
  Mixing heat(store, 2048, 32, 8, Edge::periodic);
  heat.record(chain, 8);
  EXPECT_THAT(chain.plan(), mentions("8 loops in 1 pass", "ghosts of 'u', 8 x 0 deep"));
  const PagingStats before = heat.u.stats();
  chain.run();
  EXPECT_LT(heat.u.stats().bytes_read - before.bytes_read, heat.bytes() * 11 / 10);
  EXPECT_TRUE(heat.is_right());
}

TEST_F(Chains, AreCutAtATransposeAndSayWhy) {
  Mixing heat(store, 256, 256, 8);
  heat.record(chain, 4);
  chain.parallel_for("turn", heat.all(), uses(reads(heat.u).along(1, 0), overwrites(heat.next)),
                     Transpose{heat.u, heat.next});
  std::swap(heat.u, heat.next);
  for (int i = 0; i < 256; ++i) {
    for (int j = 0; j < i; ++j)
      std::swap(heat.expected.values[heat.expected.place(i, j)],
                heat.expected.values[heat.expected.place(j, i)]);
  }
  heat.record(chain, 4);
  EXPECT_THAT(chain.plan(), mentions("pass 2", "cut: ", "'turn'"));
  chain.run();
  EXPECT_GT(heat.u.stats().evictions, 0U);
  EXPECT_TRUE(heat.is_right());
}

TEST_F(Chains, TakeEveryPolicyAndDeliverReductions) {
  Mixing heat(store, 2048, 32, 8);
  Number sum = 0;
  Number most = 0;
  const Kokkos::View<Number> in_a_view("sum");
  heat.record(chain, 2);
  chain.parallel_reduce("total", heat.all(), uses(reads(heat.u)), Total{heat.u}, sum);
  const Number expected_sum =
      std::accumulate(heat.expected.values.begin(), heat.expected.values.end(), Number{0});
  const auto rows = uses(updates(heat.u).along(0, all));
  chain.parallel_for(Kokkos::RangePolicy<ByRows::Doubling>(0, 2048), rows, ByRows{heat.u, 32});
  chain.parallel_for("teams", Kokkos::TeamPolicy<>(2048, Kokkos::AUTO), rows, ByRows{heat.u, 32});
  for (Number& value : heat.expected.values) value = 2 * value + 1;
  chain.parallel_reduce(heat.all(), uses(reads(heat.u)), Largest{heat.u},
                        Kokkos::Max<Number>(most));
  chain.parallel_reduce("total", heat.all(), uses(reads(heat.u)), Total{heat.u}, in_a_view);
  EXPECT_THAT(chain.plan(), mentions("7 loops in 1 pass"));
  EXPECT_EQ(sum, 0U);
  chain.run();

  EXPECT_EQ(sum, expected_sum);
  EXPECT_EQ(most, std::ranges::max(heat.expected.values));
  Kokkos::deep_copy(sum, in_a_view);
  EXPECT_EQ(sum, 2 * expected_sum + heat.u.size());
  EXPECT_TRUE(heat.is_right());
}

TEST_F(Chains, TakeSubviews) {
  Mixing heat(store, 2048, 32, 8);
  heat.record(chain, 2);
  const auto part = subview(heat.u, std::pair(100, 1500), std::pair(3, 9));
  chain.parallel_for("bump", Square({0, 0}, {1400, 6}), uses(updates(part)),
                     Bump<std::remove_const_t<decltype(part)>>{part});
  for (int i = 100; i < 1500; ++i) {
    for (int j = 3; j < 9; ++j) ++heat.expected.values[heat.expected.place(i, j)];
  }
  heat.record(chain, 2);
  EXPECT_THAT(chain.plan(), mentions("5 loops in 1 pass"));
  chain.run();
  EXPECT_TRUE(heat.is_right());
}

TEST_F(Chains, RunALoopAloneIfItsViewsOverlapOrItDeclaresNoWrite) {
  using Ordinary = Kokkos::View<Number**, Kokkos::LayoutRight>;
  const Ordinary whole("whole", 300, 8);
  const Ordinary rest = Kokkos::subview(whole, std::pair(100, 300), Kokkos::ALL);
  chain.set_block_bytes(KiB);
  chain.parallel_for("first", Square({0, 0}, {300, 8}), uses(updates(whole)),
                     Bump<Ordinary>{whole});
  chain.parallel_for("second", Square({0, 0}, {200, 8}), uses(updates(rest)), Bump<Ordinary>{rest});
  chain.parallel_for("third", Square({0, 0}, {300, 8}), uses(), Bump<Ordinary>{whole});
  EXPECT_THAT(chain.plan(),
              mentions("'second' runs alone, since 'whole' may share elements",
                       "'third' runs alone, since it declares no View that it writes"));
  chain.run();
  const auto found = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), whole);
  EXPECT_EQ(found(99, 7), 2U);
  EXPECT_EQ(found(100, 0), 3U);
}

TEST_F(Chains, RunOnTheirInstance) {
  const auto instances =
      Kokkos::Experimental::partition_space(Kokkos::DefaultExecutionSpace(), std::vector<int>{1});
  Chain own(instances[0]);
  Mixing heat(store, 2048, 32, 8);
  heat.record(own, 4);
  own.run();
  EXPECT_TRUE(heat.is_right());
}

TEST_F(Chains, ReuseThePlanOfAnEqualChain) {
  const Mixing heat(store, 2048, 32, 8);
  const auto plan_of = [&](int steps) {
    std::vector<std::unique_ptr<detail::Link>> links;
    Plane u = heat.u;
    Plane next = heat.next;
    for (int step = 0; step < steps; ++step, std::swap(u, next)) {
      auto used = uses(reads(u, {1}), overwrites(next));
      links.push_back(
          std::make_unique<detail::TypedLink<Square, Mix<Plane>, false, decltype(used)>>(
              "mix", heat.all(), used, Mix<Plane>{u, next}));
    }
    const detail::Script script(links);
    return plan_round(script, detail::Repeats(script, [] { return false; }).rounds().front(), {});
  };
  const auto first = plan_of(4);
  EXPECT_NE(plan_of(5), first);
  EXPECT_EQ(plan_of(4), first);
}

}  // namespace
}  // namespace larder::test
