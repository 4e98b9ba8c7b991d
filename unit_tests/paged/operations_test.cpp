// Subviews, copies, changes of shape, reductions and rows, against the same on ordinary Views.

#include <fstream>
#include <random>

#include "array/array_fixture.hpp"
#include "paged/loops/delayed_queue.hpp"
#include "paged/loops/loop_fixture.hpp"

namespace larder::test {
namespace {

using Span = std::pair<std::size_t, std::size_t>;
using Kokkos::ALL;

template <class View>
auto on_host(const View& view) {
  if constexpr (Kokkos::is_view_v<View>) {
    return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
  } else {
    return larder::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
  }
}

template <class To, class From>
void add_twice(const To& to, const From& from) {
  larder::parallel_for(
      "add twice", policy_over(to.box()), uses(updates(to), reads(from)),
      KOKKOS_LAMBDA(int i, int j) { to(i, j) += 2 * from(i, j); });
}

template <class To, class From>
void roll(const To& to, const From& from) {
  larder::parallel_for(
      "roll", policy_over(to.box()), uses(overwrites(to), reads(from, {1, periodic})),
      KOKKOS_LAMBDA(int i, int j) { to(i, j) = from(i - 1, j) + from(i, j + 1); });
}

/// A paged View and an ordinary one, to which the same is done.
template <class Layout>
class Twins {
  using Cube = PagedView<Number***, Layout>;
  using Other =
      std::conditional_t<detail::is_left<Layout>, Kokkos::LayoutRight, Kokkos::LayoutLeft>;
  using Model = Kokkos::View<Number***, Layout, Kokkos::HostSpace>;
  static constexpr std::size_t slowest = detail::is_left<Layout> ? 2 : 0;

 public:
  enum Kind : std::uint8_t { labelled, in_tiers, in_a_home };

  Twins(unsigned seed, Kind kind)
      : random_(seed), kind_(kind), model_("model", 1 + below(8), 2 + below(8), 1 + below(8)) {
    fill_ = kind == labelled ? 0 : below(2) * 7;
    Kokkos::deep_copy(model_, fill_);
    paged_ = kind == labelled
                 ? Cube("cube", extent(0), extent(1), extent(2))
                 : Cube::create(store_, "cube", {extent(0), extent(1), extent(2)}, paging(), fill_);
  }

  void step() {
    const std::array steps{&Twins::fill,   &Twins::copy_in, &Twins::copy_across,
                           &Twins::loop,   &Twins::resize,  &Twins::append,
                           &Twins::reduce, &Twins::rows,    &Twins::reopen};
    const std::size_t which = model_.size() == 0 ? 4 + below(2) : below(steps.size());
    SCOPED_TRACE(which);
    (this->*steps.at(which))();
    expect_equal(paged_, model_);
    evictions += paged_.stats().evictions;
  }

  std::uint64_t evictions = 0;

 private:
  std::size_t below(std::size_t end) { return random_() % end; }
  std::size_t extent(std::size_t axis) const { return model_.extent(axis); }
  Span run(std::size_t axis) {
    const std::size_t first = below(extent(axis));
    return {first, first + 1 + below(extent(axis) - first)};
  }
  Paging paging() {
    return {.cache_bytes = (64 + below(2) * below(900)) * sizeof(Number),
            .page_shape = {1 + below(4), 1 + below(4), 1 + below(4)}};
  }
  template <class Order = Layout>
  auto noise(std::size_t a, std::size_t b, std::size_t c) {
    const Kokkos::View<Number***, Order, Kokkos::HostSpace> values("noise", a, b, c);
    for (std::size_t i = 0; i < values.size(); ++i) values.data()[i] = below(1000);
    return values;
  }

  template <class Visit>
  static void each(const auto& view, const Visit& visit) {
    for (std::size_t i = 0; i < view.extent(0); ++i) {
      for (std::size_t j = 0; j < view.extent(1); ++j) {
        for (std::size_t k = 0; k < view.extent(2); ++k) visit(i, j, k);
      }
    }
  }

  static void expect_equal(const Cube& paged, const Model& model) {
    ASSERT_EQ(detail::extents_of(paged), detail::extents_of(model));
    ASSERT_EQ(read_all(paged), std::vector(model.data(), model.data() + model.size()));
  }

