#include "mpi/stencil.hpp"

namespace larder::test {
namespace {

class Checkpoints : public OnRanks {
 protected:
  Cube stepped(const Store& store, const std::string& name, const Paging& paging) {
    const Cube first = mpi::create<Cube>(comm, store, name + "0", model.shape, paging);
    const Cube second = mpi::create<Cube>(comm, store, name + "1", model.shape, paging);
    model.write(first, mpi::owned(first));
    first.publish(mpi::owned(first), {1});
    step(first, second, mpi::owned(first), {1, periodic}, 1);
    model.step({1, periodic});
    return second;
  }

  // The loop carries on from the restored generation, on the first `count` ranks.
  void expect_restores_on(int count, const Store& fields, const std::string& name) {
    MPI_Comm some = MPI_COMM_NULL;
    MPI_Comm_split(comm, rank < count ? 0 : MPI_UNDEFINED, rank, &some);
    if (some == MPI_COMM_NULL) return;
    const Paging paging{.page_shape = {3, 2, 5}};
    const Cube now = mpi::create<Cube>(some, fields, name + "-now", model.shape, paging);
    const Cube next = mpi::create<Cube>(some, fields, name + "-next", model.shape, paging);
    double time = 0;
    EXPECT_EQ(mpi::restore(some, with_home(), "run", {{"u", now}, {"time", time}}), 7);
    EXPECT_EQ(time, 0.5);
    step(now, next, mpi::owned(now), {1, clamped}, 2);
    Model expected = model;
    expected.step({1, clamped});
    EXPECT_EQ(values_in(next, mpi::owned(now)), expected.part(mpi::owned(now)));
    MPI_Comm_free(&some);
  }

