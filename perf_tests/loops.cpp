// Ordinary loops over paged Views. Where they fit, the same body on ordinary pooled Views is the
// peer. Where they do not, programs that move the data by hand are.

#include <deque>

#include "by_hand.hpp"
#include "cached_file.hpp"
#include "loop_bodies.hpp"

namespace bench {
namespace {

template <class Data>
using Pooled = Kokkos::View<Data, Kokkos::LayoutRight, larder::DeviceSpace>;

/// A paged View and an ordinary one, with the same values.
template <class Data>
struct Pair {
  using Host = Kokkos::View<Data, Kokkos::LayoutRight, Kokkos::HostSpace>;

  template <class ValueAt, class... Extents>
  explicit Pair(const ValueAt& value_at, Extents... extents)
      : paged("paged", extents...), plain("plain", extents...) {
    const Host host("host", extents...);
    for (std::size_t i = 0; i < host.size(); ++i) host.data()[i] = value_at(i);
    Kokkos::deep_copy(plain, host);
    larder::deep_copy(paged, host);
  }

  // A compiler may fuse the two kernels' multiplications differently.
  bool agrees() const {
    const auto expected = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), plain);
    Values found(paged.size());
    paged.read({0, found.size()}, found.data());
    return paged.stats().evictions == 0 &&
           std::equal(found.begin(), found.end(), expected.data(),
                      [](double a, double b) { return std::abs(a - b) < 1e-9; });
  }

  larder::PagedView<Data> paged;
  Pooled<Data> plain;
};

double sample(std::size_t i) { return static_cast<double>(i * i % 1021); }

template <class Loop>
std::function<void()> repeated(int times, const Loop& loop) {
  return [=] {
    for (int turn = 0; turn < times; ++turn) loop();
    Kokkos::fence();
  };
}

template <int radius>
void resident_stencil(benchmark::State& state, int size, int times) {
  const Pair<double***> u(sample, size, size, size);
  const Pair<double***> next(sample, size, size, size);
  const int end = size - radius;
  const Cube3 interior({radius, radius, radius}, {end, end, end});
  const Cube3 in_lines({radius, radius, radius}, {end, end, end},
                       has_device ? Cube3::tile_type{} : Cube3::tile_type{8, 8, size});
  const Star<radius, Pooled<double***>> plain{u.plain, next.plain};
  compare(
      state, times,
      repeated(times,
               [&] {
                 larder::parallel_for(
                     "bench::star", interior,
                     larder::uses(larder::reads(u.paged, {radius}), larder::overwrites(next.paged)),
                     Star<radius, PagedCube>{u.paged, next.paged});
               }),
      {{"Kokkos", repeated(times, [&] { Kokkos::parallel_for("bench::star", interior, plain); })},
       {"Kokkos, tiled by hand",
        repeated(times, [&] { Kokkos::parallel_for("bench::star", in_lines, plain); })}});
  require(state, next.agrees(), "Kokkos");
}

void stencil_in_tiles(benchmark::State& state, int size) {
  const Pair<double***> u(sample, size, size, size);
  const Pair<double***> next(sample, size, size, size);
  const int end = size - 4;
  compare(state, 1,
          repeated(1, [&] { star_in_tiles(next.paged, u.paged, {{4, 4, 4}, {end, end, end}}); }),
          {{"Kokkos", repeated(1, [&] {
              Kokkos::parallel_for("bench::star", Cube3({4, 4, 4}, {end, end, end}),
                                   Star<4, Pooled<double***>>{u.plain, next.plain});
            })}});
  require(state, next.agrees(), "Kokkos");
}

void resident_update(benchmark::State& state, std::size_t size) {
  const Pair<double*> x(sample, size);
  compare(state, 1,
          repeated(1,
                   [&] {
                     larder::parallel_for("bench::update", size,
                                          larder::uses(larder::updates(x.paged)),
                                          Relax<larder::PagedView<double*>>{x.paged});
                   }),
          {{"Kokkos", repeated(1, [&] {
              Kokkos::parallel_for("bench::update", size, Relax<Pooled<double*>>{x.plain});
            })}});
  require(state, x.agrees(), "Kokkos");
}

