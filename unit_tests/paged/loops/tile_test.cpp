// Reductions, copies, rows and datasets, and what a tile loop refuses.

#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "paged/paged_fixture.hpp"

namespace larder::test {

using testing::Each;
using Plane = PagedView<Number**>;
using HostPlane = Kokkos::View<Number**, Kokkos::LayoutRight, Kokkos::HostSpace>;

/// to(i, j) = from(i - 1, j) + 1, by way of scratch memory.
void shift_down(const Plane& to, const Plane& from, const Box<2>& box, Generation wanted = {},
                Generation made = {}, int threads = detail::has_device ? 8 : 1) {
  const std::size_t bytes = to.page_extent(0) * to.page_extent(1) * sizeof(Number);
  for_each_tile(
      "test::shift",
      TilePolicy(box, reads(from, {1, periodic}).at(wanted), overwrites(to).at(made))
          .set_team_size(threads)
          .set_scratch_size(1, Kokkos::PerTeam(bytes + 8)),
      KOKKOS_LAMBDA(const Tile<2>& tile, Plane::const_tile_type in, Plane::tile_type out) {
        auto* const kept = static_cast<Number*>(tile.team.team_scratch(1).get_shmem(bytes));
        tile.for_each([&](int i, int j) { kept[i * tile.extent(1) + j] = in(i, j + 1); });
        tile.for_each([&](int i, int j) { out(i, j) = kept[i * tile.extent(1) + j] + 1; });
      });
}

std::pair<Number, Number> sum_and_largest(const Plane& x, const Box<2>& box) {
  std::pair<Number, Number> results;
  reduce_tiles(
      "test::sum", TilePolicy(box, reads(x)),
      KOKKOS_LAMBDA(const Tile<2>& tile, Plane::const_tile_type in, Number& sum, Number& largest) {
        tile.for_each([&](int i, int j) {
          sum += in(i, j);
          largest = Kokkos::max(largest, in(i, j));
        });
      },
      results.first, Kokkos::Max<Number>(results.second));
  return results;
}

void count_last_digits(const Plane& x, const Kokkos::View<int*, Kokkos::HostSpace>& counts) {
  reduce_tiles(
      "test::digits", TilePolicy(x.box(), reads(x)),
      KOKKOS_LAMBDA(const Tile<2>& tile, Plane::const_tile_type in, int* sums) {
        tile.for_each([&](int i, int j) { ++sums[in(i, j) % 10]; });
      },
      counts);
}

class Tiles : public testing::Test {
 protected:
  Plane plane(const std::string& name, std::size_t rows, std::size_t columns,
              std::vector<std::size_t> page, std::size_t frames) const {
    return Plane::create(
        store, name, {rows, columns},
        {.cache_bytes = frames * page[0] * page[1] * sizeof(Number), .page_shape = page});
  }

  // Each element is its place in C order.
  static std::vector<Number> count_in(const Plane& x) {
    std::vector<Number> values(x.size());
    std::iota(values.begin(), values.end(), 0);
    x.write({0, x.size()}, values.data());
    return values;
  }

  static std::vector<Number> shifted(const Plane& x, std::size_t times) {
    std::vector<Number> values;
    values.reserve(x.size());
    for (std::size_t i = 0; i < x.size(); ++i)
      values.push_back((i + x.size() - times * x.extent(1)) % x.size() + times);
    return values;
  }

