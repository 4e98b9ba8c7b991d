// What a forked child and its parent see of each other.

#include <thread>

#include <larder/ledger/track.hpp>

#include "array/array_fixture.hpp"
#include "core/system/sanitizer.hpp"
#include "ledger/run.hpp"
#include "pool/pool.hpp"
#include "support/child_process.hpp"

namespace larder::test {
namespace {

constexpr std::size_t page_values = 1024;
constexpr std::size_t all_values = 8 * page_values;

struct HostMemory final : detail::Upstream {
  Traits traits() const override { return {.capacity = GiB}; }
  std::byte* allocate(std::size_t bytes) override { return new std::byte[bytes]; }
  void deallocate(std::byte* address, std::size_t /*bytes*/) noexcept override { delete[] address; }
  std::unique_ptr<detail::Marker> mark() override { return nullptr; }
  bool suspended() const override { return false; }
};

Store spilling_store(const TemporaryFolder& folder) {
  const CapturedMessages warning_of_tmpfs;
  return Store::open("ram:4KiB, spill:" + folder.path().string());
}

std::shared_ptr<Array> filled(const Store& store, const std::string& name, std::uint32_t value) {
  auto array = Array::create(store.tiers(), name, spec_of({all_values}, {page_values}));
  set_to(*array, array->grid().whole(), value);
  return array;
}

std::size_t spilled_bytes(const TemporaryFolder& folder) {
  std::size_t bytes = 0;
  for (const auto& open : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code ignored;
    if (read_symlink(open, ignored).parent_path() == canonical(folder.path()))
      bytes += file_size(open);
  }
  return bytes;
}

TEST(Forks, ChildrenSpillToFilesOfTheirOwn) {
  const TemporaryFolder folder;
  const Store store = spilling_store(folder);
  const Baton first_wrote;
  const Baton second_wrote;
  ChildProcess first([&] {
    const auto array = filled(store, "a", 1);
    first_wrote.pass();
    second_wrote.take();
    EXPECT_EQ(values_of(*array), Values(all_values, 1));
  });
  first.run();
  first_wrote.take();
  ChildProcess second([&] { EXPECT_EQ(values_of(*filled(store, "a", 2)), Values(all_values, 2)); });
  EXPECT_EQ(second.status(), 0);
  const auto own = filled(store, "a", 3);
  second_wrote.pass();
  EXPECT_EQ(first.status(), 0);
  EXPECT_EQ(values_of(*own), Values(all_values, 3));
}

TEST(Forks, AChildLeavesItsParentsSpilledPagesAlone) {
  const TemporaryFolder folder;
  std::optional<Store> store = spilling_store(folder);
  std::shared_ptr<Array> array = filled(*store, "a", 7);
  ChildProcess child([&] {
    set_to(*array, {{all_values - 1}, {all_values}}, 8);
    EXPECT_EQ(values_of(*array).back(), 8U);
    array.reset();
    store.reset();
  });
  EXPECT_EQ(child.status(), 0);
  EXPECT_EQ(values_of(*array), Values(all_values, 7));
}

TEST(Forks, DescendantsKeepWhatTheyInheritedWhateverTheParentDoes) {
  const TemporaryFolder folder;
  std::optional<Store> store = spilling_store(folder);
  std::shared_ptr<Array> array = filled(*store, "a", 7);
  ChildProcess child([&] {
    ChildProcess grandchild([&] { EXPECT_EQ(values_of(*array), Values(all_values, 7)); });
    EXPECT_EQ(values_of(*array), Values(all_values, 7));
    set_to(*array, array->grid().whole(), 5);
    EXPECT_EQ(grandchild.status(), 0);
  });
  set_to(*array, {{all_values - 1}, {all_values}}, 8);
  set_to(*array, array->grid().whole(), 9);
  filled(*store, "b", 10);
  array.reset();
  store.reset();
  EXPECT_EQ(child.status(), 0);
}

TEST(Forks, SpilledPagesAreReusedOnceTheChildHasEnded) {
  const TemporaryFolder folder;
  const auto array = filled(spilling_store(folder), "a", 0);
  for (std::uint32_t round = 1; round <= 20; ++round) {
    ChildProcess child([&] { EXPECT_EQ(values_of(*array), Values(all_values, round - 1)); });
    set_to(*array, array->grid().whole(), round);
    ASSERT_EQ(child.status(), 0);
  }
  EXPECT_GT(spilled_bytes(folder), 0U);
  EXPECT_LE(spilled_bytes(folder), 3 * all_values * sizeof(std::uint32_t));
}

TEST(Forks, AChildsWritesOutlastThoseThatItsParentHadNotSynced) {
  const TemporaryFolder folder;
  std::shared_ptr<Array> array = filled(store_at(folder.path(), MiB), "a", 1);
  Values expected(all_values, 1);
  for (const std::size_t at : {0, 1}) {
    ChildProcess child([&] {
      set_to(*array, {{at}, {at + 1}}, 2);
      array->sync();
      EXPECT_EQ(values_of(*array)[5], 1U);
    });
    EXPECT_EQ(child.status(), 0);
    expected[at] = 2;
  }
  array.reset();
  EXPECT_EQ(values_of(*Array::open(store_at(folder.path()).tiers(), "a")), expected);
}

TEST(Forks, AChildThatClosesDoesNotUndoItsParentsLaterWrites) {
  const TemporaryFolder folder;
  std::shared_ptr<Array> array = filled(store_at(folder.path(), MiB), "a", 1);
  ChildProcess child([&] { array.reset(); });
  set_to(*array, array->grid().whole(), 2);
  array->sync();
  EXPECT_EQ(child.status(), 0);
  EXPECT_EQ(values_of(*Array::open(store_at(folder.path()).tiers(), "a")), Values(all_values, 2));
}

TEST(Forks, AChildGetsThreadsOfItsOwn) {
  SKIP_UNDER_TSAN();
  const TemporaryFolder folder;
  std::optional<Store> store = store_at(folder.path());
  const auto overflow = [&](const std::string& tag) {
    const std::string mebibyte(MiB, tag[0]);
    for (int blob = 0; blob < 128; ++blob) store->put(tag, std::to_string(blob), mebibyte);
    store->prefetch(tag, "0");
  };
  overflow("parent");
  ChildProcess child([&] {
    overflow("child");
    store->settle();
    store.reset();
  });
  EXPECT_EQ(child.status(), 0);
  EXPECT_EQ(store->list("child").size(), 128U);
  EXPECT_EQ(store->list("parent").size(), 128U);
}

TEST(Forks, AChildOnlyReadsWhatItsParentCouldNotSave) {
  struct FullAtFirst : UnflushedDisk {
    void write(const Path& path, detail::Home::Parts parts) override {
      if (is_full) throw StoreError("No space left on device");
      UnflushedDisk::write(path, parts);
    }
    std::atomic<bool> is_full{false};
  };
  const TemporaryFolder folder;
  const auto disk = std::make_shared<FullAtFirst>();
  std::shared_ptr<Array> array = filled(store_at(folder.path(), MiB, disk), "a", 1);
  disk->is_full = true;
  ChildProcess child([&] {
    disk->is_full = false;
    EXPECT_THAT(thrown<StoreError>([&] { set_to(*array, {{0}, {1}}, 3); }),
                mentions("forked child", "'a'", "No space left"));
    EXPECT_EQ(values_of(*array), Values(all_values, 1));
    array.reset();
  });
  disk->is_full = false;
  set_to(*array, array->grid().whole(), 2);
  array->sync();
  EXPECT_EQ(child.status(), 0);
  EXPECT_EQ(values_of(*Array::open(store_at(folder.path()).tiers(), "a")), Values(all_values, 2));
}

TEST(Forks, AnArrayOverAFileStaysTheParentsUntilTheHomeHasIt) {
  const TemporaryFolder folder;
  const Values source(4, 1);
  std::shared_ptr<Array> array = Array::create(
      store_at(folder.path()).tiers(), "a", spec_of({4}, {2}),
      detail::make_memory_reader(span_on({{0}, {4}}, source), element_type_of<std::uint32_t>()));
  ChildProcess child([&] {
    EXPECT_EQ(values_of(*array), source);
    EXPECT_THAT(thrown<StoreError>([&] { set_to(*array, {{0}, {1}}, 3); }),
                mentions("forked child", "materialize"));
    array.reset();
  });
  EXPECT_EQ(child.status(), 0);
  EXPECT_TRUE(std::filesystem::exists(folder.path() / "a/.larder-unfinished"));
}

TEST(Forks, AChildIsASecondWriterWhereLocksDoNotWork) {
  struct WithoutLocks : UnflushedDisk {
    std::shared_ptr<void> lock(const Path& /*file*/, std::size_t /*byte*/) override {
      return nullptr;
    }
  };
  const TemporaryFolder folder;
  std::shared_ptr<detail::Home> home =
      detail::make_dir_home(folder.path(), std::make_shared<WithoutLocks>());
  home->put("t/0", {});
  ChildProcess child([&] {
    EXPECT_THAT(thrown<StoreError>([&] { home->put("t/1", {}); }), mentions("locks do not work"));
    home.reset();
  });
  EXPECT_EQ(child.status(), 0);
  EXPECT_TRUE(std::filesystem::exists(folder.path() / "t/.larder/writer"));
}

TEST(Forks, AChildFindsNoLockTakenByOtherThreads) {
  SKIP_UNDER_TSAN();
  if (detail::asan_is_present()) GTEST_SKIP() << "AddressSanitizer's own locks do not bear it";
  const TemporaryFolder folder;
  const auto spilled = filled(spilling_store(folder), "a", 0);
  const auto saved = filled(store_at(folder.path() / "home", MiB), "a", 0);
  detail::Pool pool(std::make_unique<HostMemory>());
  const auto use_everything = [&](std::uint32_t value) {
    for (Array* const array : {spilled.get(), saved.get()}) {
      set_to(*array, {{all_values - page_values}, {all_values}}, value);
      const Values values = values_of(*array);
      EXPECT_EQ(values[all_values - page_values], values.back());
    }
    saved->sync();
  };
  const auto allocate = [&] {
    const Tracked tracked = track("kept/bytes", &folder, 64, Where::host);
    pool.release(pool.allocate({.bytes = 256}, settings()), 0, settings());
  };
  std::atomic<bool> done{false};
  const std::jthread storer([&] {
    for (std::uint32_t value = 0; !done; ++value) use_everything(value);
  });
  const std::jthread allocator([&] {
    while (!done) allocate();
  });
  for (int fork = 0; fork < 30 && !HasFailure(); ++fork) {
    ChildProcess child([&] {
      use_everything(1);
      allocate();
      pool.trim();
      take_report();
    });
    EXPECT_EQ(child.status(), 0);
  }
  done = true;
}

TEST(Forks, AChildThatWasForkedInsideACallIsStoppedAtItsNext) {
  const TemporaryFolder folder;
  int status = 0;
  const MessageSink before = set_message_sink([&](std::string_view /*message*/) {
    if (::fork() == 0) {
      if (std::freopen((folder.path() / "said").c_str(), "w", stderr) == nullptr) ::_exit(1);
      (void)std::setvbuf(stderr, nullptr, _IONBF, 0);
      const rlimit no_core{};
      ::setrlimit(RLIMIT_CORE, &no_core);
    } else {
      ::wait(&status);
    }
  });
  const pid_t parent = ::getpid();
  detail::say("anything");
  set_message_sink(before);
  if (::getpid() != parent) ::_exit(0);
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
  EXPECT_THAT(contents(folder.path() / "said"), mentions("forked from inside"));
}

TEST(Forks, TheFinalReportIsTheParents) {
  SKIP_WITHOUT_LEDGER();
  const TemporaryFolder folder;
  const ScopedSettings reporting({.report = folder.path() / "run.txt"});
  const Tracked tracked = track("kept/bytes", &folder, 64, Where::host);
  ChildProcess child([&] {
    const CapturedMessages messages;
    detail::finish_run();
    detail::begin_exit();
    EXPECT_THAT(messages.lines, testing::IsEmpty());
    save_report(folder.path() / "child.txt");
  });
  EXPECT_EQ(child.status(), 0);
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "run.txt"));
  EXPECT_THAT(contents(folder.path() / "child.txt"), mentions("kept"));
}

TEST(Forks, AChildDoesNotFailForItsParentsLoss) {
  SKIP_UNDER_TSAN();
  if (detail::asan_is_present()) GTEST_SKIP() << "a child's leaks would decide its status";
  ChildProcess parent([] {
    const CapturedMessages messages;
    detail::say_and_fail_at_exit("writes were lost");
    EXPECT_EQ(ChildProcess([] { std::exit(0); }).status(), 0);
    EXPECT_NE(ChildProcess([] {
                detail::say_and_fail_at_exit("more were lost");
                std::exit(0);
              }).status(),
              0);
  });
  EXPECT_EQ(parent.status(), 0);
}

}  // namespace
}  // namespace larder::test
