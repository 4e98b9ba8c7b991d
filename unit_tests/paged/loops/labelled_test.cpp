// Paged Views that are made from a label and extents.

#include "paged/loops/loop_fixture.hpp"

namespace larder::test {

TEST(LabelledViews, AreZeroedOnTheirShelfAndNeedNoUniqueName) {
  SKIP_WITHOUT_LEDGER();
  {
    const Numbers first("labelled/x", 1000);
    const Numbers second(Kokkos::view_alloc(std::string("labelled/x")), 1000);
    add_to(first, 3);
    EXPECT_EQ(sum_of(first), 3000U);
    EXPECT_EQ(sum_of(second), 0U);
    EXPECT_EQ(first.label(), "labelled/x");
    EXPECT_GE(shelf("labelled").usage(Where::device).live, 16000U);
    EXPECT_EQ(first.stats().bytes_read + first.stats().bytes_written, 0U);
  }
  for (const Where where : all_places) EXPECT_EQ(shelf("labelled").usage(where).live, 0U);
  EXPECT_EQ(sum_of(Numbers("empty", 0)), 0U);
  EXPECT_THAT(thrown<UsageError>([] { Grid2("vast", SIZE_MAX / 2, 8); }), mentions("'vast'"));
}

TEST(LabelledViews, TakeNoMemoryBeforeTheirUseIfNotInitialized) {
  SKIP_WITHOUT_LEDGER();
  const Numbers x(Kokkos::view_alloc(Kokkos::WithoutInitializing, "lazy/x"), 1000);
  EXPECT_LT(shelf("lazy").usage(Where::device).live, 1000U);
  add_to(x, 3);
  EXPECT_EQ(sum_of(x), 3000U);
  EXPECT_GE(shelf("lazy").usage(Where::device).live, 8000U);
}

TEST(LabelledViews, PageWithinTheirBudgetAndLeaveNothingInTheStore) {
  SKIP_WITHOUT_LEDGER();
  shelf("tight").set_budget(Where::device, 256 * KiB);
  const Numbers keeps_the_store("tight/small", 1);
  const Store store(keeps_the_store.handle().array().array().tiers()->shared_from_this());
  {
    const std::array views{Numbers("tight/a", 20'000), Numbers("tight/b", 20'000),
                           Numbers("tight/c", 300'000)};
    for (Number turn = 1; turn <= 3; ++turn) {
      for (const Numbers& x : views) add_to(x, turn);
    }
    for (const Numbers& x : views) {
      EXPECT_EQ(sum_of(x), 6 * x.size());
      EXPECT_GT(x.stats().evictions, 0U);
    }
    EXPECT_GE(store.stats().front().used, 300'000 * sizeof(Number));
  }
  EXPECT_EQ(store.stats().front().used, 0U);
  EXPECT_LE(shelf("tight").usage(Where::device).peak, 256 * KiB);
}

TEST(LabelledViews, GiveWayToAnOrdinaryView) {
  SKIP_WITHOUT_LEDGER();
  shelf("yielding").set_budget(Where::device, MiB);
  const Numbers x("yielding/x", 100'000);
  add_to(x, 7);
  EXPECT_EQ(x.stats().evictions, 0U);
  const Kokkos::View<char*, DeviceSpace> ordinary("yielding/ordinary", 900 * KiB);
  EXPECT_GT(x.stats().evictions, 0U);
  add_to(x, 1);
  EXPECT_EQ(sum_of(x), 800'000U);
}

TEST(LabelledViews, PageUnderALimitOfTheirPool) {
  Settings limited = settings();
  trim();
  limited.limit_device = pool_stats(Where::device).reserved + 16 * MiB;
  const ScopedSettings scope(limited);
  const Numbers x("x", 5'000'000);
  add_to(x, 2);
  EXPECT_EQ(sum_of(x), 10'000'000U);
  EXPECT_GT(x.stats().evictions, 0U);
}

}  // namespace larder::test