// Rows have 5 to 9 entries, near the diagonal and far from it.
void resident_product(benchmark::State& state, std::size_t rows) {
  std::vector<int> begins{0};
  std::vector<int> places;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t entry = 0; entry < 5 + row % 5; ++entry)
      places.push_back(static_cast<int>((row + entry * entry * entry * entry * 11) % rows));
    begins.push_back(static_cast<int>(places.size()));
  }
  const Pair<int*> starts([&](std::size_t i) { return begins[i]; }, rows + 1);
  const Pair<int*> columns([&](std::size_t i) { return places[i]; }, places.size());
  const Pair<double*> values(sample, places.size());
  const Pair<double*> x(sample, rows);
  const Pair<double*> y(sample, rows);
  const auto entries = [&](const larder::Box<1>& part) {
    return larder::Box<1>{{begins[part.begin[0]]}, {begins[part.end[0]]}};
  };
  compare(state, 1,
          repeated(1,
                   [&] {
                     larder::parallel_for(
                         "bench::product", rows,
                         larder::uses(larder::reads(starts.paged).reach({0}, {1}),
                                      larder::reads(columns.paged).region(entries),
                                      larder::reads(values.paged).region(entries),
                                      larder::reads(x.paged).whole(), larder::overwrites(y.paged)),
                         Product<larder::PagedView<int*>, larder::PagedView<double*>>{
                             starts.paged, columns.paged, values.paged, x.paged, y.paged});
                   }),
          {{"Kokkos", repeated(1, [&] {
              Kokkos::parallel_for(
                  "bench::product", rows,
                  Product<Pooled<int*>, Pooled<double*>>{starts.plain, columns.plain, values.plain,
                                                         x.plain, y.plain});
            })}});
  require(state, y.agrees(), "Kokkos");
}

Values planes_of_samples(std::size_t planes) {
  Values values(planes * plane);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = sample(i);
  return values;
}

// Its cache is an eighth of it.
PagedCube paged_copy(const larder::Store& store, const std::string& name, const Values& values) {
  const auto view = PagedCube::create(store, name, {values.size() / plane, side, side},
                                      {.cache_bytes = values.size() * sizeof(double) / 8});
  view.write({0, values.size()}, values.data());
  return view;
}

void sweep(bool has_halo, const PagedCube& u, const PagedCube& next) {
  const auto all = larder::policy_over(u.box());
  if (!has_halo)
    return larder::parallel_for("bench::update", all, larder::uses(larder::updates(u)),
                                Relax<PagedCube>{u});
  larder::parallel_for(
      "bench::smooth", all,
      larder::uses(larder::reads(u, {1, larder::periodic}), larder::overwrites(next)),
      Blend<PagedCube>{u, next});
}

Sweep sweep_by_hand(bool has_halo) {
  if (!has_halo)
    return {Sweep::updates, [](const Slab& slab) { update(slab.out, slab.planes, slab.exec); }};
  return {Sweep::has_halo, [](const Slab& slab) {
            smooth(slab.out, slab.in, slab.below, slab.above, slab.planes, slab.exec);
          }};
}

bool holds(const PagedCube& view, const Values& expected) {
  Values found(view.size());
  view.read({0, found.size()}, found.data());
  return view.stats().evictions > 0 && std::ranges::equal(found, expected, [](double a, double b) {
           return std::abs(a - b) < 1e-9;
         });
}

