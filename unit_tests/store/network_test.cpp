// Homes on file systems that several machines share.

#include <barrier>
#include <thread>

#include "array/array_fixture.hpp"
#include "store/home/lock_trial.hpp"

namespace larder::test {
namespace {

// One machine's NFS client, as nfs(5) has it with `lookupcache=all`: it remembers what each name
// meant, or that it meant nothing, until the attributes of its folder are fetched again. Here they
// never expire, so only opening the folder does that.
class NfsClient final : public UnflushedDisk {
 public:
  bool caches_names(const Path& /*path*/) override { return true; }

  std::optional<detail::File> open(const Path& path) override {
    const std::scoped_lock lock(mutex_);
    if (!resolves(path)) return std::nullopt;
    return detail::File::open_to_read("/proc/self/fd/" +
                                      std::to_string(names_.at(path)->descriptor()));
  }

  bool reopen(const Path& folder) override {
    const std::scoped_lock lock(mutex_);
    if (!resolves(folder) || !is_directory(folder)) return false;
    std::erase_if(names_, [&](const auto& name) { return name.first.parent_path() == folder; });
    return true;
  }

  void make_folder(const Path& path) override {
    UnflushedDisk::make_folder(path);
    forget(path);
  }
  void rename(const Path& from, const Path& to) override {
    UnflushedDisk::rename(from, to);
    forget(to);
  }
  Linked link(const Path& from, const Path& to) override {
    const Linked linked = open(from) ? UnflushedDisk::link(from, to) : Linked::absent;
    forget(from);
    forget(to);
    return linked;
  }

 private:
  bool resolves(const Path& path) {
    if (!path.has_relative_path()) return true;
    if (!resolves(path.parent_path())) return false;
    if (!names_.contains(path))
      names_.emplace(path, detail::File::open_if_present(path, detail::File::Kind::any));
    return names_.at(path).has_value();
  }
  void forget(const Path& path) {
    const std::scoped_lock lock(mutex_);
    names_.erase(path);
  }

  std::mutex mutex_;
  std::map<Path, std::optional<detail::File>> names_;
};

Store store_on_nfs(const TemporaryFolder& folder) {
  return store_at(folder.path(), MiB, std::make_shared<NfsClient>());
}

TEST(Nfs, APatchKeepsAnotherMachinesPatches) {
  const TemporaryFolder folder;
  const auto here = Array::create(store_on_nfs(folder).tiers(), "a", spec_of({4}, {4}));
  const auto there = Array::open(store_on_nfs(folder).tiers(), "a");
  for (std::uint32_t at = 0; at < 4; ++at) {
    values_of(*here);
    values_of(*there);
    Array& writer = at % 2 == 0 ? *here : *there;
    set_to(writer, {{at}, {at + 1}}, at + 1);
    writer.sync();
  }
  EXPECT_EQ(values_of(*Array::open(store_at(folder.path()).tiers(), "a")), (Values{1, 2, 3, 4}));
}

TEST(Nfs, WhatWasAbsentOrOlderIsSeenOnceItIsThere) {
  const TemporaryFolder folder;
  const Store store = store_on_nfs(folder);
  ASSERT_FALSE(Array::exists(*store.tiers(), "run/a"));
  const auto producer = Array::create(store_on_nfs(folder).tiers(), "run/a", spec_of({4}, {2}));
  const auto consumer = Array::open(store.tiers(), "run/a");
  const Section whole = producer->grid().whole();
  for (std::uint32_t generation = 1; generation < 3; ++generation) {
    EXPECT_EQ(values_of(*consumer), Values(4, generation - 1));
    EXPECT_TRUE(consumer->generations().lag(whole, generation));
    set_to(*producer, whole, generation);
    producer->generations().stamp(whole, generation);
    EXPECT_FALSE(consumer->generations().lag(whole, generation));
  }
  set_to(*producer, whole, 7);
  producer->sync();
  consumer->refresh();
  EXPECT_EQ(values_of(*consumer), Values(4, 7));
}

TEST(Nfs, ASnapshotHasPagesThatThisMachineKnewAsAbsent) {
  const TemporaryFolder folder;
  const auto there = Array::create(store_on_nfs(folder).tiers(), "a", spec_of({4}, {2}));
  const auto here = Array::open(store_on_nfs(folder).tiers(), "a");
  values_of(*here);
  set_to(*there, {{0}, {4}}, 5);
  there->sync();
  EXPECT_EQ(values_of(*here->snapshot("b")), Values(4, 5));
}

TEST(BeeGfs, HasLocalLocksUnlessItsClientIsConfiguredOtherwise) {
  const TemporaryFolder folder;
  const auto is_local = [&](const std::string& configuration) {
    std::istringstream mounts("2 1 0:5 / /work rw - beegfs beegfs_nodev rw,cfgFile=" +
                              folder.write("client.conf", configuration).string() + "\n");
    return detail::has_local_locks(mounts, "/work/run");
  };
  EXPECT_TRUE(is_local("# tuneUseGlobalFileLocks = true\nsysMgmtdHost = a\n"));
  EXPECT_TRUE(is_local("tuneUseGlobalFileLocks        = false\n"));
  EXPECT_FALSE(is_local("tuneUseGlobalFileLocks        = true\n"));
}

// Locks that conflict only with those of the same machine, and give no sign of it.
class MachineLocks final : public UnflushedDisk {
 public:
  explicit MachineLocks(std::size_t machine) : first_byte_(machine << 32) {}

