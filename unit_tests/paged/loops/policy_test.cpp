// Each kind of policy, result and footprint, over Views that stream and over Views that fit.

#include "paged/loops/loop_fixture.hpp"

namespace larder::test {

constexpr std::array<std::size_t, 2> small_and_large_caches{3, 400};

void expect_paged_if_small(const PagingStats& stats, std::size_t frames) {
  EXPECT_EQ(stats.evictions > 0, frames == small_and_large_caches[0]) << frames << " frames";
}

KERNEL_TEST(Policies, ARangeMayBeginBelowZero) {
  for (const std::size_t frames : small_and_large_caches) {
    const Numbers x = counting("x", {101}, {7}, frames);
    const Numbers y = counting("y", {101}, {5}, frames);
    const Kokkos::DefaultExecutionSpace own =
        Kokkos::Experimental::partition_space(Kokkos::DefaultExecutionSpace(), std::vector{1})[0];
    larder::parallel_for(
        "shift", Kokkos::RangePolicy<Kokkos::IndexType<int>>(own, -50, 48),
        uses(reads(x).reach({50}, {51}), overwrites(y).reach({52}, {52})),
        KOKKOS_LAMBDA(int i) { y(i + 52) = x(i + 50) * x[i + 51]; });
    EXPECT_EQ(read_all(y),
              values_by(101, [](Number i) { return i < 2 || i == 100 ? i : (i - 2) * (i - 1); }));
    expect_paged_if_small(y.stats(), frames);
  }
}

struct Tagged {
  struct Double {};
  struct Count {};
  Grid2 x;
  Numbers unused;

  KOKKOS_FUNCTION void operator()(Double /*tag*/, int i, int j) const { x(i, j) *= 2; }
  KOKKOS_FUNCTION void operator()(const Count& /*tag*/, int i, int j, int& large) const {
    large += x(i, j) >= 100 ? 1 : 0;
  }
};

TEST(Policies, WorkTagsChooseTheBody) {
  for (const std::size_t frames : small_and_large_caches) {
    const Tagged functor{counting<Grid2>("x", {13, 11}, {2, 3}, frames), Numbers("unused", 5)};
    larder::parallel_for(Kokkos::MDRangePolicy<Kokkos::Rank<2>, Tagged::Double>({0, 0}, {13, 11}),
                         uses(updates(functor.x)).ignoring_others(), functor);
    int large = -1;
    larder::parallel_reduce(
        Kokkos::MDRangePolicy<Tagged::Count, Kokkos::Rank<2>>({0, 0}, {13, 11}, {2, 2}),
        uses(reads(functor.x)).ignoring_others(), functor, large);
    EXPECT_EQ(large, 143 - 50);
    expect_paged_if_small(functor.x.stats(), frames);
  }
}

KERNEL_TEST(Policies, ReducersAndViewsTakeTheResults) {
  for (const std::size_t frames : small_and_large_caches) {
    const Numbers x = counting("x", {211}, {8}, frames);
    using Place = Kokkos::MinLoc<Number, int>;
    Place::value_type nearest;
    Number largest = 0;
    const Kokkos::View<Number> sum("sum");
    larder::parallel_reduce(
        "all", 211, uses(reads(x)),
        KOKKOS_LAMBDA(int i, Place::value_type& near, Number& large, Number& total) {
          const Number distance = x(i) > 150 ? x(i) - 150 : 150 - x(i);
          if (distance < near.val) near = {distance, i};
          large = Kokkos::max(large, x(i));
          total += x(i);
        },
        Place(nearest), Kokkos::Max<Number>(largest), sum);
    EXPECT_EQ(nearest.loc, 150);
    EXPECT_EQ(largest, 210U);
    EXPECT_EQ(Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), sum)(), 210U * 211 / 2);
    larder::parallel_reduce(
        "none", 0, uses(reads(x)), KOKKOS_LAMBDA(int i, Number& own) { own += x(i); }, largest);
    EXPECT_EQ(largest, 0U);
    expect_paged_if_small(x.stats(), frames);
  }
}