  Model model{{10, 6, 5}};
};

TEST_F(Checkpoints, RestoreOnAnyNumberOfRanks) {
  const Store home = with_home();
  int round = 0;
  for (const Store& store : {Store::temporary(), home}) {
    for (const Paging& paging : {Paging{.page_shape = {2, 3, 5}},
                                 Paging{.page_shape = {1, 6, 5}, .shard_shape = {4, 6, 5}}}) {
      const std::string name = std::to_string(++round);
      mpi::checkpoint(comm, home, "run", 7, {{"u", stepped(store, name, paging)}, {"time", 0.5}});
      for (int count = 1; count <= ranks; ++count)
        expect_restores_on(count, Store::temporary(), "u");
      const Cube alone = Cube::create(Store::temporary(), "alone", model.shape);
      EXPECT_EQ(restore(home, "run", {{"u", alone}}), 7);
      EXPECT_EQ(values_in(alone, alone.box()), model.values);
      MPI_Barrier(comm);
    }
  }
  const ScopedSettings route({.generation_timeout = 120, .halos = Halos::home});
  expect_restores_on(ranks, home, "by the home");
}

TEST_F(Checkpoints, AreOfAllRanksOrOfNone) {
  const Store home = with_home();
  const Cube cube = stepped(Store::temporary(), "u", {.page_shape = {1, 6, 5}});
  mpi::checkpoint(comm, home, "run", 1, {{"u", cube}});
  const std::vector<std::uint64_t> saved = model.part(mpi::owned(cube));
  model.step({1, periodic});
  model.write(cube, mpi::owned(cube));
  {
    std::optional<FullDisk> full;
    if (is_last()) full.emplace(100);
    EXPECT_THAT(thrown<StoreError>([&] { mpi::checkpoint(comm, home, "run", 2, {{"u", cube}}); }),
                mentions(last_rank(), "File too large"));
  }
  EXPECT_EQ(mpi::restore(comm, home, "run", {{"u", cube}}), 1);
  EXPECT_EQ(values_in(cube, mpi::owned(cube)), saved);
  EXPECT_FALSE(std::filesystem::exists(folder / "run/step-2"));
}

TEST_F(Checkpoints, InTheBackgroundKeepTheValuesOfTheCall) {
  const Store home = with_home();
  int round = 0;
  for (const Store& store : {Store::temporary(), home}) {
    for (const Paging& paging : {Paging{.page_shape = {2, 3, 5}},
                                 Paging{.page_shape = {1, 6, 5}, .shard_shape = {4, 6, 5}}}) {
      const Cube cube = stepped(store, std::to_string(++round), paging);
      double time = 0.5;
      const PendingCheckpoint pending =
          mpi::checkpoint_async(comm, home, "run", 7, {{"u", cube}, {"time", time}});
      time = rank;
      Model later = model;
      later.step({1, periodic});
      later.write(cube, mpi::owned(cube));
      cube.sync();
      if (round % 2 == 0) pending.wait();
      EXPECT_EQ(mpi::restore(comm, home, "run", {{"u", cube}, {"time", time}}), 7);
      EXPECT_EQ(values_in(cube, mpi::owned(cube)), model.part(mpi::owned(cube)));
      EXPECT_EQ(time, 0.5);
    }
  }
}

TEST_F(Checkpoints, InTheBackgroundFailOnAllRanksOrOnNone) {
  SKIP_ON_ONE_RANK();
  const Store home = with_home();
  const Cube cube = stepped(home, "u", {.page_shape = {1, 6, 5}});
  {
    const PendingCheckpoint first = mpi::checkpoint_async(comm, home, "run", 1, {{"u", cube}});
    EXPECT_THAT(thrown<PagingError>([&] { model.write(cube, cube.page_box(rank == 0 ? 9 : 0)); }),
                mentions("wait for the checkpoint"));
  }
  EXPECT_THAT(thrown<UsageError>(
                  [&] { mpi::checkpoint_async(comm, home, "run", 2, {{"rank", rank}}).wait(); }),
              mentions("differs between ranks"));
  const Cube elsewhere = stepped(Store::temporary(), "v", {.page_shape = {1, 6, 5}});
  {
    std::optional<FullDisk> full;
    if (is_last()) full.emplace(100);
    const PendingCheckpoint pending =
        mpi::checkpoint_async(comm, home, "run", 3, {{"u", elsewhere}});
    EXPECT_THAT(thrown<StoreError>([&] { pending.wait(); }),
                mentions(last_rank(), "File too large"));
  }
  EXPECT_THAT(checkpoint_steps(home, "run"), testing::ElementsAre(1));
}

TEST_F(Checkpoints, DamageOnOneRankChangesNoRanksField) {
  const Store home = with_home();
  const Cube cube = stepped(Store::temporary(), "u", {.page_shape = {1, 6, 5}});
  mpi::checkpoint(comm, home, "run", 1, {{"u", cube}});
  if (rank == 0) std::ofstream(folder / "run/step-1/u/9.0.0", std::ios::in) << "damage";
  model.step({1, periodic});
  model.write(cube, mpi::owned(cube));
  EXPECT_THAT(thrown<FormatError>([&] { mpi::restore(comm, home, "run", {{"u", cube}}); }),
              mentions("page 9", "checksum"));
  EXPECT_EQ(values_in(cube, mpi::owned(cube)), model.part(mpi::owned(cube)));
  EXPECT_EQ(mpi::restore(comm, home, "other", {{"u", cube}}), std::nullopt);
}

TEST_F(Checkpoints, RefuseWhatTheyWouldLose) {
  SKIP_ON_ONE_RANK();
  const Store home = with_home();
  const Cube cube = stepped(Store::temporary(), "u", {.page_shape = {1, 6, 5}});
  const auto refusal = [&](std::int64_t step, const CheckpointField& field) {
    return thrown<UsageError>([&] { mpi::checkpoint(comm, home, "run", step, {field}); });
  };
  EXPECT_THAT(refusal(1, {"rank", rank}), mentions("'rank'", "differs between ranks"));
  EXPECT_THAT(refusal(rank, {"u", cube}), mentions("step 1", "step 0"));
  EXPECT_THAT(refusal(1, {"own", Cube::create(Store::temporary(), "own", {1, 1, 1})}),
              mentions("mpi::create"));
  EXPECT_THAT(thrown<UsageError>([&] { checkpoint(home, "run", 1, {{"u", cube}}); }),
              mentions("mpi::checkpoint"));
  EXPECT_TRUE(checkpoint_steps(home, "run").empty());
}

}  // namespace
}  // namespace larder::test