  void fill() {
    const Span a = run(0);
    const Span c = run(2);
    const std::size_t j = below(extent(1));
    const Number value = below(3);
    larder::deep_copy(larder::subview(larder::subview(paged_, a, ALL, ALL), ALL, j, c), value);
    each(model_, [&](std::size_t x, std::size_t y, std::size_t z) {
      if (x >= a.first && x < a.second && y == j && z >= c.first && z < c.second)
        model_(x, y, z) = value;
    });
    Number one = 9;
    larder::deep_copy(one, larder::subview(paged_, a.first, j, c.first));
    EXPECT_EQ(one, value);
  }

  void copy_in() {
    const std::array cut{run(0), run(1), run(2)};
    const auto part = larder::subview(paged_, cut[0], cut[1], cut[2]);
    const auto values = noise<Other>(part.extent(0), part.extent(1), part.extent(2));
    larder::deep_copy(part, values);
    each(values, [&](std::size_t i, std::size_t j, std::size_t k) {
      model_(cut[0].first + i, cut[1].first + j, cut[2].first + k) = values(i, j, k);
    });
  }

  void copy_across() {
    store_.erase("other");
    const auto other = PagedView<Number***, Other>::create(
        store_, "other", {extent(0), extent(1), extent(2)}, paging());
    larder::deep_copy(other, paged_);
    larder::deep_copy(paged_, 1);
    larder::deep_copy(paged_, other);
  }

  void loop() {
    const std::size_t from = below(extent(1));
    const std::size_t to = (from + 1 + below(extent(1))) % extent(1);
    if (from == to) return;
    const Span a = run(0);
    const std::size_t length = a.second - a.first;
    const auto target = larder::subview(paged_, Span{0, length}, to, ALL);
    const auto source = larder::subview(paged_, a, from, ALL);
    const bool rolls = below(2) == 0;
    rolls ? roll(target, source) : add_twice(target, source);
    for (std::size_t i = 0; i < length; ++i) {
      for (std::size_t k = 0; k < extent(2); ++k) {
        model_(i, to, k) = rolls ? model_(a.first + (i + length - 1) % length, from, k) +
                                       model_(a.first + i, from, (k + 1) % extent(2))
                                 : model_(i, to, k) + 2 * model_(a.first + i, from, k);
      }
    }
  }

  void reshape_model(const std::array<std::size_t, 3>& shape, bool keeps) {
    const Model was = std::exchange(model_, Model("model", shape[0], shape[1], shape[2]));
    each(model_, [&](std::size_t i, std::size_t j, std::size_t k) {
      const bool is_kept = keeps && i < was.extent(0) && j < was.extent(1) && k < was.extent(2);
      model_(i, j, k) = is_kept ? was(i, j, k) : fill_;
    });
  }

  void resize() {
    std::array shape{extent(0), extent(1), extent(2)};
    for (std::size_t& each : shape) each = each != 0 && below(2) == 0 ? each : below(10);
    const bool keeps = below(4) != 0;
    const bool is_same = shape == std::array{extent(0), extent(1), extent(2)};
    const Cube copy = !is_same && below(3) == 0 ? paged_ : Cube();
    const Model was = model_;
    keeps ? larder::resize(paged_, shape[0], shape[1], shape[2])
          : larder::realloc(paged_, shape[0], shape[1], shape[2]);
    reshape_model(shape, keeps);
    if (!copy.is_allocated()) return;
    expect_equal(copy, was);
    larder::deep_copy(copy, 5);
  }

  void append() {
    std::array shape{extent(0), extent(1), extent(2)};
    const std::size_t first = std::exchange(shape[slowest], below(3));
    if (first > 12) return;
    const auto steps = noise(shape[0], shape[1], shape[2]);
    if (shape[slowest] == 1) {
      const Cube held("steps", shape[0], shape[1], shape[2]);
      larder::deep_copy(held, steps);
      if constexpr (slowest == 0) {
        larder::append(paged_, larder::subview(held, 0, ALL, ALL));
      } else {
        larder::append(paged_, larder::subview(held, ALL, ALL, 0));
      }
    } else {
      larder::append(paged_, steps);
    }
    shape[slowest] += first;
    reshape_model(shape, true);
    each(steps, [&](std::size_t i, std::size_t j, std::size_t k) {
      model_(slowest == 0 ? first + i : i, j, slowest == 0 ? k : first + k) = steps(i, j, k);
    });
  }