struct Histogram {
  using value_type = int[];
  Numbers x;
  unsigned value_count = 4;

  KOKKOS_FUNCTION void operator()(int i, int* counts) const { ++counts[x(i) % 4]; }
};

struct HalfTheLargest {
  Numbers x;

  KOKKOS_FUNCTION void operator()(int i, Number& largest) const {
    largest = Kokkos::max(largest, x(i));
  }
  KOKKOS_FUNCTION static void init(Number& largest) { largest = 0; }
  KOKKOS_FUNCTION static void join(Number& largest, const Number& more) {
    largest = Kokkos::max(largest, more);
  }
  KOKKOS_FUNCTION static void final(Number& largest) { largest /= 2; }
};

TEST(Policies, AFunctorMayHaveItsOwnReduction) {
  for (const std::size_t frames : small_and_large_caches) {
    const Numbers x = counting("x", {101}, {7}, frames);
    int counts[4] = {9, 9, 9, 9};
    larder::parallel_reduce("histogram", 101, uses(reads(x)), Histogram{x}, counts);
    EXPECT_THAT(counts, testing::ElementsAre(26, 25, 25, 25));
    Number half = 0;
    larder::parallel_reduce("half", 101, uses(reads(x)), HalfTheLargest{x}, half);
    EXPECT_EQ(half, 50U);
  }
}

KERNEL_TEST(Policies, AScanCarriesItsSumFromPartToPart) {
  for (const std::size_t frames : small_and_large_caches) {
    const Numbers x = counting("x", {101}, {7}, frames);
    const auto exclusive = KOKKOS_LAMBDA(int i, Number& sum, bool is_final) {
      const Number own = x(i);
      if (is_final) x(i) = sum;
      sum += own;
    };
    Number total = 1;
    larder::parallel_scan("scan", 101, uses(updates(x)), exclusive, total);
    EXPECT_EQ(total, 5050U);
    EXPECT_EQ(read_all(x), values_by(101, [](Number i) { return i * (i - 1) / 2; }));
    larder::parallel_scan(Kokkos::RangePolicy<>(0, 101), uses(updates(x)), exclusive);
    EXPECT_EQ(read_all(x), values_by(101, [](Number i) { return i * (i - 1) * (i - 2) / 6; }));
    expect_paged_if_small(x.stats(), frames);
  }
}

KERNEL_TEST(Policies, TeamsKeepTheRanksOfTheWholeLeague) {
  for (const std::size_t frames : small_and_large_caches) {
    const auto matrix = counting<Grid2>("matrix", {23, 10}, {2, 10}, frames);
    const Numbers sums = counting("sums", {23}, {3}, frames);
    const int threads = std::min(2, Kokkos::DefaultExecutionSpace().concurrency());
    larder::parallel_for(
        "rows", Kokkos::TeamPolicy<>(23, threads).set_scratch_size(0, Kokkos::PerTeam(128)),
        uses(reads(matrix).along(0, all), overwrites(sums)), KOKKOS_LAMBDA(const Team& team) {
          const int i = team.league_rank();
          auto* const row =
              static_cast<Number*>(team.team_scratch(0).get_shmem(10 * sizeof(Number)));
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, 10),
                               [&](int j) { row[j] = matrix(i, j); });
          team.team_barrier();
          Number sum = 0;
          Kokkos::parallel_reduce(
              Kokkos::TeamThreadRange(team, 10), [&](int j, Number& own) { own += row[9 - j]; },
              sum);
          Kokkos::single(Kokkos::PerTeam(team),
                         [&] { sums(i) = sum + static_cast<Number>(team.league_size()); });
        });
    EXPECT_EQ(read_all(sums), values_by(23, [](Number i) { return 100 * i + 45 + 23; }));
    Number total = 0;
    larder::parallel_reduce(
        "total", Kokkos::TeamPolicy<>(23, 1), uses(reads(sums)),
        KOKKOS_LAMBDA(const Team& team, Number& own) { own += sums(team.league_rank()); }, total);
    EXPECT_EQ(total, 100 * 253 + 68 * 23U);
    expect_paged_if_small(matrix.stats(), frames);
  }
}

