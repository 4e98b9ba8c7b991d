#include <random>
#include <thread>

#include "mpi/stencil.hpp"

namespace larder::test {
namespace {

using namespace std::chrono_literals;

class HaloLoops : public OnRanks {
 protected:
  struct Fields {
    Model model;
    Cube now;
    Cube next;
    Box<3> box = mpi::owned(now);
    std::uint64_t generation = 1;

    void advance(const CubeHalo& halo) {
      step(now, next, box, halo, generation++);
      model.step(halo);
      std::swap(now, next);
    }
    bool is_right() const { return values_in(now, box) == model.part(box); }
  };

  Fields start(const Store& store, const std::string& name, const std::array<std::size_t, 3>& shape,
               const Paging& paging) const {
    Fields fields{Model(shape), mpi::create<Cube>(comm, store, name + "-a", shape, paging),
                  mpi::create<Cube>(comm, store, name + "-b", shape, paging)};
    fields.model.write(fields.now, fields.box);
    fields.now.publish(fields.box, {1});
    return fields;
  }

  // Every rank draws the same shapes, and its own delays.
  void run_random_loops(const Store& store, int rounds) const {
    std::mt19937 random(static_cast<unsigned>(ranks));
    std::mt19937 delays(static_cast<unsigned>(rank));
    std::uint64_t evictions = 0;
    for (int round = 0; round < rounds; ++round) {
      std::array<std::size_t, 3> shape{};
      Paging paging{.transport = round % 3 == 2 ? Transport::mailbox : Transport::direct};
      CubeHalo halo{.value = 7};
      for (std::size_t axis = 0; axis < 3; ++axis) {
        shape[axis] = 1 + random() % 9;
        paging.page_shape.push_back(2 + random() % 4);
        halo.width.values[axis] = static_cast<std::int64_t>(random() % 4);
        halo.edge.values[axis] = static_cast<Edge>(random() % 3);
      }
      paging.cache_bytes = Axes(paging.page_shape).product() * 8 * (round % 2 == 0 ? 1 : 64);
      Fields fields = start(store, std::to_string(round), shape, paging);
      EXPECT_EQ(total(fields.box.size()), fields.now.size());
      for (int turn = 0; turn < 4; ++turn) {
        std::this_thread::sleep_for(delays() % 3 == 0 ? 3ms : 0ms);
        fields.advance(halo);
      }
      EXPECT_TRUE(fields.is_right()) << "round " << round << " on rank " << rank;
      evictions += fields.now.stats().evictions;
    }
    EXPECT_GT(total(evictions), 0U);
  }

  // The last rank is slow to read each step, while the others run as far ahead as they can.
  void run_with_a_slow_rank(const Store& store) const {
    Fields fields = start(store, "slow", {12, 4, 4}, {.page_shape = {1, 4, 4}});
    for (int turn = 0; turn < 6; ++turn) {
      std::this_thread::sleep_for(is_last() ? 40ms : 0ms);
      fields.advance({1, periodic});
    }
    EXPECT_TRUE(fields.is_right());
  }

