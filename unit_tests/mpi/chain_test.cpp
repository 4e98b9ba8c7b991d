#include <deque>

#include "mpi/ranks_fixture.hpp"
#include "paged/chains/drawn_loop.hpp"

namespace larder::test {
namespace {

/// Views that the ranks share, and a reference that each rank has whole.
class SharedProgram {
 public:
  SharedProgram(MPI_Comm comm, const Triple& shape, int views, const Paging& paging) {
    const std::array<std::size_t, 3> extents{static_cast<std::size_t>(shape[0]),
                                             static_cast<std::size_t>(shape[1]),
                                             static_cast<std::size_t>(shape[2])};
    for (int view = 0; view < views; ++view) {
      reference.add(shape);
      cubes.push_back(mpi::create<Cube>(comm, store_, std::to_string(view), extents, paging));
      box_ = mpi::owned(cubes.back());
      cubes.back().write(box_, expected(cubes.size() - 1).data());
    }
  }

  /// Each rank takes the iterations in its box.
  void record(DrawnLoop loop) {
    Number& sum = sums.emplace_back(reference.run(loop), 0).second;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      loop.begin[axis] = std::max(loop.begin[axis], static_cast<int>(box_.begin[axis]));
      loop.end[axis] =
          std::max(loop.begin[axis], std::min(loop.end[axis], static_cast<int>(box_.end[axis])));
    }
    const DrawnBody<Cube, Cube, false> body{cubes[loop.in_view], cubes[loop.out_view], loop};
    const Kokkos::MDRangePolicy<Kokkos::Rank<3>> policy(
        {loop.begin[0], loop.begin[1], loop.begin[2]}, {loop.end[0], loop.end[1], loop.end[2]});
    const auto in = with_pattern(reads(body.in), loop.in);
    if (loop.writing == DrawnLoop::sum) {
      chain.parallel_reduce("drawn", policy, uses(in, reads(body.out)), body, sum);
    } else if (loop.writing == DrawnLoop::overwrite) {
      chain.parallel_for("drawn", policy, uses(in, overwrites(body.out)), body);
    } else {
      chain.parallel_for("drawn", policy, uses(in, updates(body.out)), body);
    }
  }

  bool is_right(std::size_t first_view = 0) {
    for (std::size_t view = first_view; view < cubes.size(); ++view) {
      std::vector<Number> found(box_.size());
      cubes[view].read(box_, found.data());
      if (found != expected(view)) return false;
    }
    return true;
  }

  Reference reference;
  std::vector<Cube> cubes;
  /// The reference's, and this rank's part of it.
  std::deque<std::pair<Number, Number>> sums;
  Chain chain;

 private:
  std::vector<Number> expected(std::size_t view) {
    std::vector<Number> values;
    Triple begin{};
    Triple end{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      begin[axis] = static_cast<int>(box_.begin[axis]);
      end[axis] = static_cast<int>(box_.end[axis]);
    }
    run_by_hand([&](int i, int j, int k) { values.push_back(reference.cells(view)(i, j, k)); },
                begin, end);
    return values;
  }

  Store store_ = Store::open("ram:64MiB");
  Box<3> box_;
};

using SharedChains = OnRanks;

TEST_F(SharedChains, ExchangeOneDeepHalo) {
  SKIP_ON_ONE_RANK();
  const Triple shape{480, 8, 8};
  SharedProgram program(comm, shape, 2, {.cache_bytes = 24 * KiB, .page_shape = {2, 8, 8}});
  DrawnLoop loop{.end = shape,
                 .in = {.kind = Pattern::halo,
                        .shape = shape,
                        .first = {-1, -1, -1},
                        .last = {1, 1, 1},
                        .edges = {Edge::periodic, Edge::clamped, Edge::constant}},
                 .out = {.shape = shape},
                 .out_view = 1};
  for (int step = 0; step < 6; ++step, std::swap(loop.in_view, loop.out_view)) program.record(loop);
  const std::string plan = program.chain.plan();
  EXPECT_THAT(plan, mentions("6 loops in 1 pass", "exchange of '0', 6 x 0 x 0 deep"));
  EXPECT_EQ(plan.find("exchange"), plan.rfind("exchange")) << plan;
  program.chain.run();
  EXPECT_GT(program.cubes[0].stats().evictions, 0U);
  EXPECT_TRUE(program.is_right());
}

// The last rank has no room for a whole periodic line, which a loop of its own does not need.
TEST_F(SharedChains, RunLoopByLoopIfOneRankHasNoRoom) {
  SKIP_ON_ONE_RANK();
  const Triple shape{24, 1, 600};
  SharedProgram program(comm, shape, 2,
                        {.cache_bytes = is_last() ? 10 * KiB : MiB, .page_shape = {2, 1, 600}});
  DrawnLoop loop{.end = shape,
                 .in = {.kind = Pattern::halo,
                        .shape = shape,
                        .first = {-1, 0, -1},
                        .last = {1, 0, 1},
                        .edges = {Edge::clamped, Edge::clamped, Edge::periodic}},
                 .out = {.shape = shape},
                 .out_view = 1};
  for (int step = 0; step < 2; ++step, std::swap(loop.in_view, loop.out_view)) program.record(loop);
  EXPECT_THAT(program.chain.plan(), mentions("runs alone, since some rank's cache is too small"));
  program.chain.run();
  EXPECT_TRUE(program.is_right());
}

// Every rank draws the same loops.
TEST_F(SharedChains, GiveWhatTheLoopsInOrderGive) {
  std::uint64_t evictions = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    const auto up_to = [&](unsigned most) { return 1 + random() % most; };
    const Triple shape{static_cast<int>(up_to(40)), static_cast<int>(up_to(24)),
                       static_cast<int>(up_to(7))};
    SharedProgram program(comm, shape, 1 + static_cast<int>(up_to(3)),
                          {.cache_bytes = seed % 3 == 0 ? MiB : 4 * KiB,
                           .page_shape = {up_to(4), up_to(8), up_to(7)}});
    LoopDrawer drawer(random, program.reference.shapes, true);
    std::string plans;
    for (int turn = 0; turn < 2; ++turn) {
      for (auto count = up_to(12); count > 0; --count) program.record(drawer.next());
      if (turn == 1 && seed % 2 == 1) program.chain.discard(program.cubes[0]);
      program.chain.set_block_bytes(up_to(16) * KiB);
      plans += program.chain.plan();
      program.chain.run();
    }
    EXPECT_TRUE(program.is_right(seed % 2)) << "seed " << seed << " on rank " << rank << '\n'
                                            << plans;
    for (const auto& [all, own] : program.sums) EXPECT_EQ(total(own), all) << "seed " << seed;
    evictions += program.cubes[0].stats().evictions;
  }
  EXPECT_GT(total(evictions), 0U);
}

}  // namespace
}  // namespace larder::test
