// Writing checkpoints of a name that has many.

#include <numeric>
#include <random>

#include "array/array_fixture.hpp"

namespace larder::test {
namespace {

using Steps = std::vector<std::int64_t>;

struct CountingDisk final : UnflushedDisk {
  explicit CountingDisk(bool exact) : has_exact_times(exact) {}

  std::optional<detail::File> open(const Path& path) override {
    ++openings;
    return UnflushedDisk::open(path);
  }
  bool set_time(const Path& path, std::filesystem::file_time_type time) override {
    return has_exact_times && UnflushedDisk::set_time(path, time);
  }

  bool has_exact_times;
  std::atomic<std::size_t> openings{0};
};

// The parameter is whether the disk keeps exact times.
class LongHistory : public testing::TestWithParam<bool> {
 protected:
  static void save(const Store& to, std::int64_t step, std::size_t keep) {
    detail::Ranks alone;
    detail::write_checkpoint(alone, *to.tiers(), "run", step, {}, keep);
  }

  Steps save_up_to(std::int64_t last, std::size_t keep) {
    while (newest < last) save(store, ++newest, keep);
    Steps all(static_cast<std::size_t>(last));
    std::iota(all.begin(), all.end(), 1);
    return all;
  }

  Steps steps() const {
    Steps found;
    for (const auto& each : detail::Checkpoint::list(*store.tiers(), "run"))
      found.push_back(each.manifest().step);
    return found;
  }

  TemporaryFolder folder;
  std::shared_ptr<CountingDisk> disk = std::make_shared<CountingDisk>(GetParam());
  Store store = store_at(folder.path(), 0, disk);
  /// By another path, so that it shares nothing with the first, as another process would not.
  Store other = store_at(folder.path() / ".", 0, disk);
  std::int64_t newest = 0;
};

TEST_P(LongHistory, IsNotReadForEachCheckpoint) {
  const auto openings_with = [&](std::size_t kept) {
    save_up_to(static_cast<std::int64_t>(kept) + 20, kept);
    disk->openings = 0;
    save(store, ++newest, kept);
    return disk->openings.load();
  };
  const std::size_t with_few = openings_with(10);
  EXPECT_EQ(openings_with(100), with_few);
  EXPECT_EQ(steps().size(), 100U);
  EXPECT_EQ(steps().front(), 22);
}

TEST_P(LongHistory, KeepsTheLatestWhoeverWritesThem) {
  Steps model;
  std::mt19937 random(3);
  for (int round = 0; round < 120; ++round) {
    const auto step = static_cast<std::int64_t>(random() % 30);
    const std::size_t keep = round == 80 ? 10 : 14;
    save(random() % 4 == 0 ? other : store, step, keep);
    std::erase(model, step);
    model.push_back(step);
    while (model.size() > keep) model.erase(model.begin());
    ASSERT_EQ(steps(), model);
  }
}

TEST_P(LongHistory, NoticesWhatWasRemovedOrLeftUnfinished) {
  Steps expected = save_up_to(12, 12);
  std::filesystem::remove_all(folder.path() / "run/step-5");
  folder.write("run/step-99/.larder-unfinished", "");
  save(store, 13, 12);
  std::erase(expected, 5);
  expected.push_back(13);
  EXPECT_EQ(steps(), expected);
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "run/step-99"));
}

INSTANTIATE_TEST_SUITE_P(Checkpoints, LongHistory, testing::Bool());

}  // namespace
}  // namespace larder::test
