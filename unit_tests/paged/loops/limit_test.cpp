// What gives way under the memory limits. test_programs.py has the resident size of a whole
// process.

#include "core/system/sanitizer.hpp"
#include "paged/loops/loop_fixture.hpp"
#include "paged/loops/mixing.hpp"

namespace larder::test {

class Limits : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_LEDGER(); }

  static std::size_t live(Where where) { return shelf("").usage(where).live; }
  static Settings limited() {
    trim();
    return {.limit_host = live(Where::host) + live(Where::pinned) + 48 * MiB,
            .limit_device = live(Where::device) + 16 * MiB};
  }

  static constexpr std::size_t elements = 64 * MiB / sizeof(Number);
  ScopedSettings limits{limited()};
};

TEST_F(Limits, ARamTierSpillsAtTheLimitAndGivesWay) {
  for (const char* const tiers : {"ram, spill", "ram:1GiB, spill"}) {
    const Store store = Store::open(tiers);
    const Numbers x = Numbers::create(store, "x", {elements});
    add_to(x, 3);
    EXPECT_GT(store.stats()[0].used, 24 * MiB);
    EXPECT_GE(store.stats()[1].used, 16 * MiB);
    EXPECT_GE(available(Where::host), 40 * MiB);
    const Kokkos::View<char*, HostSpace> ordinary("ordinary", 40 * MiB);
    EXPECT_LE(store.stats()[0].used, 8 * MiB);
    EXPECT_LE(available<HostSpace>(), 8 * MiB);
    EXPECT_EQ(sum_of(x), 3 * elements);
  }
}

TEST_F(Limits, ATierAboveAHomeGivesWayBySaving) {
  const TemporaryFolder folder;
  const Store store = Store::open("ram:1GiB, dir:" + folder.path().native());
  const std::vector<char> blob(MiB, 'x');
  for (int i = 0; i < 24; ++i) store.put("tag", std::to_string(i), blob);
  const Kokkos::View<char*, HostSpace> ordinary("ordinary", 40 * MiB);
  EXPECT_GE(store.stats().back().bytes_written, 16 * MiB);
  for (int i = 0; i < 24; ++i)
    EXPECT_EQ(store.get("tag", std::to_string(i)).value()[MiB - 1], std::byte{'x'});
}

TEST_F(Limits, ATierWithNothingBelowSaysThatItMetTheLimit) {
  const Store store = Store::open("ram:1GiB");
  store.put("tag", "kept", std::string("value"));
  EXPECT_THAT(thrown<StoreError>([&] { store.put("tag", "large", std::vector<char>(50 * MiB)); }),
              mentions("memory limit"));
  EXPECT_TRUE(store.get("tag", "kept"));
}

TEST_F(Limits, TheFramesOfADefaultCacheGiveWayAndComeBackFewer) {
  const Numbers x = Numbers::create(Store::temporary(), "x", {MiB}, {.page_bytes = 64 * KiB});
  const auto add_one = [&] {
    Kokkos::parallel_for(Kokkos::TeamPolicy<>(static_cast<int>(x.page_count()), 1),
                         AddByPager<Numbers>{x});
  };
  add_one();
  EXPECT_GT(available(Where::device), 15 * MiB);
  const Kokkos::View<char*, DeviceSpace> ordinary("ordinary", 15 * MiB);
  add_one();
  EXPECT_EQ(sum_of(x), 2 * MiB);
}

TEST_F(Limits, PinnedAndIdleMemoryCount) {
  {
    const Kokkos::View<char*, HostSpace> freed("freed", 20 * MiB);
  }
  const Kokkos::View<char*, PinnedSpace> pinned("pinned", 30 * MiB);
  EXPECT_THAT(thrown<OutOfMemory>([] { Kokkos::View<char*, HostSpace>("more", 30 * MiB); }),
              mentions("pinned", "LARDER_LIMIT_HOST"));
  const Kokkos::View<char*, PinnedSpace> more("more", 17 * MiB);
  const std::size_t reserved = pool_stats(Where::host).reserved +
                               (detail::has_device ? pool_stats(Where::pinned).reserved : 0);
  EXPECT_LE(reserved, settings().limit_host + (detail::has_device ? 0 : settings().limit_device));
}

TEST_F(Limits, AUsersCacheGivesWayAfterLardersOwn) {
  std::vector<Kokkos::View<char*, DeviceSpace>> cached;
  while (cached.size() < 8) cached.emplace_back("cached", MiB);
  const Numbers x("x", 4 * MiB / sizeof(Number));
  {
    const Reclaimable reclaimable(
        "cached", Where::device, [&] { return cached.size() * MiB; },
        [&](std::size_t /*wanted*/) { cached.pop_back(); });
    EXPECT_GT(available(Where::device), 15 * MiB);
    const Kokkos::View<char*, DeviceSpace> first("first", 7 * MiB);
    EXPECT_EQ(cached.size(), 8U);
    const Kokkos::View<char*, DeviceSpace> second("second", 3 * MiB);
    EXPECT_EQ(cached.size(), 5U);
  }
  EXPECT_THROW((Kokkos::View<char*, DeviceSpace>("third", 12 * MiB)), OutOfMemory);
  EXPECT_EQ(cached.size(), 5U);
}

TEST(TemporaryStores, ShareTiersButNotNames) {
  const ScopedSettings tiers({.store = "ram:3MiB, spill"});
  const Store first = Store::temporary();
  const std::vector<char> blob(2 * MiB, 'a');
  first.put("tag", "name", blob);
  {
    const Store second = Store::temporary();
    EXPECT_FALSE(second.get("tag", "name"));
    second.put("tag", "name", blob);
    EXPECT_EQ(first.stats()[1].used, 2 * MiB);
  }
  EXPECT_EQ(first.stats()[0].used + first.stats()[1].used, 2 * MiB);
}

TEST(DerivedLimits, RefuseNoViewThatTheSystemGrants) {
  const std::size_t bytes = available(Where::host) + 64 * MiB;
  const Numbers x("x", 1000);
  add_to(x, 1);
  if (detail::asan_is_present()) GTEST_SKIP() << "its shadow would fill the memory";
  EXPECT_NO_THROW((Kokkos::View<char*, HostSpace>(
      Kokkos::view_alloc(Kokkos::WithoutInitializing, "untouched"), bytes)));
  trim();
  EXPECT_EQ(sum_of(x), 1000U);
}

}  // namespace larder::test
