// Checkpoints that are written while the program goes on.

#include <sys/stat.h>

#include "paged/paged_fixture.hpp"
#include "store/home/file_system.hpp"

namespace larder::test {

using testing::Each;

/// Its writes wait while it is held.
struct HeldDisk : detail::FileSystem {
  void write(const Path& path, detail::Home::Parts parts) override {
    while (is_held) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    FileSystem::write(path, parts);
  }
  void sync(const Path& /*path*/) override {}

  std::atomic<bool> is_held{false};
};

class InTheBackground : public testing::Test {
 protected:
  static constexpr std::size_t size = 6 * page_elements;

  ~InTheBackground() override { disk->is_held = false; }

  static Numbers numbers_in(const Store& store, const std::string& name) {
    return Numbers::create(store, name, {size},
                           {.page_bytes = page_bytes, .cache_bytes = 2 * page_bytes});
  }
  static void fill(const Numbers& view, Number value) {
    view.write({0, size}, std::vector(size, value).data());
  }

  std::vector<Number> saved(const std::string& field, std::optional<std::int64_t> step = {}) const {
    const Numbers back = numbers_in(Store::temporary(), "back");
    EXPECT_TRUE(restore(home, "run", {{field, back}}, step).has_value());
    return read_all(back);
  }

  ino_t file_of(const std::string& key) const {
    struct stat status{};
    EXPECT_EQ(::stat((folder.path() / key).c_str(), &status), 0) << key;
    return status.st_ino;
  }

  TemporaryFolder folder;
  std::shared_ptr<HeldDisk> disk = std::make_shared<HeldDisk>();
  Store home{std::make_shared<detail::Tiers>(std::vector{detail::make_ram_tier(MiB)},
                                             detail::make_dir_home(folder.path(), disk))};
};

TEST_F(InTheBackground, EveryKindOfFieldKeepsItsValuesOfTheCall) {
  const Numbers at_home = numbers_in(home, "at home");
  const Numbers in_full_store =
      numbers_in(Store::open("ram:" + std::to_string(size * sizeof(Number))), "full");
  Numbers labelled("labelled", size);
  const Kokkos::View<Number*> ordinary("ordinary", size);
  double time = 0.5;
  const auto set_all = [&](Number value) {
    for (const Numbers& each : {at_home, in_full_store, labelled}) fill(each, value);
    Kokkos::deep_copy(ordinary, value);
  };
  set_all(1);
  disk->is_held = true;
  const PendingCheckpoint pending = checkpoint_async(home, "run", 4,
                                                     {{"a", at_home},
                                                      {"again", at_home},
                                                      {"b", in_full_store},
                                                      {"c", labelled},
                                                      {"d", ordinary},
                                                      {"time", time}});
  set_all(2);
  time = 9;
  labelled = {};
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "run/step-4/zarr.json"));
  disk->is_held = false;
  pending.wait();
  for (const char* const field : {"a", "again", "b", "c", "d"})
    EXPECT_THAT(saved(field), Each(1)) << field;
  EXPECT_EQ(restore(home, "run", {{"time", time}}), 4);
  EXPECT_EQ(time, 0.5);
  EXPECT_THAT(read_all(at_home), Each(2));
}

TEST_F(InTheBackground, ASecondWaitsForTheFirstAndLinksWhatIsUnchanged) {
  const Numbers at_home = numbers_in(home, "at home");
  const Numbers elsewhere = numbers_in(Store::temporary(), "elsewhere");
  for (const Numbers& each : {at_home, elsewhere}) fill(each, 1);
  disk->is_held = true;
  checkpoint_async(home, "run", 1, {{"a", at_home}, {"b", elsewhere}});
  const Number changed = 5;
  for (const Numbers& each : {at_home, elsewhere})
    each.write({page_elements, page_elements + 1}, &changed);
  const std::jthread releasing([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    disk->is_held = false;
  });
  const PendingCheckpoint second =
      checkpoint_async(home, "run", 2, {{"a", at_home}, {"b", elsewhere}});
  EXPECT_TRUE(std::filesystem::exists(folder.path() / "run/step-1/zarr.json"));
  EXPECT_THAT(checkpoint_steps(home, "run"), testing::ElementsAre(1, 2));
  for (const std::string field : {"a", "b"}) {
    EXPECT_EQ(file_of("run/step-1/" + field + "/0"), file_of("run/step-2/" + field + "/0"));
    EXPECT_NE(file_of("run/step-1/" + field + "/1"), file_of("run/step-2/" + field + "/1"));
    EXPECT_THAT(saved(field, 1), Each(1));
    EXPECT_EQ(saved(field, 2), read_all(at_home));
  }
}

TEST_F(InTheBackground, AFullDiskKeepsTheEarlierOneAndLosesNoWrite) {
  const Numbers u = numbers_in(home, "u");
  fill(u, 1);
  checkpoint(home, "run", 1, {{"u", u}}, {.keep = 1});
  fill(u, 2);
  {
    const FullDisk full(page_bytes);
    const PendingCheckpoint pending = checkpoint_async(home, "run", 2, {{"u", u}}, {.keep = 1});
    EXPECT_THAT(thrown<StoreError>([&] { pending.wait(); }), mentions("File too large"));
    EXPECT_THROW(pending.wait(), StoreError);
  }
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "run/step-2"));
  EXPECT_THAT(saved("u"), Each(1));
  checkpoint_async(home, "run", 2, {{"u", u}}).wait();
  EXPECT_THAT(saved("u"), Each(2));
}

TEST_F(InTheBackground, BadArgumentsAreRefusedByTheCall) {
  const Numbers u = numbers_in(home, "u");
  EXPECT_THROW(checkpoint_async(Store::temporary(), "run", 1, {{"u", u}}), UsageError);
  EXPECT_THROW(checkpoint_async(home, "run", 1, {{"u", u}, {"u", u}}), UsageError);
  EXPECT_THROW(checkpoint_async(home, "run", 1, {{"u", u}}, {.keep = 0}), UsageError);
  EXPECT_THROW(checkpoint_async(home, "u", 1, {{"u", u}}), UsageError);
  PendingCheckpoint().wait();
  u.sync();
}

TEST_F(InTheBackground, WithoutRoomForACopyTheCallWritesItAll) {
  SKIP_WITHOUT_LEDGER();
  const Kokkos::View<Number*, Kokkos::HostSpace> ordinary("ordinary", size);
  Kokkos::deep_copy(ordinary, 3);
  const ScopedSettings tight({.budgets = {{"larder", size * sizeof(Number) - 1, Where::host}}});
  const std::size_t allocations = shelf("larder").usage(Where::host).count;
  const PendingCheckpoint pending = checkpoint_async(home, "run", 1, {{"v", ordinary}});
  EXPECT_TRUE(std::filesystem::exists(folder.path() / "run/step-1/zarr.json"));
  EXPECT_EQ(shelf("larder").usage(Where::host).count, allocations);
  pending.wait();
}

}  // namespace larder::test