  void reduce() {
    const std::size_t axis = below(3);
    const std::size_t rows = extent(axis == 0 ? 1 : 0);
    const std::size_t columns = extent(axis == 2 ? 1 : 2);
    const auto sums = Grid2::create(Store::temporary(), "sums", {rows, columns},
                                    {.cache_bytes = 64, .page_shape = {2, 2}}, 3);
    const Kokkos::View<Number**, Other, Kokkos::HostSpace> most("most", rows, columns);
    sum_along(sums, paged_, axis);
    max_along(most, paged_, axis);
    std::vector<Number> summed(sums.size());
    std::vector<Number> largest(sums.size());
    each(model_, [&](std::size_t i, std::size_t j, std::size_t k) {
      const std::size_t at = (axis == 0 ? j : i) * columns + (axis == 2 ? j : k);
      summed[at] += model_(i, j, k);
      largest[at] = std::max(largest[at], model_(i, j, k));
    });
    EXPECT_EQ(read_all(sums), summed);
    EXPECT_EQ(
        values_by(most.size(), [&](std::size_t at) { return most(at / columns, at % columns); }),
        largest);
  }

  void rows() {
    const std::size_t axis = below(3);
    const std::vector<std::size_t> list =
        values_by(1 + below(6), [&](std::size_t /*i*/) { return below(extent(axis)); });
    std::array shape{extent(0), extent(1), extent(2)};
    shape.at(axis) = list.size();
    const Kokkos::View<Number***, Other> out("out", shape[0], shape[1], shape[2]);
    const Kokkos::DefaultExecutionSpace exec;
    gather(exec, out, paged_, list, axis);
    scatter_add(exec, paged_, list, out, axis);
    const auto found = on_host(out);
    const auto element = [&](std::array<std::size_t, 3> at) -> Number& {
      at.at(axis) = list[at.at(axis)];
      return model_(at[0], at[1], at[2]);
    };
    each(found, [&](std::size_t i, std::size_t j, std::size_t k) {
      EXPECT_EQ(found(i, j, k), element({i, j, k}));
    });
    each(found, [&](std::size_t i, std::size_t j, std::size_t k) {
      element({i, j, k}) += found(i, j, k);
    });
  }

  void reopen() {
    if (kind_ == labelled) return;
    paged_.sync();
    paged_ = {};
    if (kind_ == in_a_home) store_ = open_store();
    paged_ = Cube::open(store_, "cube", paging());
  }

  Store open_store() const {
    return kind_ == in_a_home ? store_at(folder_.path(), 400) : Store::open("ram:2000, spill");
  }

