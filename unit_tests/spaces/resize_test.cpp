// Large Views that grow and shrink along their slowest axis.

#include <Kokkos_DynamicView.hpp>
#include <cstring>
#include <numeric>
#include <thread>

#include <larder/ledger/shelf.hpp>

#include "spaces/spaces_fixture.hpp"

namespace larder::test::resizing {

using Rows = Kokkos::View<int* [1024], Kokkos::LayoutRight, HostSpace>;
constexpr std::size_t row_bytes = 4 * KiB;
constexpr std::size_t rows = 20 * MiB / row_bytes;

template <class View>
View numbered(View view) {
  number(view);
  return view;
}

// Whether it starts with 1, 2, 3 and so on up to `count`, and has zeros after that.
template <class View>
bool has_numbers(const View& view, std::size_t count) {
  const auto values = values_of(view);
  std::vector<typename View::value_type> expected(values.size());
  std::iota(expected.begin(), expected.begin() + static_cast<std::ptrdiff_t>(count), 1);
  return std::memcmp(values.data(), expected.data(), values.size() * sizeof values[0]) == 0;
}

struct Resize : testing::Test {
  void SetUp() override {
    trim();
    before = pool_stats<HostSpace>();
  }
  std::size_t slabs() const {
    return pool_stats<HostSpace>().upstream_allocations - before.upstream_allocations;
  }
  std::size_t reserved() const { return pool_stats<HostSpace>().reserved - before.reserved; }

