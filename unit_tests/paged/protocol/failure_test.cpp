#include "paged/protocol/script.hpp"

namespace larder::test {
namespace {

using testing::Each;

class Failures : public Paged {
 protected:
  Numbers make(std::size_t frames) {
    return Numbers::create(faulty.store, "field", {4 * page_elements}, paging(frames));
  }

  // The failure is thrown once, nothing is left behind, and the next kernel is right.
  static std::string failure_of(const Numbers& view) {
    std::string message = thrown<PagingError>([&] { view.check(); });
    EXPECT_TRUE(is_at_rest(view));
    return message;
  }

  static void expect_working(const Numbers& view) {
    std::vector<Number> expected = read_all(view);
    for (Number& value : expected) value += 1000;
    add_everywhere(teams(4), view, 1000);
    view.sync();
    EXPECT_EQ(read_all(view), expected);
  }

  FaultyStore faulty;
};
INSTANTIATE_TEST_SUITE_P(Paged, Failures, every_path());

TEST_P(Failures, MisuseIsNamedAndPasses) {
  const auto y = make(2);
  const auto other = Numbers::create(faulty.store, "other", {1}, paging(1));
  const std::vector<std::pair<Script, const char*>> cases{
      {{y, {{Line::read, first_page}}, 3}, "3 pins, but the cache has only 2 frames"},
      {{y, {{Line::read, first_page}}, unlimited}, "the cache has only 2 frames"},
      {{y, {{Line::read, {0, 38}}}}, "more than the 1 pins"},
      {{y, {{Line::read, {140, 149}}}}, "[140, 149) is out of bounds"},
      {{y, {{Line::read, {-1, 3}}}}, "[-1, 3) is out of bounds"},
      {{y, {{Line::read, y.page_range(4)}}}, "out of bounds"},
      {{y, {{Line::add, first_page, 1}}}, "not fetched"},
      {{y, {{Line::update, {0, 5}}, {Line::add, {0, 6}, 1}}}, "not fetched"},
      {{y, {{Line::update, {0, 5}}, {Line::unpin, {0, 5}}, {Line::add, {0, 5}, 1}}}, "not fetched"},
      {{y, {{Line::update_const, first_page}}}, "const View"},
      {{y, {{Line::read_other, {0, 1}}}, 1, other}, "no pins for this View"},
      {{y, {{Line::read_other, {0, 0}}}}, "never created or opened"}};
  for (const auto& [script, cause] : cases) {
    run(teams(5), script);
    EXPECT_THAT(failure_of(y), mentions("'field'", cause));
    EXPECT_THAT(read_all(y), Each(0));
  }
  EXPECT_THAT(failure_of(other), mentions("'other'", "no pins"));
  expect_working(y);
}

TEST_P(Failures, WritesBeforeAFailureAreKept) {
  const auto y = make(1);
  run(teams(1),
      {y, {{Line::update, first_page}, {Line::add, first_page, 3}, {Line::read, {0, 999}}}});
  add_everywhere(teams(4), y, 1);  // Drains at once, since the View has failed.
  Number first = 0;
  EXPECT_THAT(thrown<PagingError>([&] { y.read({0, 1}, &first); }), mentions("out of bounds"));
  y.read({0, 1}, &first);
  EXPECT_EQ(first, 3U);
}

TEST_P(Failures, AFailedWriteBackKeepsItsBytesForSync) {
  const auto y = make(2);
  faulty.disk->failing_writes = 1;
  add_everywhere(teams(2), y, 1);
  add_everywhere(teams(4), y, 0);
  EXPECT_THAT(failure_of(y), mentions("write back page", "'field'", "tier faulty", "Input/output"));
  EXPECT_THAT(thrown<PagingError>([&] { y.sync(); }), mentions("'field'", "Input/output"));
  faulty.disk->failing_writes = 0;
  y.sync();
  EXPECT_EQ(std::ranges::count(stored(faulty.store, y), 1), 2 * page_elements);
  expect_working(y);
}

TEST_P(Failures, AFailedLoadLeavesNoFrame) {
  const auto y = make(2);
  const std::vector<Number> sevens(y.size(), 7);
  y.write({0, y.size()}, sevens.data());
  faulty.disk->failing_reads = 1;
  add_everywhere(teams(4), y, 1);
  EXPECT_THAT(failure_of(y), mentions("load page", "'field'", "tier faulty"));
  faulty.disk->failing_reads = 0;
  add_everywhere(teams(4), y, 1);
  EXPECT_THAT(read_all(y), Each(8));
}

TEST_P(Failures, AFullStoreTrapsNothing) {
  const Store small = Store::open("ram:" + std::to_string(2 * page_bytes));
  small.put("filler", "0", std::vector<char>(page_bytes));
  const auto y = Numbers::create(small, "field", {2 * page_elements}, paging(2));
  add_everywhere(teams(2), y, 1);
  EXPECT_THAT(thrown<PagingError>([&] { y.sync(); }), mentions("'field'", "ram is full"));
  EXPECT_THAT(read_all(y), Each(1));
  small.erase("filler");
  y.sync();
  EXPECT_THAT(stored(small, y), Each(1));
}

TEST_P(Failures, ASecondPagerEndsInADeadline) {
  const ScopedSettings impatient({.paging_timeout = 0.5});
  const auto y = make(1);
  run(teams(3), {y, {{Line::second_pager}}});
  EXPECT_THAT(failure_of(y), mentions("'field'", "timed out", "one live Pager"));
  expect_working(y);
}

TEST_P(Failures, AStalledStoreEndsInADeadline) {
  if (transport() == Transport::direct) GTEST_SKIP() << "a direct call waits in the system";
  const ScopedSettings impatient({.paging_timeout = 0.5});
  const auto y = make(2);
  faulty.disk->stalled = true;
  run(teams(1),
      {y, {{Line::update, first_page}, {Line::add, first_page, 1}, {Line::flush, first_page}}});
  EXPECT_THAT(thrown<PagingError>([&] { y.check(); }),
              mentions("page 0", "timed out", "the store"));
  EXPECT_THAT(thrown<PagingError>([&] { y.sync(); }), mentions("still not answered"));
  faulty.disk->stalled = false;
  y.sync();
  EXPECT_TRUE(is_at_rest(y));
  EXPECT_EQ(std::ranges::count(stored(faulty.store, y), 1), page_elements);
  expect_working(y);
}

TEST_P(Failures, AKernelIsRefusedWhileTheHostHoldsPages) {
  const auto y = make(1);
  HostPager pager(y.pins(1));
  pager.fetch(y, first_page, update);
  add_everywhere(teams(4), y, 1);
  EXPECT_THAT(failure_of(y), mentions("HostPager"));
  pager.unpin(y, first_page);
  expect_working(y);
}

TEST_P(Failures, AHostPagersLastWritesOutliveAFailingStore) {
  const auto y = make(1);
  {
    HostPager pager(y.pins(1));
    pager.fetch(y, {4, 5}, overwrite);
    pager.hold(y, {4, 5})(0) = 9;
    faulty.disk->failing_writes = 1;
    EXPECT_THROW(pager.unpin(y, {4, 5}), PagingError);
  }
  EXPECT_THAT(failure_of(y), mentions("Input/output"));
  EXPECT_EQ(read_all(y)[4], 9U);
  faulty.disk->failing_writes = 0;
  y.sync();
  EXPECT_EQ(stored(faulty.store, y)[4], 9U);
  expect_working(y);
}

}  // namespace
}  // namespace larder::test
