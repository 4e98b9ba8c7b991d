#include <random>

#include "paged/protocol/script.hpp"

namespace larder::test {

TEST(Divisor, AgreesWithDivision) {
  std::mt19937_64 random(1);
  std::vector<std::uint64_t> numbers{
      1, 2, 3, 37, UINT32_MAX, std::uint64_t{1} << 32, std::uint64_t{1} << 63, UINT64_MAX};
  while (numbers.size() < 200) numbers.push_back((random() >> numbers.size() % 64) | 1);
  for (const std::uint64_t by : numbers) {
    for (const std::uint64_t near : numbers) {
      for (const std::uint64_t number : {near, near / by * by, near / by * by - 1})
        ASSERT_EQ(number / detail::Divisor(by), number / by) << number << " / " << by;
    }
  }
}
namespace {

using testing::Each;

class Verbs : public Paged {
 protected:
  Numbers make(std::size_t pages, std::size_t frames, Number fill = 0) {
    return Numbers::create(store, "y", {pages * page_elements}, paging(frames), fill);
  }

  static std::vector<Number> page_with(Number rest, Range range, Number value) {
    std::vector<Number> page(page_elements, rest);
    std::fill(page.data() + range.begin, page.data() + range.end, value);
    return page;
  }

  Store store = Store::open("ram:2KiB, spill");
};
INSTANTIATE_TEST_SUITE_P(Paged, Verbs, every_path());

TEST_P(Verbs, WritesSurviveEvictionThroughBothTiers) {
  const auto y = make(40, 2, 100);
  add_everywhere(teams(40), y, 1);
  add_everywhere(teams(40), y, 10);
  EXPECT_THAT(read_all(y), Each(111));
  y.sync();
  EXPECT_THAT(stored(store, y), Each(111));
  EXPECT_GE(y.stats().evictions, 76U);
  EXPECT_EQ(y.stats().hits + y.stats().misses, 80U);
  EXPECT_GT(store.stats()[0].blobs * store.stats()[1].blobs, 0U);
  EXPECT_TRUE(is_at_rest(y));
}

TEST_P(Verbs, AnArrayThatFitsIsLoadedOnceAndPinnedAtOnce) {
  const auto y = make(16, 16);
  const Script pin_all{.view = y, .lines = {{Line::read, {0, y.size()}}}, .pins = 16};
  run(teams(3), pin_all);
  EXPECT_THAT(y.stats(), testing::FieldsAre(32, 16, 0, 16 * page_bytes, 0, testing::_));
}

TEST_P(Verbs, AFlushSendsItsRangeAloneAndOnce) {
  const auto y = make(1, 1);
  for (const Line::Verb flush : {Line::flush, Line::begin_flush}) {
    const std::size_t before = y.stats().bytes_written;
    run(teams(1), {y, {{Line::update, first_page}, {Line::add, {3, 9}, 1}, {flush, first_page}}});
    EXPECT_EQ(y.stats().bytes_written - before, 6 * sizeof(Number));
  }
  EXPECT_EQ(stored(store, y), page_with(0, {3, 9}, 2));
  y.sync();
  EXPECT_EQ(y.stats().bytes_written, 12 * sizeof(Number));
}

TEST_P(Verbs, AWriteAfterAFlushIsKept) {
  const auto y = make(1, 1);
  run(teams(1), {y,
                 {{Line::update, first_page},
                  {Line::add, {3, 9}, 1},
                  {Line::flush, first_page},
                  {Line::add_again, {}, 10}}});
  y.sync();
  EXPECT_EQ(stored(store, y), page_with(0, {3, 9}, 11));
}

TEST_P(Verbs, ScatteredWritesToOnePageNeverSpread) {
  const auto y = make(1, 2);
  run(teams(12),
      {.view = y, .lines = {{Line::update, {0, 1}}, {Line::add, {0, 1}, 5}}, .stride = 3});
  y.sync();
  EXPECT_EQ(y.stats().bytes_written, 12 * sizeof(Number));
  const auto values = stored(store, y);
  for (std::size_t i = 0; i < 36; ++i) EXPECT_EQ(values[i], i % 3 == 0 ? 5U : 0U);
}

TEST_P(Verbs, TeamsShareAPageWithAtomicsAndFlushes) {
  const auto y = make(1, 4);
  run(teams(60),
      {y, {{Line::update, first_page}, {Line::add, first_page, 1}, {Line::flush, first_page}}});
  y.sync();
  EXPECT_THAT(stored(store, y), Each(60));
}

TEST_P(Verbs, OverwriteSkipsTheLoadOfAWholePageAlone) {
  const auto y = make(2, 2, 7);
  run(teams(1), {y, {{Line::overwrite, {0, page_elements + 1}}, {Line::set, first_page, 1}}, 2});
  EXPECT_EQ(y.stats().bytes_read, page_bytes);
  const auto values = read_all(y);
  EXPECT_EQ(std::ranges::count(values, 1), std::ssize(values) / 2);
  EXPECT_EQ(std::ranges::count(values, 7), std::ssize(values) / 2);
}

TEST_P(Verbs, WhatIsNotHeldOfAnOverwriteKeepsItsValues) {
  const auto y = make(1, 1, 7);
  run(teams(1), {y, {{Line::overwrite, first_page}}});
  y.sync();
  EXPECT_THAT(store.list("y"), testing::IsEmpty());
  run(teams(1), {y, {{Line::overwrite, first_page}, {Line::set, {2, 5}, 1}}});
  EXPECT_EQ(read_all(y), page_with(7, {2, 5}, 1));
  add_everywhere(teams(1), y, 1);
  EXPECT_EQ(read_all(y), page_with(8, {2, 5}, 2));
  EXPECT_TRUE(is_at_rest(y));
}

TEST_P(Verbs, ReadingAPageFetchedForOverwriteLoadsIt) {
  const auto y = make(1, 1, 7);
  run(teams(1),
      {y, {{Line::overwrite, first_page}, {Line::update, first_page}, {Line::add, first_page, 1}}});
  EXPECT_THAT(read_all(y), Each(8));
  HostPager pager(y.pins(1));
  pager.fetch(y, first_page, overwrite);
  pager.hold(y, {0, 1})(0) = 1;
  pager.fetch(y, first_page, read);
  EXPECT_EQ(pager.hold(y, {0, 2})(0) + pager.hold(y, {0, 2})(1), 9U);
}

TEST_P(Verbs, AnOverwriteHeldInManyPiecesIsStoredWholeOrRefused) {
  const auto y = make(1, 1, 7);
  Script script{y, {{Line::overwrite, first_page}}};
  for (std::size_t i = 0; i < page_elements; i += 2)
    script.lines.push_back({Line::set, {i, i + 1}, 1});
  script.lines.push_back({Line::flush, first_page});
  run(teams(1), script);
  EXPECT_THAT(thrown<PagingError>([&] { y.sync(); }), mentions("only parts were held"));
  EXPECT_THAT(read_all(y), Each(7));
  for (std::size_t i = 1; i < page_elements; i += 2)
    script.lines.push_back({Line::set, {i, i + 1}, 1});
  run(teams(1), script);
  EXPECT_THAT(read_all(y), Each(1));
}

TEST_P(Verbs, AViewHeldForReadingCanBeWrittenAfterAnUpdateFetch) {
  const auto y = make(1, 1);
  run(teams(1), {y,
                 {{Line::read, {3, 9}},
                  {Line::add, {3, 9}, 0},
                  {Line::update, {3, 9}},
                  {Line::add_again, {}, 4}}});
  EXPECT_EQ(read_all(y), page_with(0, {3, 9}, 4));
}

TEST_P(Verbs, APinEndsWithItsLastByteHoweverItIsCutUp) {
  const auto y = make(2, 1);
  Script script{y, {}};
  for (std::size_t i = 0; i < 30; i += 6) script.lines.push_back({Line::update, {i, i + 5}});
  for (std::size_t i = 0; i < 5; ++i) script.lines.push_back({Line::unpin, {i, i + 1}});
  script.lines.push_back({Line::add, {24, 29}, 1});
  run(teams(1), script);
  script.lines = {{Line::read, {0, 20}}};
  for (std::size_t i = 0; i < 20; ++i)
    script.lines.push_back({Line::unpin, {i * 3 % 20, i * 3 % 20 + 1}});
  script.lines.push_back({Line::read, y.page_range(1)});
  run(teams(1), script);
  EXPECT_EQ(std::ranges::count(read_all(y), 1), 5);
}

TEST_P(Verbs, APageStaysPinnedWhileAnyOfItIsFetched) {
  const auto y = make(2, 1);
  run(teams(1), {y,
                 {{Line::begin_fetch, {0, 50}},
                  {Line::update, {0, 10}},
                  {Line::update, {10, 20}},
                  {Line::unpin, {0, 10}},
                  {Line::add, {10, 20}, 1},
                  {Line::unpin, {10, 20}},
                  {Line::read, {40, 50}},
                  {Line::read, {5, 5}}}});
  EXPECT_EQ(std::ranges::count(read_all(y), 1), 10);
}

TEST_P(Verbs, AScanLeavesHotPagesInTheCache) {
  const auto y = make(200, 16);
  const auto read_pages = [&](std::size_t first, std::size_t pages) {
    run(teams(pages),
        {.view = y, .lines = {{Line::read, y.page_range(first)}}, .stride = page_elements});
    return y.stats().misses;
  };
  read_pages(0, 4);
  read_pages(0, 4);
  const std::size_t misses = read_pages(4, 196);
  EXPECT_EQ(read_pages(0, 4), misses);
  for (int pass = 0; pass < 6; ++pass) read_pages(100, 10);
  EXPECT_EQ(read_pages(100, 10), read_pages(100, 10));  // A new working set does move in.
}

TEST_P(Verbs, TheHostAndKernelsSeeEachOthersWrites) {
  const auto y = make(3, 3);
  add_everywhere(teams(3), y, 1);
  const std::vector<Number> patch(50, 10);
  y.write({20, 70}, patch.data());
  add_everywhere(teams(3), y, 1);
  {
    HostPager pager(y.pins(3));
    pager.fetch(y, {30, 80}, update);
    const auto held = pager.hold(y, {30, 80});
    EXPECT_THAT(std::vector(held.data(), held.data() + held.size()),
                testing::ElementsAreArray(std::vector<Number>(7, 11)));
    pager.hold(y, {75, 76})(0) = 1000;
  }
  add_everywhere(teams(3), y, 1);
  std::vector<Number> expected(y.size(), 3);
  std::fill(&expected[20], &expected[70], 12);
  expected[75] = 1001;
  EXPECT_EQ(read_all(y), expected);
}

TEST_P(Verbs, TheLastReleaseStoresWhatIsDirty) {
  add_everywhere(teams(1), make(1, 1), 4);
  const auto blob = store.get("y", "0");
  EXPECT_TRUE(blob && (*blob)[0] == std::byte{4});
}

}  // namespace
}  // namespace larder::test