KERNEL_TEST(Footprints, ViewsOfOtherRanksFollowTheirIndices) {
  using Cells = PagedView<float***, Kokkos::LayoutLeft>;
  const auto cells = counting<Cells>("cells", {3, 11, 13}, {3, 2, 2}, 4);
  const Numbers profile = counting("profile", {11}, {4}, 1);
  const auto out = counting<Grid2>("out", {13, 11}, {3, 3}, 2);
  larder::parallel_for(
      "components", Box2({0, 0}, {13, 11}),
      uses(reads(cells).along(all, 1, 0), reads(profile).along(1), overwrites(out)),
      KOKKOS_LAMBDA(int i, int j) {
        out(i, j) = static_cast<Number>(cells(0, j, i) + cells(2, j, i)) + 1000 * profile(j);
      });
  EXPECT_EQ(read_all(out), values_by(143, [](Number at) { return 6 * at + 2 + 1000 * (at % 11); }));
  EXPECT_GT(cells.stats().evictions, 0U);
  EXPECT_EQ(cells.stats().bytes_read, cells.size() * sizeof(float));
}

KERNEL_TEST(Footprints, ADiagonalKeepsTheRestOfItsWindow) {
  const auto x = counting<Grid2>("x", {9, 9}, {2, 2}, 3);
  larder::parallel_for(
      "diagonal", 9, uses(overwrites(x).along(0, 0)), KOKKOS_LAMBDA(int i) { x(i, i) = 0; });
  EXPECT_EQ(read_all(x), values_by(81, [](Number at) { return at % 10 == 0 ? 0 : at; }));
}

KERNEL_TEST(Footprints, RedAndBlackSweepsUpdateWithAReach) {
  const Numbers x = counting("x", {101}, {7}, 3);
  for (const int colour : {0, 1}) {
    larder::parallel_for(
        "sweep", Kokkos::RangePolicy<>(1, 100), uses(updates(x, {1})), KOKKOS_LAMBDA(int i) {
          if (i % 2 == colour) x(i) = x(i - 1) + x(i + 1);
        });
  }
  std::vector<Number> expected = values_by(101, [](Number i) { return i; });
  for (const std::size_t first : {2, 1}) {
    for (std::size_t i = first; i < 100; i += 2) expected[i] = expected[i - 1] + expected[i + 1];
  }
  EXPECT_EQ(read_all(x), expected);
  EXPECT_GT(x.stats().evictions, 0U);
}

KERNEL_TEST(Footprints, ARegionWithOneLongRowIsCutAroundIt) {
  std::vector<std::size_t> starts{0};
  for (std::size_t row = 0; row < 2000; ++row)
    starts.push_back(starts.back() + (row == 1000 ? 700 : row % 3));
  const Kokkos::View<std::size_t*> offsets("offsets", starts.size());
  Kokkos::deep_copy(offsets,
                    Kokkos::View<std::size_t*, Kokkos::HostSpace>(starts.data(), starts.size()));
  const Numbers values = counting("values", {starts.back()}, {100}, 8);
  std::size_t calls = 0;
  Number sum = 0;
  larder::parallel_reduce(
      "rows", 2000, uses(reads(values).region([&](const Box<1>& rows) {
        ++calls;
        return Range{starts[rows.begin[0]], starts[rows.end[0]]};
      })),
      KOKKOS_LAMBDA(int row, Number& own) {
        for (std::size_t at = offsets(row); at < offsets(row + 1); ++at) own += values(at);
      },
      sum);
  EXPECT_EQ(sum, starts.back() * (starts.back() - 1) / 2);
  EXPECT_GT(values.stats().evictions, 0U);
  EXPECT_LT(calls, 500U);
}

