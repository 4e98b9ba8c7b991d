// Making, opening, saving and sharing paged Views.

#include <numeric>
#include <thread>

#include "paged/protocol/script.hpp"

namespace larder::test {

using testing::Each;
using testing::ElementsAre;
using Matrix = PagedView<float**>;

template <class View, class Exec>
void negate_rows(const View& x, Exec exec) {
  using Policy = Kokkos::TeamPolicy<Exec>;
  Kokkos::parallel_for(
      "test::negate", Policy(exec, static_cast<int>(x.extent(0)), 1),
      KOKKOS_LAMBDA(const typename Policy::member_type& team) {
        Pager pager(team, x.pins(1));
        const Range row = x.row_range(team.league_rank(), team.league_rank() + 1);
        if (!pager.fetch(x, row, update)) return;
        const auto held = pager.hold(x, row);
        for (std::size_t j = 0; j < held.extent(1); ++j) held(0, j) = -held(0, j);
        pager.flush(x, row);
      });
}

class PagedViewTest : public testing::Test {
 protected:
  // 11 rows of 3, which in pages of 2 rows leaves a short last page and rows off every alignment.
  std::filesystem::path counting_file() {
    const auto x = Matrix::create(store, "counting", {11, 3});
    std::iota(counting.begin(), counting.end(), 1.0F);
    x.write({0, 33}, counting.data());
    x.save_file(folder.path() / "x.npy");
    return folder.path() / "x.npy";
  }

  template <class Space, class Exec>
  void expect_negates(const std::filesystem::path& path) {
    using View = PagedView<float**, Kokkos::LayoutRight, Space>;
    const auto x = View::open_file(path, {.page_bytes = 30, .cache_bytes = 48});
    EXPECT_EQ(x.page_count(), 6U);
    EXPECT_EQ(x.page_range(5), (Range{30, 33}));
    negate_rows(x, Exec());
    std::vector<float> expected = counting;
    for (float& value : expected) value = -value;
    EXPECT_EQ(read_all(x), expected);
    EXPECT_GT(x.stats().evictions, 0U);
  }