  ScopedSettings poisoning{{.check = true, .paging_timeout = 20, .generation_timeout = 60}};
  Store store = Store::open("ram:64MiB");
};

TEST_F(Tiles, ReduceToScalarsAndToAView) {
  const Plane x = plane("x", 13, 10, {4, 3}, 2);
  count_in(x);
  EXPECT_EQ(sum_and_largest(x, x.box()), (std::pair<Number, Number>(129 * 130 / 2, 129)));
  EXPECT_EQ(sum_and_largest(x, {{5, 5}, {5, 9}}).first, 0U);
  const Kokkos::View<int*, Kokkos::HostSpace> counts("counts", 10);
  count_last_digits(x, counts);
  EXPECT_THAT(std::span(counts.data(), 10), Each(13));
  const Plane damaged = plane("damaged", 2, 2, {2, 2}, 1);
  store.put("damaged", "0", std::string("short"));
  EXPECT_THAT(thrown<PagingError>([&] { sum_and_largest(damaged, damaged.box()); }),
              mentions("page 0"));
}

TEST_F(Tiles, OneOrTwoLargePagesAreEnough) {
  for (const std::size_t page_rows : {301, 170}) {
    const Plane u = plane("u" + std::to_string(page_rows), 301, 401, {page_rows, 401}, 2);
    const Plane v = plane("v" + std::to_string(page_rows), 301, 401, {page_rows, 401}, 1);
    count_in(u);
    shift_down(v, u, u.box());
    shift_down(u, v, u.box());
    EXPECT_EQ(read_all(u), shifted(u, 2));
    EXPECT_TRUE(is_at_rest(u));
  }
}

TEST_F(Tiles, ASweepWithThreeRowsOfPagesCachedLoadsEachAboutOnce) {
  const int all_threads = Kokkos::DefaultExecutionSpace().concurrency();
  if (detail::has_device || all_threads > 8)
    GTEST_SKIP() << "the count is exact for one team alone";
  const Plane u = plane("u", 24, 24, {2, 2}, 36);
  const Plane v = plane("v", 24, 24, {2, 2}, 4);
  count_in(u);
  shift_down(v, u, u.box(), {}, {}, all_threads);
  EXPECT_EQ(v.stats().bytes_read, 0U);
  EXPECT_EQ(read_all(v), shifted(v, 1));
  EXPECT_LE(u.stats().misses, (12 + 2) * 12U);  // The halo wraps to the first and last rows.
}

TEST_F(Tiles, TenTimesTheDataTakesTheSameMemoryOutsideTheStore) {
  SKIP_WITHOUT_LEDGER();
  for (const std::size_t rows : {20, 200}) {
    const std::string name = std::to_string(rows);
    const ShelfScope scope("scaling/" + name);
    const Plane u = plane("u" + name, rows, 4, {2, 2}, 6);
    shift_down(plane("v" + name, rows, 4, {2, 2}, 2), u, u.box());
  }
  for (const Where where : all_places)
    EXPECT_EQ(shelf("scaling/200").usage(where).peak, shelf("scaling/20").usage(where).peak);
  EXPECT_GT(shelf("scaling/20").usage(Where::device).peak, 0U);
}

TEST_F(Tiles, AViewThatStreamsLeavesAnothersWorkingSetInTheirCache) {
  const Paging shared{.page_shape = {2, 2}, .cache = PageCache(32 * 32, 32)};
  const auto table = Plane::create(store, "table", {4, 4}, shared);
  const auto stream = Plane::create(store, "stream", {400, 4}, shared);
  for (int round = 0; round < 3; ++round) {
    for (const Plane& x : {table, table, stream}) sum_and_largest(x, x.box());
  }
  EXPECT_EQ(table.stats().misses, table.page_count());
  EXPECT_GT(stream.stats().evictions, 1000U);
}

TEST_F(Tiles, IndexPastThirtyTwoBits) {
  const Plane u = plane("u", 8 * GiB, 1000, {3, 7}, 2);
  const Plane v = plane("v", 8 * GiB, 1000, {3, 7}, 2);
  const Box<2> far{{5 * GiB, 990}, {5 * GiB + 4, 1000}};
  u.write({{5 * GiB - 1, 999}, {5 * GiB, 1000}}, std::array<Number, 1>{500}.data());
  shift_down(v, u, far);
  EXPECT_EQ(sum_and_largest(v, far), (std::pair<Number, Number>(540, 501)));
}

// Each thread stands for a process that owns half of the rows, and never waits for a whole step.
TEST_F(Tiles, HalvesOfADomainExchangeHalosByGenerations) {
  const std::array fields{plane("u", 12, 5, {2, 5}, 3), plane("v", 12, 5, {2, 5}, 3)};
  count_in(fields[0]);
  fields[0].publish(fields[0].box(), 1);
  const std::jthread neighbour([&] {
    for (std::size_t step = 0; step < 4; ++step) {
      HostPager pager(fields[0].pins(1), fields[1].pins(1));
      for (std::size_t row = 6; row < 12; ++row) {
        const Box<2> from{{row - 1, 0}, {row, 5}};
        const Box<2> to{{row, 0}, {row + 1, 5}};
        pager.fetch(fields[step % 2], from, read, step + 1);
        pager.fetch(fields[1 - step % 2], to, overwrite);
        for (int j = 0; j < 5; ++j)
          pager.hold(fields[1 - step % 2], to)(0, j) = pager.hold(fields[step % 2], from)(0, j) + 1;
        pager.flush(fields[1 - step % 2], to, step + 2);
        pager.unpin(fields[1 - step % 2], to);
        pager.unpin(fields[step % 2], from);
      }
    }
  });
  for (std::size_t step = 0; step < 4; ++step)
    shift_down(fields[1 - step % 2], fields[step % 2], {{0, 0}, {6, 5}}, step + 1, step + 2);
  fields[0].await(fields[0].box(), 5);
  EXPECT_EQ(read_all(fields[0]), shifted(fields[0], 4));
}

TEST_F(Tiles, RefuseWhatCannotBeRight) {
  const Plane u = plane("u", 4, 4, {2, 2}, 2);
  const Plane wide = plane("wide", 4, 5, {2, 2}, 2);
  EXPECT_THAT(thrown<UsageError>([&] { shift_down(u, u, u.box()); }),
              mentions("halo", "'u'", "also writes"));
  EXPECT_THAT(thrown<UsageError>([&] { shift_down(Plane::open(store, "u"), u, u.box()); }),
              mentions("also writes"));
  EXPECT_THAT(thrown<UsageError>([&] { shift_down(wide, u, u.box()); }),
              mentions("4 x 4", "4 x 5"));
  EXPECT_THAT(thrown<UsageError>([&] { sum_and_largest(u, wide.box()); }),
              mentions("out of bounds", "axis 1"));
}

TEST_F(Tiles, DeepCopyCrossesLayoutsAndSpaces) {
  const Plane x = plane("x", 7, 9, {3, 4}, 1);
  const HostPlane host("host", 7, 9);
  std::iota(host.data(), host.data() + 63, 0);
  deep_copy(x, host);
  const Kokkos::View<Number**, Kokkos::LayoutLeft> part("part", 2, 5);
  deep_copy(part, x, {{4, 3}, {6, 8}});
  deep_copy(x, {{0, 4}, {2, 9}}, part);
  deep_copy(host, x);
  for (Number i = 0; i < 7; ++i) {
    for (Number j = 0; j < 9; ++j)
      EXPECT_EQ(host(i, j), i < 2 && j >= 4 ? (i + 4) * 9 + j - 1 : i * 9 + j);
  }
  EXPECT_THAT(thrown<UsageError>([&] { deep_copy(x, part); }), mentions("7 x 9", "2 x 5"));
}

TEST_F(Tiles, GatherAndScatterAddRepeatedRows) {
  const Plane table = plane("table", 41, 7, {4, 5}, 2);
  std::vector<Number> expected = count_in(table);
  std::mt19937 random(3);
  std::vector<int> rows(100);
  for (int& row : rows) row = static_cast<int>(random() % 41);
  const Kokkos::DefaultExecutionSpace exec;
  const Kokkos::View<Number**, Kokkos::LayoutLeft> out("out", 100, 7);
  gather(exec, out, table, rows);
  scatter_add(exec, table,
              Kokkos::create_mirror_view_and_copy(
                  exec, Kokkos::View<int*, Kokkos::HostSpace>(rows.data(), 100)),
              out);
  const auto gathered = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), out);
  for (std::size_t i = 0; i < 700; ++i) {
    const Number place = static_cast<Number>(rows[i / 7]) * 7 + i % 7;
    EXPECT_EQ(gathered(i / 7, i % 7), place);
    expected[place] += place;
  }
  rows[99] = -1;
  EXPECT_THAT(thrown<UsageError>([&] { scatter_add(exec, table, rows, out); }),
              mentions("-1", "place 99", "41 rows"));
  EXPECT_EQ(read_all(table), expected);
  EXPECT_GT(table.stats().evictions, 0U);
}

