// What is left after a power cut or a kill, and what two processes do to one page.

#include <sys/wait.h>
#include <unistd.h>

#include <numeric>
#include <thread>

#include "array/array_fixture.hpp"
#include "array/checkpoint/frozen_array.hpp"
#include "support/crashing_disk.hpp"

namespace larder::test {
namespace {

using Survival = CrashingDisk::Survival;

// Calls `check` with a store over everything that a crash could leave, from moment `first` on.
void after_each_crash(const CrashingDisk& disk, std::size_t first,
                      const std::function<void(const Store&, bool is_last)>& check) {
  const TemporaryFolder scratch;
  std::mt19937 random(1);
  for (std::size_t moment = first; moment < disk.moments.size(); ++moment) {
    for (const Survival survival :
         {Survival::nothing_unflushed, Survival::names_but_no_bytes, Survival::any_mixture}) {
      SCOPED_TRACE(testing::Message()
                   << "moment " << moment << ", survival " << static_cast<int>(survival));
      disk.leave(disk.moments[moment], survival, scratch.path() / "left", random);
      check(store_at(scratch.path() / "left"), moment + 1 == disk.moments.size());
      if (testing::Test::HasFailure()) return;
    }
  }
}

TEST(Durability, AnAppendLeavesTheOldLengthOrTheNewWhole) {
  const TemporaryFolder folder;
  const auto disk = std::make_shared<CrashingDisk>(folder.path());
  const auto array =
      Array::create(store_at(folder.path(), 0, disk).tiers(), "a", spec_of({3}, {2}));
  set_to(*array, {{0}, {3}}, 1);
  array->sync();
  const std::size_t first = disk->moments.size() - 1;
  const Values steps(7, 2);
  const auto reader = detail::make_memory_reader(span_on({{0}, {7}}, steps), array->spec().type);
  array->resized({.pages = spec_of({7}, {2}).grid, .appended = reader.get()});
  after_each_crash(*disk, first, [](const Store& store, bool is_last) {
    const auto found = Array::open(store.tiers(), "a");
    const bool is_old = found->grid().shape()[0] == 3 && !is_last;
    EXPECT_EQ(values_of(*found), (is_old ? Values{1, 1, 1} : Values{1, 1, 1, 2, 2, 2, 2}));
    if (!is_old) return;
    EXPECT_EQ(values_of(*found->resized({.pages = spec_of({6}, {2}).grid})),
              (Values{1, 1, 1, 0, 0, 0}));
  });
}

// A field in the same home, which is linked, and one from elsewhere, which is written.
struct Simulation {
  explicit Simulation(const Store& home)
      : store(home),
        u(Array::exists(*home.tiers(), "u") ? Array::open(home.tiers(), "u")
                                            : Array::create(home.tiers(), "u", spec_of({4}, {2}))),
        v(Array::create(Store::open("ram:1M").tiers(), "v", spec_of({4}, {2}))) {}

  void save(std::uint32_t step) const {
    set_to(*u, {{0}, {4}}, step);
    set_to(*v, {{2}, {4}}, step);
    set_to(*v, {{0}, {2}}, 77);
    u->sync();
    detail::Ranks alone;
    detail::write_checkpoint(alone, *store.tiers(), "run", step,
                             {{"u", [&] { return u; }}, {"v", [&] { return v; }}}, 1);
  }

  // Both are written again before the checkpoint begins.
  void save_frozen(std::uint32_t step) const {
    set_to(*u, {{0}, {4}}, step);
    set_to(*v, {{2}, {4}}, step);
    detail::FrozenArray frozen_u(*u);
    detail::FrozenArray frozen_v(*v);
    set_to(*u, {{1}, {4}}, 99);
    set_to(*v, {{1}, {4}}, 99);
    detail::Ranks alone;
    detail::write_checkpoint(
        alone, *store.tiers(), "run", step,
        {{"u", [&] { return frozen_u.open(); }}, {"v", [&] { return frozen_v.open(); }}}, 1);
  }