  TemporaryFolder folder;
  Store store = Store::temporary();
  std::vector<float> counting = std::vector<float>(33);
};

TEST_F(PagedViewTest, WritesOverAFileInEverySpaceAndLeavesItUntouched) {
  const auto path = counting_file();
  const std::string before = contents(path);
  expect_negates<DeviceSpace, Kokkos::DefaultExecutionSpace>(path);
  expect_negates<UnifiedSpace, Kokkos::DefaultExecutionSpace>(path);
  expect_negates<PinnedSpace, Kokkos::DefaultExecutionSpace>(path);
  expect_negates<HostSpace, Kokkos::DefaultHostExecutionSpace>(path);
  EXPECT_EQ(contents(path), before);
}

TEST_F(PagedViewTest, NamesTheFileThatDoesNotFit) {
  const auto path = counting_file();
  EXPECT_THAT(thrown<FormatError>([&] { PagedView<double**>::open_file(path); }),
              mentions("x.npy", "float64", "float32"));
  EXPECT_THAT(thrown<FormatError>([&] { PagedView<float*>::open_file(path); }),
              mentions("x.npy", "rank 1", "rank 2"));
  const auto x = PagedView<const float**>::open_file(path);
  EXPECT_THAT(thrown<PagingError>([&] { x.write({0, 1}, counting.data()); }),
              mentions("x.npy", "const"));
  std::filesystem::resize_file(path, 140);
  EXPECT_THAT(thrown<PagingError>([&] { read_all(x); }), mentions("page 0", "x.npy", "shorter"));
}

TEST_F(PagedViewTest, AFailedSaveLeavesTheOldFile) {
  const auto path = counting_file();
  const std::string before = contents(path);
  const auto large = Numbers::create(store, "large", {10'000});
  std::string complaint;
  {
    const FullDisk full(4 * KiB);
    complaint = thrown<StoreError>([&] { large.save_file(path); });
  }
  EXPECT_THAT(complaint, mentions("x.npy", "File too large"));
  EXPECT_EQ(contents(path), before);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST_F(PagedViewTest, RefusesWhatCannotBePagedAndKeepsTheNameFree) {
  const auto complaint = [&](std::array<std::size_t, 2> shape, const Paging& paging) {
    return thrown<UsageError>([&] { Matrix::create(store, "m", shape, paging); });
  };
  EXPECT_THAT(complaint({4 * GiB, 4 * GiB}, {}), mentions("'m'", "overflows"));
  EXPECT_THAT(complaint({2, 100}, {.page_bytes = 3}), mentions("'m'", "element of 4 bytes"));
  EXPECT_THAT(complaint({2, 1}, {.page_bytes = 8, .cache_bytes = 7}), mentions("'m'", "one page"));
  EXPECT_THAT(complaint({2, 1}, {.cache_bytes = unlimited}), mentions("'m'", "overflows"));
  EXPECT_THAT(complaint({2, 4}, {.page_shape = {2}}), mentions("2 extents"));
  const auto m = Matrix::create(store, "m", {5, 4}, {.page_shape = {2, 4}});
  EXPECT_EQ(m.page_count(), 3U);
  EXPECT_THAT(complaint({2, 1}, {}), mentions("'m' exists"));
  EXPECT_THAT(thrown<UsageError>([&] { store.erase("m"); }), mentions("alive"));
  EXPECT_THAT(thrown<UsageError>([] { Matrix().check(); }), mentions("never created"));
}

TEST_F(PagedViewTest, AnEmptyArrayIsOrdinary) {
  for (const std::size_t rows : {0, 5}) {
    const auto empty = Matrix::create(store, std::to_string(rows), {rows, 5 - rows});
    EXPECT_EQ(empty.page_count(), 0U);
    negate_rows(empty, Kokkos::DefaultExecutionSpace());
    empty.sync();
    empty.save_file(folder.path() / "empty.npy");
    EXPECT_THAT(describe_file(folder.path() / "empty.npy").shape, ElementsAre(rows, 5 - rows));
  }
}

TEST_F(PagedViewTest, IndexesPastThirtyTwoBits) {
  const auto sparse = Numbers::create(store, "sparse", {MiB * MiB}, {.page_bytes = page_bytes});
  const Range far{5 * GiB, 5 * GiB + 1};
  run({1, 1}, {sparse, {{Line::update, far}, {Line::add, far, 8}}});
  std::array<Number, 3> around{};
  sparse.read({far.begin - 1, far.end + 1}, around.data());
  EXPECT_THAT(around, ElementsAre(0, 8, 0));
}

TEST_F(PagedViewTest, ACacheIsOnAShelf) {
  SKIP_WITHOUT_LEDGER();
  {
    const auto y = Numbers::create(store, "cached/y", {10}, {.cache_bytes = 4 * MiB});
  }
  EXPECT_GE(shelf("cached").usage(Where::device).peak, 4 * MiB);
  EXPECT_EQ(shelf("cached").usage(Where::device).live, 0U);
}

TEST_F(PagedViewTest, HostPagersOnThreadsShareAPage) {
  const auto y = Numbers::create(store, "y", {400}, {.page_bytes = page_bytes});
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (std::size_t id = 0; id < 4; ++id) {
      threads.emplace_back([&, id] {
        HostPager pager(y.pins(1));
        for (std::size_t i = id; i < y.size(); i += 4) {
          pager.fetch(y, {i, i + 1}, update);
          pager.hold(y, {i, i + 1})(0) += 6;
          pager.unpin(y, {i, i + 1});
        }
      });
    }
  }
  EXPECT_THAT(read_all(y), Each(6));
}

TEST_F(PagedViewTest, AHostPagerThrowsWhereAPagerRecords) {
  const auto m = Matrix::create(store, "m", {4, 2}, {.page_bytes = 8, .cache_bytes = 16});
  EXPECT_THAT(thrown<PagingError>([&] { const HostPager greedy(m.pins(3)); }),
              mentions("'m'", "2 frames"));
  HostPager pager(m.pins(1));
  EXPECT_THAT(thrown<PagingError>([&] { pager.hold(m, {0, 2}); }), mentions("not fetched"));
  EXPECT_THAT(thrown<PagingError>([&] { pager.fetch(m, {0, 1}, read); }), mentions("whole rows"));
  EXPECT_THAT(thrown<PagingError>([&] { pager.fetch(m, m.row_range(3, 5), read); }),
              mentions("bounds"));
  EXPECT_THAT(thrown<PagingError>([&] { pager.fetch(m, {0, 4}, read); }), mentions("1 pins"));
}

TEST_F(PagedViewTest, OneThreadsKernelsAndAnothersHostCallsShareACache) {
  const Paging shared{.cache = PageCache(3 * page_bytes, page_bytes)};
  const auto mine = Numbers::create(store, "mine", {8 * page_elements}, shared);
  const auto theirs = Numbers::create(store, "theirs", {2 * page_elements}, shared);
  add_everywhere({2, 1}, theirs, 1);
  std::jthread host([&] {
    for (Number round = 1; round < 20; ++round) {
      EXPECT_THAT(read_all(theirs), Each(round));
      theirs.write({0, theirs.size()}, std::vector(theirs.size(), round + 1).data());
    }
  });
  for (int round = 0; round < 10; ++round) add_everywhere({8, 1}, mine, 1);
  host.join();
  EXPECT_THAT(read_all(mine), Each(10));
}

}  // namespace larder::test
