// Host threads and running kernels, ordered by generations.

#include <thread>

#include "paged/protocol/script.hpp"

namespace larder::test {

using testing::Each;
using testing::ElementsAre;

class Ordering : public Paged {
 protected:
  static void produce(HostPager& pager, const Numbers& view, Range range, Number value,
                      Generation made) {
    pager.fetch(view, range, overwrite);
    std::fill_n(pager.hold(view, range).data(), range.size(), value);
    pager.flush(view, range, made);
  }

  static std::vector<Number> consume(HostPager& pager, const Numbers& view, Range range,
                                     Generation wanted) {
    pager.fetch(view, range, read, wanted);
    const auto held = pager.hold(view, range);
    return {held.data(), held.data() + held.size()};
  }

  Store store = Store::open("ram:1MiB");
};

// Three slots that share words and a page go to and fro, and neither side ever unpins.
TEST_P(Ordering, AHostThreadAndAKernelTakeTurnsOnPartsOfAPage) {
  const auto y = Numbers::create(store, "y", {page_elements}, paging(1));
  const std::vector<Range> slots{{0, 3}, {3, 8}, {9, 10}};
  std::vector<Line> lines;
  for (Number round = 0; round < 3; ++round) {
    for (const Range slot : slots) {
      lines.insert(lines.end(), {{Line::update, slot, 2 * round + 1},
                                 {Line::add, slot, 1},
                                 {Line::flush, slot, 2 * round + 2}});
    }
  }
  std::jthread host([&] {
    HostPager pager(y.pins(1));
    for (Number round = 0; round < 3; ++round) {
      produce(pager, y, {0, 10}, 10 * round, 2 * round + 1);
      for (const Range slot : slots)
        EXPECT_THAT(consume(pager, y, slot, 2 * round + 2), Each(10 * round + 1));
    }
  });
  run(teams(1), {y, lines});
  host.join();
  std::vector<Number> expected(page_elements);
  std::fill_n(expected.begin(), 10, 21);
  expected[8] = 20;
  EXPECT_EQ(read_all(y), expected);
  EXPECT_TRUE(is_at_rest(y));
}

TEST_P(Ordering, AProducerFeedsMorePagesThanTheCacheHolds) {
  const auto y = Numbers::create(store, "y", {12 * page_elements}, paging(2));
  add_everywhere(teams(12), y, 1000);  // The last pages stay dirty in the cache.
  y.check();
  const std::jthread producer([&] {
    HostPager pager(y.pins(1));
    for (std::size_t page = 12; page-- > 0; pager.unpin(y, y.page_range(page)))
      produce(pager, y, y.page_range(page), 5, 1);
  });
  const Range page = y.page_range(0);
  run(teams(12), {.view = y,
                  .lines = {{Line::update, page, 1}, {Line::add, page, 2}},
                  .stride = page_elements});
  EXPECT_THAT(read_all(y), Each(7));
  EXPECT_GT(y.stats().evictions, 0U);
}

// Each HostPager's page is freed while the kernel runs, and they come to more than a pool lets
// wait.
TEST_P(Ordering, AProducerMayMakeAHostPagerForEachPage) {
  constexpr std::size_t pages = 32;
  const auto y =
      Numbers::create(Store::open("ram:64MiB"), "y", {pages * MiB / sizeof(Number)},
                      {.page_bytes = MiB, .cache_bytes = 2 * MiB, .transport = transport()});
  const std::jthread producer([&] {
    y.await({{0}, {1}}, 1);
    for (std::size_t page = 0; page < pages; ++page) {
      HostPager pager(y.pins(1));
      produce(pager, y, y.page_range(page), 5, 2);
    }
  });
  std::vector<Line> lines{{Line::update, {0, 1}}, {Line::flush, {0, 1}, 1}, {Line::unpin, {0, 1}}};
  for (std::size_t page = 0; page < pages; ++page)
    lines.insert(lines.end(),
                 {{Line::read, y.page_range(page), 2}, {Line::unpin, y.page_range(page)}});
  run(teams(1), {y, lines});
  EXPECT_THAT(read_all(y), Each(5));
}

TEST_P(Ordering, StaleFramesNeitherServeNorOverwriteNewerBytes) {
  const auto y = Numbers::create(store, "y", {4}, paging(2));
  run(teams(1), {y, {{Line::update, {0, 4}}, {Line::add, {0, 4}, 1}}});
  y.check();
  {
    HostPager pager(y.pins(1));
    produce(pager, y, {1, 3}, 50, 1);
  }
  EXPECT_THAT(read_all(y), ElementsAre(1, 50, 50, 1));
  run(teams(1), {y, {{Line::update, {0, 4}}, {Line::add, {0, 4}, 1}}});
  run(teams(1), {y, {{Line::update, {1, 2}, 1}, {Line::add, {1, 2}, 1}}});
  run(teams(1), {y, {{Line::update, {0, 2}}, {Line::add, {0, 2}, 1}}});
  EXPECT_THAT(read_all(y), ElementsAre(3, 53, 51, 2));
  EXPECT_TRUE(is_at_rest(y));
}

TEST_P(Ordering, APinnedStaleFrameKeepsItsBytes) {
  const auto y = Numbers::create(store, "y", {2}, paging(2));
  const std::jthread host([&] {
    HostPager pager(y.pins(1));
    consume(pager, y, {0, 1}, 1);
    produce(pager, y, {1, 2}, 40, 2);
  });
  run(teams(1), {.view = y,
                 .lines = {{Line::update, {0, 1}},
                           {Line::set, {0, 1}, 7},
                           {Line::flush, {0, 1}, 1},
                           {Line::update, {1, 2}, 2},
                           {Line::add_again, {}, 1},
                           {Line::add, {1, 2}, 1}},
                 .pins = 2});
  EXPECT_THAT(read_all(y), ElementsAre(8, 41));
}

TEST_P(Ordering, OneThatNeverComesIsNamed) {
  const ScopedSettings impatient({.paging_timeout = 5, .generation_timeout = 0.1});
  const auto y = Numbers::create(store, "y", {3 * page_elements}, paging(1));
  y.publish(y.box(), 2);
  run(teams(2), {y, {{Line::read, y.page_range(2), 7}}});
  const auto complaint = mentions("'y'", "page 2", "generation 7", "generation 2 was found");
  EXPECT_THAT(thrown<PagingError>([&] { y.check(); }), complaint);
  EXPECT_THAT(thrown<PagingError>([&] { HostPager(y.pins(1)).fetch(y, y.page_range(2), read, 7); }),
              complaint);
  EXPECT_TRUE(is_at_rest(y));
  add_everywhere(teams(3), y, 1);
  EXPECT_THAT(read_all(y), Each(1));
}

TEST_P(Ordering, CrossToAnotherStoreThroughTheHome) {
  const TemporaryFolder folder;
  const std::string tiers = "ram:1MiB, dir:" + folder.path().string();
  const auto mine = Numbers::create(Store::open(tiers), "y", {4}, paging(2));
  const auto theirs = Numbers::open(Store::open(tiers), "y", paging(2));
  add_everywhere(teams(1), theirs, 0);
  theirs.sync();
  run(teams(1), {mine, {{Line::update, {1, 3}}, {Line::add, {1, 3}, 6}, {Line::flush, {1, 3}, 4}}});
  theirs.await({{1}, {3}}, 4);
  add_everywhere(teams(1), theirs, 1);
  EXPECT_THAT(read_all(theirs), ElementsAre(1, 7, 7, 1));
  EXPECT_EQ(theirs.generation(theirs.box()), 0U);
}

TEST_P(Ordering, WhatTheStoreRefusesOfATeamsOwnFrameIsKept) {
  const FaultyStore faulty;
  const auto y = Numbers::create(faulty.store, "y", {2}, paging(1));
  y.publish(y.box(), 1);
  faulty.disk->failing_writes = 1;
  run(teams(1), {y, {{Line::update, {0, 1}, 1}, {Line::add, {0, 1}, 3}}});
  EXPECT_THROW(y.check(), PagingError);
  EXPECT_THAT(read_all(y), ElementsAre(3, 0));
  faulty.disk->failing_writes = 0;
  y.sync();
  EXPECT_THAT(stored(faulty.store, y), ElementsAre(3, 0));
}

INSTANTIATE_TEST_SUITE_P(, Ordering, every_path());

}  // namespace larder::test