KERNEL_TEST(Stager, AStencilLoadsEachElementOnceAndWhatIsOverwrittenNever) {
  const auto u = counting<Grid2>("u", {101, 10}, {4, 10}, 4);
  const auto next = counting<Grid2>("next", {101, 10}, {4, 10}, 4);
  larder::parallel_for(
      "stencil", Box2({0, 0}, {101, 10}), uses(reads(u, {1, constant, 5}), overwrites(next)),
      KOKKOS_LAMBDA(int i, int j) { next(i, j) = u(i - 1, j) + u(i + 1, j); });
  EXPECT_EQ(u.stats().bytes_read, u.size() * sizeof(Number));
  EXPECT_EQ(u.stats().misses, u.page_count());
  EXPECT_EQ(next.stats().bytes_read, 0U);
  EXPECT_EQ(next.stats().bytes_written,
            2 * next.size() * sizeof(Number));  // It was written once before.
  EXPECT_EQ(read_all(next), values_by(1010, [](Number at) {
              return at < 10 ? at + 15 : at >= 1000 ? at - 5 : 2 * at;
            }));
}

TEST(Stager, LoopsOverAViewThatFitsMoveNothingAfterTheFirst) {
  const Numbers x = counting("x", {1000}, {10}, 100);
  add_to(x, 1);
  const PagingStats before = x.stats();
  for (int turn = 0; turn < 5; ++turn) add_to(x, 1);
  EXPECT_EQ(sum_of(x), 499500U + 6000);
  EXPECT_EQ(x.stats().bytes_read, before.bytes_read);
  EXPECT_EQ(x.stats().bytes_written, before.bytes_written);
  EXPECT_EQ(x.stats().hits, before.hits + 600);
}

TEST(Stager, AnotherViewOfTheArraySeesWhatIsSynced) {
  const Store store = Store::open("ram:1MiB");
  const Numbers x = counting("x", {100}, {10}, 10, store);
  const Numbers again = Numbers::open(store, "x");
  EXPECT_EQ(sum_of(again), 4950U);
  add_to(x, 1);
  x.sync();
  EXPECT_EQ(sum_of(again), 5050U);
}

KERNEL_TEST(Stager, ReadsAFileInPlaceAndLeavesItAlone) {
  const TemporaryFolder folder;
  counting("x", {100'003}, {1000}, 1).save_file(folder.path() / "x.npy");
  const Paging small{.page_bytes = 32 * KiB, .cache_bytes = 128 * KiB};
  const auto fixed = PagedView<const Number*>::open_file(folder.path() / "x.npy", small);
  const auto copy = Numbers::open_file(folder.path() / "x.npy", small);
  larder::parallel_for(
      "differences", 100'002, uses(reads(fixed).reach({0}, {1}), updates(copy)),
      KOKKOS_LAMBDA(int i) { copy(i) += fixed(i + 1) - 2 * fixed(i); });
  EXPECT_EQ(sum_of(copy), 2 * 100'002U);
  EXPECT_EQ(read_all(fixed), values_by(100'003, [](Number i) { return i; }));
  EXPECT_GT(fixed.stats().evictions, 0U);
}

TEST(Stager, ThreadsMayRunLoopsInOneCacheAtOnce) {
  const Store store = Store::open("ram:1MiB");
  const Paging shared{.cache = PageCache(1600, 80)};
  std::vector<std::jthread> threads;
  for (const std::size_t size : {90, 120, 1000}) {
    threads.emplace_back([&, size] {
      const Numbers x = Numbers::create(store, std::to_string(size), {size}, shared);
      for (int turn = 0; turn < 30; ++turn) add_to(x, 2);
      EXPECT_EQ(sum_of(x), 60 * size);
    });
  }
}

}  // namespace larder::test