  std::mt19937 random_;
  Kind kind_;
  TemporaryFolder folder_;
  Store store_ = open_store();
  Model model_;
  Number fill_ = 0;
  Cube paged_;
};

template <class Layout>
void try_sequences(unsigned first_seed) {
  std::uint64_t evictions = 0;
  for (unsigned seed = first_seed; seed < first_seed + (detail::has_device ? 6 : 24); ++seed) {
    SCOPED_TRACE(seed);
    std::optional<SimulatedBus> bus;
    if (!detail::has_device && seed % 4 == 3) bus.emplace();
    Twins<Layout> twins(seed, static_cast<typename Twins<Layout>::Kind>(seed % 3));
    for (int step = 0; step < 40 && !testing::Test::HasFailure(); ++step) twins.step();
    evictions += twins.evictions;
  }
  EXPECT_GT(evictions, 100U);
}

TEST(Operations, AgreeWithOrdinaryViewsInLayoutRight) { try_sequences<Kokkos::LayoutRight>(0); }
TEST(Operations, AgreeWithOrdinaryViewsInLayoutLeft) { try_sequences<Kokkos::LayoutLeft>(100); }

KERNEL_TEST(Operations, FixedExtentsAndSubviewsInsideAKernel) {
  using Points = PagedView<float* [3]>;
  static_assert(Points::rank() == 2 && Points::rank_dynamic() == 1 &&
                Points::static_extent(1) == 3);
  Points points("points", 4);
  larder::parallel_for(
      "place", 4, uses(overwrites(points).along(0, all)), KOKKOS_LAMBDA(int i) {
        const auto point = larder::subview(points, i, ALL);
        for (int axis = 0; axis < point.extent_int(0); ++axis)
          point(axis) = static_cast<float>(i + 10 * axis);
      });
  larder::resize(points, 5);
  const Points::const_type fixed = PagedView<float**>(points);
  EXPECT_EQ(points.use_count(), 2);
  EXPECT_TRUE(fixed == points && !Points().is_allocated());
  EXPECT_THAT(read_all(larder::subview(fixed, ALL, 2)), testing::ElementsAre(20, 21, 22, 23, 0));
  const Kokkos::View<double*, Kokkos::HostSpace> centre("centre", 3);
  mean_along(centre, larder::subview(points, Span{0, 4}, ALL), 0);
  EXPECT_EQ(centre(1), 11.5);
  EXPECT_THAT(thrown<UsageError>([] { Points(PagedView<float**>("wide", 2, 4)); }),
              mentions("2 x 4", "at 3"));
  EXPECT_EQ(Points::create(Store::temporary(), "p", {7}).size(), 21U);
}

TEST(Operations, MistakesAreRefusedAndChangeNothing) {
  auto x = counting<Grid2>("x", {6, 5}, {2, 2}, 9);
  const std::vector<Number> before = read_all(x);
  const auto refusal = [](const auto& action) { return thrown<UsageError>(action); };
  const auto rows = [&](std::size_t first, std::size_t end) {
    return larder::subview(x, Span{first, end}, ALL);
  };
  EXPECT_THAT(refusal([&] { larder::subview(x, -1, ALL); }), mentions("index -1", "axis 0", "'x'"));
  EXPECT_THAT(refusal([&] { rows(2, 7); }), mentions("[2, 7)", "extent is 6"));
  EXPECT_THAT(refusal([&] { larder::deep_copy(rows(0, 3), rows(2, 5)); }), mentions("overlap"));
  EXPECT_THAT(refusal([&] { add_twice(rows(0, 3), rows(2, 5)); }), mentions("overlaps"));
  EXPECT_THAT(refusal([&] { larder::deep_copy(rows(0, 2), rows(2, 5)); }),
              mentions("2 x 5", "3 x 5"));
  EXPECT_THAT(refusal([&] { larder::resize(x, std::size_t{1} << 40, std::size_t{1} << 40); }),
              mentions("overflow"));
  EXPECT_THAT(refusal([&] { larder::append(x, Numbers("step", 4)); }), mentions("6 x 5"));
  EXPECT_THAT(refusal([&] { sum_along(Numbers("sums", 5), x, 1); }), mentions("gives 6"));
  EXPECT_THAT(refusal([&] { sum_along(Numbers("sums", 5), x, 2); }), mentions("no axis 2"));
  EXPECT_EQ(read_all(x), before);
}

TEST(Operations, ALongAxisIsReducedInSegments) {
  const Numbers x = counting("x", {100'000}, {1000}, 40);
  const Kokkos::View<double, Kokkos::HostSpace> mean("mean");
  mean_along(mean, x, 0);
  EXPECT_EQ(mean(), 49'999.5);
  EXPECT_EQ(x.stats().bytes_read, 800'000U);
}

TEST(Operations, FillingAndGrowingMoveNoStoredPage) {
  const TemporaryFolder folder;
  const Store store = store_at(folder.path());
  auto x = Grid2::create(store, "x", {40, 8}, {.cache_bytes = 1024, .page_shape = {4, 8}});
  larder::deep_copy(x, 3);
  x.sync();
  EXPECT_EQ(x.stats().bytes_read, 0U);
  const auto reader = Grid2::open(store_at(folder.path()), "x");
  std::filesystem::create_hard_link(folder.path() / "x/9.0", folder.path() / "same");
  larder::resize(x, 90, 11);
  EXPECT_EQ(std::filesystem::hard_link_count(folder.path() / "same"), 2U);
  EXPECT_EQ(read_all(reader), std::vector<Number>(320, 3));
  larder::subview(x, Span{39, 41}, 7).save_file(folder.path() / "edge.npy");
  EXPECT_THAT(read_all(Numbers::open_file(folder.path() / "edge.npy")), testing::ElementsAre(3, 0));
}

std::size_t bytes_read_by_process() {
  std::string name;
  std::size_t bytes = 0;
  std::ifstream("/proc/self/io") >> name >> bytes;
  return bytes;
}

TEST(Operations, TransposingOnADiskReadsLittleMoreThanTheArray) {
  using Left = PagedView<Number**, Kokkos::LayoutLeft>;
  const TemporaryFolder folder;
  const Store store = store_at(folder.path());
  const Paging small{.page_bytes = 16 * KiB, .cache_bytes = 256 * KiB};
  const auto right = counting<Grid2>("right", {512, 512}, {4, 512}, 16, store);
  const std::size_t bytes = right.size() * sizeof(Number);
  right.sync();
  right.save_file(folder.path() / "a.npy");
  const auto costs = [&](const auto& from, const Store& target, const char* name) {
    const Left to = Left::create(target, name, {512, 512}, small);
    const std::size_t before = bytes_read_by_process();
    larder::deep_copy(to, from);
    const std::size_t read = bytes_read_by_process() - before;
    EXPECT_EQ(on_host(to)(300, 7), 300U * 512 + 7);
    return read;
  };
  EXPECT_LE(costs(right, store, "on disk"), 3 * bytes);
  EXPECT_LE(costs(right, Store::open("ram:64MiB"), "in memory"), 3 * bytes);
  EXPECT_LE(costs(Left::const_type::open_file(folder.path() / "a.npy", small),
                  Store::open("ram:64MiB"), "file"),
            3 * bytes);
}

TEST(Operations, AViewThatDecodesFarMoreThanItUsesSuggestsOtherPages) {
  using Cube = PagedView<float***>;
  const TemporaryFolder folder;
  const Store store = store_at(folder.path());
  const auto series_of = [&](const char* name, const Paging& paging) {
    const Cube cube = Cube::create(store, name, {512, 32, 32}, paging);
    larder::deep_copy(cube, 1);
    cube.sync();
    const Cube again = Cube::open(store, name, {.cache_bytes = MiB});
    EXPECT_EQ(read_all(larder::subview(again, ALL, 5, 6)), std::vector<float>(512, 1));
    return again.decoding();
  };
  const DecodingStats slices = series_of("slices", {.page_bytes = 64 * KiB});
  EXPECT_EQ(slices.bytes_decoded, 2 * MiB);
  EXPECT_THAT(slices.better_page_shape, testing::ElementsAre(512, 1, 8));
  std::ostringstream text;
  report(text);
  EXPECT_THAT(text.str(), testing::HasSubstr("store it in pages of 512"));
  const DecodingStats series = series_of("series", {.read_together = {0}});
  EXPECT_EQ(series.bytes_decoded, 16 * KiB);
  EXPECT_THAT(series.better_page_shape, testing::IsEmpty());
}

TEST(Operations, RowsOfAFileAreReadAlone) {
  const TemporaryFolder folder;
  counting<Grid2>("table", {20'000, 4}, {5000, 4}, 2).save_file(folder.path() / "a.npy");
  const std::vector<int> rows{19'999, 3, 7000, 3};
  for (const bool maps : {true, false}) {
    const auto table = Grid2::const_type::open_file(
        folder.path() / "a.npy",
        {.page_bytes = 64 * KiB, .cache_bytes = 64 * KiB, .map_file = maps});
    const Kokkos::View<Number**> out("out", 4, 4);
    gather(Kokkos::DefaultExecutionSpace(), out, table, rows);
    table.check();
    const auto found = on_host(out);
    for (std::size_t i = 0; i < 4; ++i)
      EXPECT_EQ(found(i, 3), static_cast<Number>(4 * rows[i] + 3));
    EXPECT_LE(table.stats().bytes_read, 128U);
  }
}

}  // namespace
}  // namespace larder::test