  PoolStats before;
};

TEST_F(Resize, KeepsItsPagesAndNeverHoldsTwoArrays) {
  SKIP_WITHOUT_LEDGER();
  Rows u = numbered(Rows("in place/u", rows));
  for (const std::size_t more : {1, 700, 4000}) larder::resize(u, rows + more);
  EXPECT_TRUE(has_numbers(u, rows * 1024));
  EXPECT_EQ(u.label(), "in place/u");
  EXPECT_EQ(u.use_count(), 1);
  EXPECT_EQ(slabs(), 1U);
  const Usage usage = shelf("in place").usage(Where::host);
  EXPECT_EQ(std::tuple(usage.live, usage.peak, usage.count),
            std::tuple(u.size() * 4, u.size() * 4, 1U));
}

TEST_F(Resize, ShrinkingReturnsTheMemoryAndWhatGrowsBackIsZero) {
  Rows u = numbered(Rows("u", rows));
  larder::resize(u, 3);
  EXPECT_LT(reserved(), MiB);
  larder::resize(u, rows);
  EXPECT_TRUE(has_numbers(u, 3 * 1024));
  EXPECT_EQ(slabs(), 1U);
  larder::resize(u, 0);
  EXPECT_LT(reserved(), MiB);
}

TEST_F(Resize, ASecondOwnerKeepsTheOldArray) {
  Rows u = numbered(Rows("u", rows));
  const Rows old = u;
  larder::resize(u, rows + 5);
  EXPECT_TRUE(has_numbers(u, rows * 1024));
  u(0, 0) = -1;
  EXPECT_TRUE(has_numbers(old, rows * 1024));
  larder::resize(u, rows + 900);
  EXPECT_EQ(slabs(), 2U);
}

TEST_F(Resize, AViewThatSharesItsSlabIsCopiedOnce) {
  const ScopedSettings freed_at_once({.sync = Sync::strict});
  (void)Rows("larger", 3 * rows);
  Rows u = numbered(Rows("u", rows));
  const Rows neighbour = numbered(Rows("neighbour", rows));
  ASSERT_EQ(slabs(), 1U);
  for (const std::size_t more : {100, 200, 300}) larder::resize(u, rows + more);
  EXPECT_EQ(slabs(), 2U);
  EXPECT_TRUE(has_numbers(u, rows * 1024));
  EXPECT_TRUE(has_numbers(neighbour, rows * 1024));
}

TEST_F(Resize, AFailureLeavesTheViewAsItWas) {
  SKIP_WITHOUT_LEDGER();
  Rows u = numbered(Rows("bounded/u", rows));
  const int* const address = u.data();
  shelf("bounded").set_budget(Where::host, (rows + 100) * row_bytes);
  EXPECT_THAT(thrown<OutOfMemory>([&] { larder::resize(u, rows + 101); }),
              mentions("bounded", "budget"));
  shelf("bounded").set_budget(Where::host, unlimited);
  {
    const ScopedSettings limited({.pool_limit = {before.reserved + 22 * MiB}});
    EXPECT_THAT(thrown<OutOfMemory>([&] { larder::resize(u, 2 * rows); }),
                mentions("LARDER_POOL_LIMIT"));
    EXPECT_EQ(std::pair(static_cast<const int*>(u.data()), u.extent(0)), std::pair(address, rows));
    shelf("bounded").set_budget(Where::host, (rows + 100) * row_bytes);
    larder::resize(u, rows + 100);
  }
  EXPECT_TRUE(has_numbers(u, rows * 1024));
}

TEST_F(Resize, MatchesKokkosOnEveryAxisAndInEverySpace) {
  using Stock = Kokkos::View<int**, Kokkos::LayoutLeft>;
  auto pooled = numbered(make_view<Stock>("pooled", 2100, 2100));
  Stock adopted = numbered(Stock("adopted", 2100, 2100));
  Stock reference = numbered(Stock("reference", 2100, 2100));
  for (const auto& [n, m] : {std::pair(2100, 2300), {2100, 2000}, {2150, 2000}, {2150, 2200}}) {
    Kokkos::resize(reference, n, m);
    larder::resize(pooled, n, m);
    larder::resize(Exec(), adopted, n, m);
    const std::vector<int> expected = values_of(reference);
    for (const Stock& view : {pooled, adopted})
      EXPECT_EQ(std::memcmp(values_of(view).data(), expected.data(), expected.size() * sizeof(int)),
                0)
          << view.label() << ' ' << n << ' ' << m;
  }
}

struct Particle {
  double mass = 2.5;
};

TEST_F(Resize, NewElementsAreConstructed) {
  Kokkos::View<Particle*, HostSpace> particles("particles", rows * 512);
  particles(7).mass = 1;
  larder::resize(particles, rows * 512 + 3);
  EXPECT_EQ(std::pair(particles(7).mass, particles(rows * 512 + 2).mass), std::pair(1.0, 2.5));
  EXPECT_EQ(slabs(), 1U);
}

TEST_F(Resize, WaitsForAKernelThatStillWrites) {
  Rows u("u", rows);
  int* const last = &u(rows - 1, 0);
  std::atomic<bool> has_started{false};
  const std::jthread kernel([&] {
    Kokkos::parallel_for(Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, 1), [&](int) {
      has_started = true;
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      *last = 7;
    });
  });
  while (!has_started) std::this_thread::yield();
  larder::resize(
      Kokkos::view_alloc(Kokkos::DefaultHostExecutionSpace(), Kokkos::WithoutInitializing), u,
      40 * rows);
  EXPECT_EQ(u(rows - 1, 0), 7);
}

TEST_F(Resize, CopiesWhereItIsTurnedOff) {
  const ScopedSettings off({.resize_in_place = false});
  Rows u = numbered(Rows("u", rows));
  larder::resize(u, rows + 1);
  EXPECT_EQ(slabs(), 2U);
  EXPECT_TRUE(has_numbers(u, rows * 1024));
}

TEST(DynamicView, ChunksCountUnderItsLabel) {
  SKIP_WITHOUT_LEDGER();
  {
    Kokkos::Experimental::DynamicView<double*, DeviceSpace> ions("ions/x", 1024, 100'000);
    const Kokkos::View<double*, DeviceSpace> unnamed("", 1024);
    const std::size_t table = shelf("ions").usage(Where::device).live;
    ions.resize_serial(5000);
    EXPECT_EQ(shelf("ions").usage(Where::device).live, table + 5 * 8192);
  }
  EXPECT_EQ(shelf("ions").usage(Where::device).count, 0U);
}

}  // namespace larder::test::resizing