TEST_F(Tiles, ADatasetGivesEachRowOnceAnEpoch) {
  const Plane features = plane("features", 103, 2, {5, 2}, 6);
  const auto labels = Numbers::create(store, "labels", {103});
  labels.write({0, 103}, count_in(features).data());
  std::set<std::vector<Number>> orders;
  for (const Batching batching : {Batching{10, 1}, {10, 1}, {10, 2}, {4, 1, true, 3}}) {
    for (const std::uint64_t epoch : {0, 1}) {
      const std::uint64_t before = features.stats().bytes_read;
      std::vector<Number> order;
      for (const auto& batch : Dataset(features, labels, batching).epoch(epoch)) {
        const auto x = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), batch.features);
        const auto y = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), batch.labels);
        for (std::size_t i = 0; i < batch.size(); ++i)
          EXPECT_EQ(x(i, 1), 2 * order.emplace_back(y(i)) + 1);
      }
      EXPECT_TRUE(std::ranges::is_permutation(order, std::views::iota(Number{0}, Number{103})));
      EXPECT_LE(features.stats().bytes_read - before, features.size() * sizeof(Number));
      orders.insert(order);
    }
  }
  EXPECT_EQ(orders.size(), 6U);
}

TEST_F(Tiles, ADatasetInWindowsLoadsEachChunkOnceAnEpoch) {
  const TemporaryFolder folder;
  store = Store::open("dir:" + folder.path().string());
  const Plane features = plane("features", 100, 7, {5, 4}, 16);
  const auto labels = Numbers::create(store, "labels", {100});
  labels.write({0, 100}, count_in(features).data());
  const std::uint64_t misses = features.stats().misses;
  std::size_t rows = 0;
  for (const auto& batch : Dataset(features, labels, {4, 1, true, 3}).epoch(0)) {
    const auto x = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), batch.features);
    for (std::size_t i = 0; i < x.size(); ++i)
      EXPECT_EQ(x(i / 7, i % 7), static_cast<Number>(batch.rows[i / 7]) * 7 + i % 7);
    rows += batch.size();
  }
  EXPECT_EQ(rows, 100U);
  EXPECT_LT(features.stats().misses - misses, features.page_count() * 3 / 2);
  EXPECT_GT(features.stats().evictions, 0U);
}

}  // namespace larder::test