  Store store;
  std::shared_ptr<Array> u;
  std::shared_ptr<Array> v;
};

// Checks that every checkpoint is whole, and returns the latest step.
std::uint32_t latest_whole_step(const Store& store) {
  std::uint32_t step = 0;
  for (const detail::Checkpoint& each : detail::Checkpoint::list(*store.tiers(), "run")) {
    step = static_cast<std::uint32_t>(each.manifest().step);
    for (const auto& [name, expected] :
         {std::pair("u", Values(4, step)), {"v", {77, 77, step, step}}}) {
      Values values(4);
      detail::make_zarr_reader(each.field(name, {element_type_of<std::uint32_t>(), {4}}))
          ->read(span_on({{0}, {4}}, values));
      EXPECT_EQ(values, expected);
    }
  }
  return step;
}

pid_t in_a_process(const std::function<void()>& work) {
  const pid_t child = ::fork();
  if (child != 0) return child;
  try {
    work();
  } catch (const std::exception&) {
    ::_exit(1);
  }
  ::_exit(0);
}

int status_of(pid_t child) {
  int status = 0;
  ::waitpid(child, &status, 0);
  return status;
}

TEST(Durability, EachPageIsOldOrNewAfterACrashInASync) {
  for (const bool sharded : {false, true}) {
    const TemporaryFolder folder;
    const auto disk = std::make_shared<CrashingDisk>(folder.path());
    detail::ArraySpec spec = spec_of({11}, {3});
    if (sharded) spec.shard_shape = {6};
    const auto array = Array::create(store_at(folder.path(), MiB, disk).tiers(), "deep/a", spec);
    set_to(*array, {{0}, {9}}, 1);
    array->sync();
    const Values before = values_of(*array);
    const std::size_t first = disk->moments.size() - 1;
    set_to(*array, {{2}, {11}}, 2);
    array->sync();
    const Values after = values_of(*array);
    std::set<Values> outcomes;
    after_each_crash(*disk, first, [&](const Store& store, bool is_last) {
      const Values found = *outcomes.insert(values_of(*Array::open(store.tiers(), "deep/a"))).first;
      for (std::ptrdiff_t at = 0; at < 11; at += 3) {
        const auto page = [&](const Values& all) {
          return Values(all.begin() + at, all.begin() + std::min<std::ptrdiff_t>(at + 3, 11));
        };
        EXPECT_TRUE(page(found) == page(after) || (page(found) == page(before) && !is_last));
      }
    });
    EXPECT_GT(outcomes.size(), 2U);
  }
}

TEST(Durability, ACheckpointIsWholeOrAbsentAfterACrash) {
  const TemporaryFolder folder;
  const auto disk = std::make_shared<CrashingDisk>(folder.path());
  const Simulation simulation(store_at(folder.path(), MiB, disk));
  simulation.save(1);
  const std::size_t first = disk->moments.size() - 1;
  simulation.save(2);
  std::size_t crashes = 0;
  after_each_crash(*disk, first, [&](const Store& store, bool is_last) {
    EXPECT_GE(latest_whole_step(store), is_last ? 2U : 1U);
    if (++crashes % 5 != 0) return;
    Simulation(store).save(2);
    EXPECT_EQ(latest_whole_step(store), 2U);
    EXPECT_EQ(detail::Checkpoint::list(*store.tiers(), "run").size(), 1U);
  });
  EXPECT_GT(crashes, 100U);
}

TEST(Durability, ACheckpointOfFrozenArraysIsWholeOrAbsentAfterACrash) {
  const TemporaryFolder folder;
  const auto disk = std::make_shared<CrashingDisk>(folder.path());
  const Simulation simulation(store_at(folder.path(), MiB, disk));
  simulation.save(1);
  const std::size_t first = disk->moments.size() - 1;
  simulation.save_frozen(2);
  simulation.u->sync();
  std::size_t crashes = 0;
  after_each_crash(*disk, first, [&](const Store& store, bool is_last) {
    ++crashes;
    EXPECT_GE(latest_whole_step(store), is_last ? 2U : 1U);
    if (!is_last) return;
    EXPECT_EQ(values_of(*Array::open(store.tiers(), "u")), (Values{2, 99, 99, 99}));
  });
  EXPECT_GT(crashes, 100U);
}

TEST(Durability, LaterWritesWaitForAFrozenArrayAndNothingIsLostIfItIsDropped) {
  const TemporaryFolder folder;
  const auto array = Array::create(store_at(folder.path(), MiB).tiers(), "a", spec_of({4}, {2}));
  const auto in_the_home = [&] {
    return values_of(*Array::open(store_at(folder.path()).tiers(), "a"));
  };
  set_to(*array, {{0}, {4}}, 1);
  std::optional<detail::FrozenArray> frozen(*array);
  set_to(*array, {{1}, {2}}, 2);
  std::jthread syncing([&] { array->sync(); });
  frozen->open();
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_EQ(in_the_home(), Values(4, 1));
  frozen.reset();
  syncing.join();
  EXPECT_EQ(in_the_home(), (Values{1, 2, 1, 1}));

  set_to(*array, {{2}, {3}}, 3);
  frozen.emplace(*array);
  frozen.reset();
  array->sync();
  EXPECT_EQ(in_the_home(), (Values{1, 2, 3, 1}));
}

TEST(Durability, ASnapshotIsWholeOrAbsentAfterACrash) {
  const TemporaryFolder folder;
  const auto disk = std::make_shared<CrashingDisk>(folder.path());
  const auto array =
      Array::create(store_at(folder.path(), MiB, disk).tiers(), "a", spec_of({6}, {2}));
  set_to(*array, {{0}, {6}}, 3);
  array->snapshot("b");
  after_each_crash(*disk, 0, [&](const Store& store, bool is_last) {
    if (!is_last && !Array::exists(*store.tiers(), "b")) return;
    EXPECT_EQ(values_of(*Array::open(store.tiers(), "b")), Values(6, 3));
  });
}

TEST(Durability, ANameThatAKilledProcessLeftUnfinishedIsFree) {
  const TemporaryFolder folder;
  const Values source(4, 1);
  status_of(in_a_process([&] {
    const auto reader =
        detail::make_memory_reader(span_on({{0}, {4}}, source), element_type_of<std::uint32_t>());
    const auto array =
        Array::create(store_at(folder.path()).tiers(), "a", spec_of({4}, {2}), reader);
    array->home()->write(array->home()->pages_from(0, *reader).writes);
    (void)::raise(SIGKILL);
  }));
  ASSERT_TRUE(std::filesystem::exists(folder.path() / "a/0"));
  EXPECT_EQ(values_of(*Array::create(store_at(folder.path()).tiers(), "a", spec_of({4}, {2}))),
            Values(4, 0));
}

TEST(Durability, ACheckpointSurvivesRealKills) {
  const TemporaryFolder folder;
  const std::string tiers = "dir:" + folder.path().string();
  Simulation(Store::open(tiers)).save(1);
  std::uint32_t step = 1;
  for (int kill = 0; kill < 20 || step == 1; ++kill) {
    const pid_t child = in_a_process([&] {
      for (const Simulation simulation(Store::open(tiers));;) simulation.save(++step);
    });
    std::this_thread::sleep_for(std::chrono::microseconds(1000 + 1700 * kill));
    ::kill(child, SIGKILL);
    ASSERT_EQ(status_of(child), SIGKILL);
    const std::uint32_t before = std::exchange(step, latest_whole_step(Store::open(tiers)));
    ASSERT_GE(step, before);
    const Values u = values_of(*Array::open(Store::open(tiers).tiers(), "u"));
    EXPECT_TRUE(u[0] == u[1] && u[2] == u[3]);
  }
}

TEST(Durability, ProcessesThatPatchOnePageKeepEachOthersPatches) {
  for (const bool sharded : {false, true}) {
    const TemporaryFolder folder;
    detail::ArraySpec spec = spec_of({100, 3}, {sharded ? 10U : 100U, 3});
    if (sharded) spec.shard_shape = {100, 3};
    Array::create(store_at(folder.path()).tiers(), "a", spec);
    std::vector<pid_t> children;
    children.reserve(3);
    Values expected(300);
    std::iota(expected.begin(), expected.end(), 1);
    for (std::size_t column = 0; column < 3; ++column) {
      children.push_back(in_a_process([&] {
        const auto array = Array::open(store_at(folder.path(), MiB).tiers(), "a");
        for (std::size_t row = 0; row < 100; ++row) {
          set_to(*array, {{row, column}, {row + 1, column + 1}}, expected[row * 3 + column]);
          array->sync();
        }
      }));
    }
    for (const pid_t child : children) EXPECT_EQ(status_of(child), 0);
    EXPECT_EQ(values_of(*Array::open(store_at(folder.path()).tiers(), "a")), expected);
  }
}

}  // namespace
}  // namespace larder::test