void from_ram(benchmark::State& state, bool has_halo) {
  const Values values = planes_of_samples(is_short ? 24 : side);
  const larder::Store store = larder::Store::open("ram:2GiB");
  const PagedCube u = paged_copy(store, "u", values);
  const PagedCube next = has_halo ? paged_copy(store, "next", values) : u;
  const Sweep job = sweep_by_hand(has_halo);
  std::deque<Buffered> programs;
  std::vector<Peer> peers;
  for (const Buffered::Buffers buffers : {Buffered::two, Buffered::one}) {
    Buffered& program =
        programs.emplace_back(values, buffers, false, values.size() * sizeof(double) / 8);
    program.tune(job);
    peers.push_back({program.name(), [&] { program.sweep(job); }});
  }
  compare(state, 1, repeated(1, [&] { sweep(has_halo, u, next); }), peers);
  for (Buffered& program : programs)
    require(state, holds(next, program.result(has_halo)), program.name());
}

void tenfold(benchmark::State& state) {
  const auto cubes = [](std::size_t planes) {
    const larder::Store store = larder::Store::open("ram:4GiB");
    const auto cube = [&](const char* name) {
      return PagedCube::create(store, name, {is_short ? planes / 8 : planes, side, side},
                               {.cache_bytes = 8 * MiB}, 1.0);
    };
    const std::array both{cube("u"), cube("next")};
    sweep(false, both[0], both[0]);
    return both;
  };
  const std::array small = cubes(96);
  const std::array large = cubes(960);
  compare(state, 1, [&] { sweep(true, large[0], large[1]); },
          {{"itself on a tenth", [&] { sweep(true, small[0], small[1]); }}});
}

// It reads a home that is not cached, and ends when the result is durable there.
void from_a_cold_disk(benchmark::State& state, const std::string& folder, bool has_halo) {
  const Values values = planes_of_samples(is_short ? 24 : 456);
  paged_copy(larder::Store::open("dir:" + folder), "u", values).sync();
  const larder::Store store = larder::Store::open("dir:" + folder);
  const larder::Paging eighth{.cache_bytes = values.size() * sizeof(double) / 8};
  const auto u = PagedCube::open(store, "u", eighth);
  const auto next =
      has_halo ? PagedCube::create(store, "next", {u.extent(0), side, side}, eighth) : u;
  drop_from_the_systems_cache(folder);
  for ([[maybe_unused]] auto round : state) {
    state.counters["seconds"] = seconds_of([&] {
      sweep(has_halo, u, next);
      next.sync();
    });
  }
  InMemory<larder::DeviceSpace> in_core("in core", values);
  in_core.sweep(sweep_by_hand(has_halo));
  require(state, holds(next, in_core.result(has_halo)), in_core.name());
}

}  // namespace

// One pass, as the caller times fio between its runs.
void add_cold_loops(const std::string& folder) {
  for (const bool has_halo : {false, true}) {
    benchmark::RegisterBenchmark(
        has_halo ? "cold/stencil" : "cold/update",
        [=](benchmark::State& state) { from_a_cold_disk(state, folder, has_halo); })
        ->Iterations(1);
  }
}

void add_loops() {
  const int size = is_short ? 41 : 301;
  const auto cells = static_cast<std::size_t>(size) * size * size;
  add("loops/resident/7_points",
      [=](benchmark::State& state) { resident_stencil<1>(state, size, 1); });
  add("loops/resident/25_points",
      [=](benchmark::State& state) { resident_stencil<4>(state, size, 1); });
  add("loops/resident/update", [=](benchmark::State& state) { resident_update(state, cells); }, 31);
  add(
      "loops/resident/csr", [=](benchmark::State& state) { resident_product(state, cells / 6); },
      31);
  add("loops/tiny/7_points",
      [](benchmark::State& state) { resident_stencil<1>(state, 33, is_short ? 2 : 500); });
  add("loops/tiles/25_points", [=](benchmark::State& state) { stencil_in_tiles(state, size); });
  add("loops/x8/update", [](benchmark::State& state) { from_ram(state, false); });
  add("loops/x8/stencil", [](benchmark::State& state) { from_ram(state, true); });
  add("scaling/loop", tenfold, 5);
}

}  // namespace bench