  std::shared_ptr<void> lock(const Path& file, std::size_t byte) override {
    return UnflushedDisk::lock(file, first_byte_ + byte);
  }
  bool can_lock(const Path& file, std::size_t byte) override {
    return UnflushedDisk::can_lock(file, first_byte_ + byte);
  }

 private:
  std::size_t first_byte_;
};

class ThreadRanks final : public detail::Ranks {
 public:
  static constexpr std::size_t count = 3;
  struct Table {
    std::barrier<> barrier{count};
    std::array<std::uint64_t, count> numbers{};
    std::string text;
  };

  ThreadRanks(Table& table, std::size_t own) : table_(table), rank_(own) {}

  std::size_t rank() const override { return rank_; }
  std::size_t size() const override { return count; }

  std::uint64_t least(std::string_view /*purpose*/, std::uint64_t own) override {
    table_.numbers[rank_] = own;
    table_.barrier.arrive_and_wait();
    own = std::ranges::min(table_.numbers);
    table_.barrier.arrive_and_wait();
    return own;
  }
  std::string broadcast(std::string_view /*purpose*/, std::string text, std::size_t from) override {
    if (rank_ == from) table_.text = text;
    table_.barrier.arrive_and_wait();
    text = table_.text;
    table_.barrier.arrive_and_wait();
    return text;
  }

 private:
  Table& table_;
  std::size_t rank_;
};

std::vector<std::shared_ptr<detail::Home>> homes_after_a_trial(
    const TemporaryFolder& folder, const std::array<std::size_t, ThreadRanks::count>& machines) {
  std::vector<std::shared_ptr<detail::Home>> homes(machines.size());
  ThreadRanks::Table table;
  std::array<std::jthread, ThreadRanks::count> threads;
  for (std::size_t rank = 0; rank < machines.size(); ++rank) {
    threads[rank] = std::jthread([&, rank] {
      homes[rank] =
          detail::make_dir_home(folder.path(), std::make_shared<MachineLocks>(machines[rank]));
      ThreadRanks ranks(table, rank);
      detail::try_locks_together(ranks, "a trial", *homes[rank]);
    });
  }
  for (std::jthread& thread : threads) thread.join();
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  return homes;
}

TEST(LockTrial, LetsRanksShareWritesWhereLocksHold) {
  const TemporaryFolder folder;
  for (const auto& home : homes_after_a_trial(folder, {0, 0, 0}))
    EXPECT_NO_THROW(home->put("t/0", {}));
}

TEST(LockTrial, LeavesOneWriterWhereAnyRankGetsPast) {
  const TemporaryFolder folder;
  const auto homes = homes_after_a_trial(folder, {0, 0, 1});
  homes[0]->put("t/0", {});
  for (const std::size_t rank : {1, 2}) {
    EXPECT_THAT(thrown<StoreError>([&] { homes[rank]->put("t/0", {}); }),
                mentions("locks do not work", "tuneUseGlobalFileLocks"));
    EXPECT_TRUE(homes[rank]->has("t/0"));
  }
  EXPECT_NO_THROW(homes[2]->put("other/0", {}));
}

}  // namespace
}  // namespace larder::test