  static Settings through_the_home() {
    Settings changed = settings();
    changed.halos = Halos::home;
    return changed;
  }
};

TEST_F(HaloLoops, ByMessagesMatchesPlainLoops) { run_random_loops(Store::open("ram:64MiB"), 40); }

TEST_F(HaloLoops, ByMessagesMatchesWhenPagesOverflowToTheHome) {
  run_random_loops(with_home("ram:1KiB"), 6);
}

TEST_F(HaloLoops, ThroughTheHomeMatchesPlainLoops) {
  const ScopedSettings route(through_the_home());
  run_random_loops(with_home(), 6);
}

TEST_F(HaloLoops, AFastRankOverwritesNothingThatASlowOneNeeds) {
  run_with_a_slow_rank(Store::open("ram:64MiB"));
  const ScopedSettings route(through_the_home());
  run_with_a_slow_rank(with_home());
}

TEST_F(HaloLoops, NorWhenTheStencilsAlternate) {
  const ScopedSettings route(through_the_home());
  Fields fields = start(with_home(), "u", {12, 4, 4}, {.page_shape = {1, 4, 4}});
  for (int turn = 0; turn < 2; ++turn) {
    std::this_thread::sleep_for(is_last() ? 150ms : 0ms);
    fields.advance({{1, 0, 0}, periodic});
    fields.advance({{0, 1, 0}, periodic});
  }
  EXPECT_TRUE(fields.is_right());
}

TEST_F(HaloLoops, ThroughTheHomeRefuseWhatGenerationsWouldNotOrder) {
  SKIP_ON_ONE_RANK();
  const ScopedSettings route(through_the_home());
  Fields fields = start(with_home(), "u", {12, 4, 4}, {.page_shape = {1, 4, 4}});
  for (int turn = 0; turn < 2; ++turn) fields.advance({1, periodic});
  const auto loop = [&](std::uint64_t read) {
    step(fields.now, fields.next, fields.box, {1, periodic}, read);
  };
  EXPECT_THAT(thrown<UsageError>([&] { loop(0); }), mentions("generations", "mpi::sync"));
  EXPECT_THAT(thrown<UsageError>([&] { loop(1); }), mentions("mpi::forget_generations"));
  mpi::forget_generations(fields.now);
  mpi::forget_generations(fields.next);
  fields.now.publish(fields.box, {fields.generation = 1});
  for (int turn = 0; turn < 2; ++turn) fields.advance({1, periodic});
  EXPECT_TRUE(fields.is_right());
}

TEST_F(HaloLoops, FirstValuesThatEveryRankWroteDoNotComeBack) {
  Fields fields = start(with_home(), "u", {12, 4, 4}, {.page_shape = {1, 4, 4}});
  fields.model.write(fields.now, fields.now.box());
  MPI_Barrier(comm);
  for (int turn = 0; turn < 2; ++turn) {
    for (int half = 0; half < 2; ++half) fields.advance({1, periodic});
    fields.now.sync();
    MPI_Barrier(comm);
    EXPECT_EQ(values_in(fields.now, fields.now.box()), fields.model.values);
    MPI_Barrier(comm);
  }
  if (ranks == 1) return;
  EXPECT_THAT(thrown<UsageError>([&] { fields.now.snapshot("s"); }), mentions("mpi::checkpoint"));
}

TEST_F(HaloLoops, ARankThatOwnsAllPublishesWhenItAwaits) {
  Fields fields = start(with_home(), "u", {3, 3, 3}, {});
  fields.advance({1, periodic});
  fields.now.await(fields.now.box(), {2});
  EXPECT_EQ(values_in(fields.now, fields.now.box()), fields.model.values);
}

TEST_F(HaloLoops, AStepTouchesNoDisk) {
  const Store store = with_home();
  Fields fields = start(store, "u", {32, 8, 8}, {.page_shape = {1, 8, 8}});
  fields.advance({1, periodic});
  const TierStats before = store.stats().back();
  const PagingStats paged = fields.now.stats();
  for (int turn = 0; turn < 6; ++turn) fields.advance({1, periodic});
  EXPECT_EQ(store.stats().back().bytes_written, before.bytes_written);
  EXPECT_EQ(store.stats().back().bytes_read, before.bytes_read);
  EXPECT_EQ(fields.now.stats().misses, paged.misses);
  EXPECT_EQ(fields.now.stats().bytes_written, paged.bytes_written);
  EXPECT_TRUE(fields.is_right());
}

TEST_F(HaloLoops, NeedsNoGenerationsByMessages) {
  Fields fields = start(Store::open("ram:1MiB"), "u", {8, 6, 4}, {.page_shape = {4, 3, 4}});
  for (int turn = 0; turn < 3; ++turn) {
    step(fields.now, fields.next, fields.box, {2, clamped}, 0);
    fields.model.step({2, clamped});
    std::swap(fields.now, fields.next);
  }
  EXPECT_TRUE(fields.is_right());
}

TEST_F(HaloLoops, ALoopMayCoverPartOfItsBox) {
  Fields fields = start(Store::open("ram:1MiB"), "u", {8, 4, 4}, {.page_shape = {1, 4, 4}});
  const Box<3> part = fields.box.within({{3, 1, 1}, {5, 3, 3}});
  step(fields.now, fields.next, part, {2, periodic}, 1);
  fields.model.step({2, periodic});
  EXPECT_EQ(values_in(fields.next, part), fields.model.part(part));
  EXPECT_EQ(total(part.size()), 8U);
}

TEST_F(HaloLoops, AwaitingOthersBoxesGoesThroughTheHome) {
  Fields fields = start(with_home(), "u", {8, 4, 4}, {.page_shape = {2, 4, 4}});
  for (int turn = 0; turn < 2; ++turn) {
    fields.advance({1, periodic});
    fields.advance({1, periodic});
    EXPECT_EQ(fields.now.generation(fields.box), fields.box.size() != 0 ? fields.generation : 0);
    fields.now.await(fields.now.box(), {fields.generation});
    EXPECT_EQ(values_in(fields.now, fields.now.box()), fields.model.values);
    MPI_Barrier(comm);
  }
}

TEST_F(HaloLoops, RanksThatAreOutOfStepAreTold) {
  SKIP_ON_ONE_RANK();
  const Fields fields = start(Store::open("ram:1MiB"), "u", {12, 4, 4}, {.page_shape = {1, 4, 4}});
  fields.now.publish(fields.box, {2});
  const auto loop = [&] {
    step(fields.now, fields.next, fields.box, {{1, 0, 0}, clamped}, is_last() ? 2 : 1);
  };
  if (rank < ranks - 2) return loop();
  EXPECT_THAT(thrown<PagingError>(loop), mentions("'u-a'", "sent generation", "same order"));
}

TEST_F(HaloLoops, ASilentRankIsNamedAtTheTimeout) {
  SKIP_ON_ONE_RANK();
  const Fields fields = start(Store::open("ram:1MiB"), "u", {12, 4, 4}, {.page_shape = {1, 4, 4}});
  if (rank != 0) return;
  const auto loop = [&] { step(fields.now, fields.next, fields.box, {{1, 0, 0}, clamped}, 1); };
  const ScopedSettings impatient({.generation_timeout = 0.2});
  EXPECT_THAT(thrown<PagingError>(loop),
              mentions("rank 1", "generation 1", "LARDER_GENERATION_TIMEOUT"));
  EXPECT_THAT(thrown<PagingError>(loop), mentions("failed before"));
}

TEST_F(HaloLoops, RedAndBlackSweepsReadTheNeighboursButMayNotWriteThem) {
  for (const std::size_t frames : {3, 24}) {
    Fields fields = start(Store::open("ram:1MiB"), "u", {24, 2, 2},
                          {.cache_bytes = frames * 32, .page_shape = {1, 2, 2}});
    std::vector<std::uint64_t>& values = fields.model.values;
    for (const int colour : {0, 1, 0}) {
      sweep_planes(fields.now, fields.box, colour, false);
      for (std::size_t at = 4; at < 92; ++at) {
        if (static_cast<int>(at / 4 % 2) == colour) values[at] = values[at - 4] + values[at + 4];
      }
    }
    EXPECT_TRUE(fields.is_right());
    const auto scatter = [&] { sweep_planes(fields.now, fields.box, 1, true); };
    if (is_last()) scatter();
    if (!is_last()) {
      EXPECT_THAT(thrown<UsageError>(scatter), mentions("'u-a'", "another rank owns"));
    }
  }
}

TEST_F(HaloLoops, ViewsInDifferentBoxesAreRefused) {
  SKIP_ON_ONE_RANK();
  const Store store = Store::open("ram:1MiB");
  const Cube a = mpi::create<Cube>(comm, store, "a", {12, 12, 2}, {.page_shape = {1, 12, 2}});
  const Cube b = mpi::create<Cube>(comm, store, "b", {12, 12, 2}, {.page_shape = {12, 1, 2}});
  const Cube c = mpi::create<Cube>(comm, store, "c", {12, 12, 2}, {.page_shape = {1, 12, 2}});
  EXPECT_THAT(thrown<UsageError>([&] { step(a, b, mpi::owned(a), {}, 0); }),
              mentions("different boxes"));
  EXPECT_THAT(thrown<UsageError>([&] { step(a, c, a.box(), {}, 0); }),
              mentions("mpi::owned", "no home"));
}

}  // namespace
}  // namespace larder::test
