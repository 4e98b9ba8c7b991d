// Tile loops against in-core kernels and, out of core, against hand-written double buffering.

#include <larder/larder.hpp>

#include "side_by_side.hpp"

namespace bench::tiles {

constexpr int side = 384;
constexpr std::size_t plane = std::size_t{side} * side;
constexpr std::size_t elements = plane * side;
constexpr std::size_t bytes = elements * sizeof(double);
constexpr int width = 16;
constexpr int clusters = 8;

using Cube = larder::PagedView<double***>;
using Rows = larder::PagedView<double**>;
using Plain = Kokkos::View<double*, larder::DeviceSpace>;  // In huge pages, as frames are.
using Sums = Kokkos::View<double*, Kokkos::HostSpace>;

// The work itself, on a run of `planes` planes. A stencil's input has one more on each side, at
// `below` and `above`.

void update(double* x, std::size_t planes) {
  Kokkos::parallel_for(
      "bench::update", planes * plane, KOKKOS_LAMBDA(std::size_t i) { x[i] = 0.5 * x[i] + 1; });
}

KOKKOS_INLINE_FUNCTION double blend(double own, double a, double b, double c, double d, double e,
                                    double f) {
  return 0.4 * own + 0.1 * (a + b + c + d + e + f);
}

// Rows go in blocks, so that the three planes of a block stay in a core's cache.
void smooth(double* out, const double* in, const double* below, const double* above, int planes) {
  constexpr int block = larder::detail::has_device ? 1 : 32;
  using Policy = Kokkos::TeamPolicy<>;
  Kokkos::parallel_for(
      "bench::smooth", Policy(side / block * planes, larder::detail::has_device ? 128 : 1),
      KOKKOS_LAMBDA(const Policy::member_type& team) {
        const int i = team.league_rank() % planes;
        for (int j = team.league_rank() / planes * block, last = j + block; j < last; ++j) {
          const std::size_t row = std::size_t{side} * j;
          const double* __restrict own = in + i * plane + row;
          const double* __restrict under = i == 0 ? below + row : own - plane;
          const double* __restrict over = i == planes - 1 ? above + row : own + plane;
          const double* __restrict front = j == 0 ? own + plane - side : own - side;
          const double* __restrict back = j == side - 1 ? own + side - plane : own + side;
          double* __restrict to = out + i * plane + row;
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, 1, side - 1), [&](int k) {
            to[k] = blend(own[k], under[k], over[k], front[k], back[k], own[k - 1], own[k + 1]);
          });
          Kokkos::single(Kokkos::PerTeam(team), [&] {
            constexpr int end = side - 1;
            to[0] = blend(own[0], under[0], over[0], front[0], back[0], own[end], own[1]);
            to[end] =
                blend(own[end], under[end], over[end], front[end], back[end], own[end - 1], own[0]);
          });
        }
      });
}

KOKKOS_INLINE_FUNCTION void assign(const double* point, const double* centres, double* sums) {
  int nearest = 0;
  double least = INFINITY;
  for (int c = 0; c < clusters; ++c) {
    double distance = 0;
    for (int d = 0; d < width; ++d)
      distance += (point[d] - centres[c * width + d]) * (point[d] - centres[c * width + d]);
    nearest = distance < least ? c : nearest;
    least = Kokkos::min(least, distance);
  }
  for (int d = 0; d < width; ++d) sums[nearest * width + d] += point[d];
}

struct Assignment {
  using value_type = double[];
  std::size_t value_count = std::size_t{clusters} * width;
  const double* points;
  const double* centres;
  KOKKOS_FUNCTION void operator()(std::size_t i, double* sums) const {
    assign(points + i * width, centres, sums);
  }
};

double k_means(const double* points, const Plain& centres, std::size_t planes) {
  const Sums sums("sums", clusters * width);
  Kokkos::parallel_reduce("bench::k_means", planes * plane / width,
                          Assignment{.points = points, .centres = centres.data()}, sums);
  Kokkos::fence();
  return sums(0);
}

// The same by tile loops.

void update(const Cube& x) {
  larder::for_each_tile(
      "bench::update", larder::TilePolicy(x.box(), larder::updates(x)),
      KOKKOS_LAMBDA(const larder::Tile<3>& tile, Cube::tile_type own) {
        tile.for_each([&](int i, int j, int k) { own(i, j, k) = 0.5 * own(i, j, k) + 1; });
      });
  x.check();
}

void smooth(const Cube& next, const Cube& u) {
  larder::for_each_tile(
      "bench::smooth",
      larder::TilePolicy(u.box(), larder::reads(u, {1, larder::periodic}),
                         larder::overwrites(next)),
      KOKKOS_LAMBDA(const larder::Tile<3>& tile, Cube::const_tile_type in, Cube::tile_type out) {
        tile.for_each([&](int i, int j, int k) {
          out(i, j, k) =
              blend(in(i + 1, j + 1, k + 1), in(i, j + 1, k + 1), in(i + 2, j + 1, k + 1),
                    in(i + 1, j, k + 1), in(i + 1, j + 2, k + 1), in(i + 1, j + 1, k),
                    in(i + 1, j + 1, k + 2));
        });
      });
  next.check();
}

double k_means(const Rows& points, const Plain& centres) {
  const Sums sums("sums", clusters * width);
  larder::reduce_tiles(
      "bench::k_means", larder::TilePolicy(points.box(), larder::reads(points)),
      KOKKOS_LAMBDA(const larder::Tile<2>& tile, Rows::const_tile_type rows, double* own) {
        Kokkos::parallel_for(Kokkos::TeamThreadRange(tile.team, tile.extent(0)),
                             [&](int i) { assign(&rows(i, 0), centres.data(), own); });
      },
      sums);
  return sums(0);
}

Plain pattern(std::size_t size) {
  const Plain values("values", size);
  Kokkos::parallel_for(
      "bench::pattern", size,
      KOKKOS_LAMBDA(std::size_t i) { values(i) = static_cast<double>(i * i % 1021); });
  return values;
}

/// An array outside the compute's memory, brought in by slabs through two buffers. Device builds
/// copy on a second instance while the default one computes; on a CPU all cores do each in turn,
/// in one buffer that stays in their caches.
class Streamed {
 public:
  static constexpr int thickest = 24;
  int slab = 0;
  using Pinned = Kokkos::View<double*, larder::PinnedSpace>;

  /// Chooses the slab with which `job` is fastest.
  template <class Job>
  void tune(const Job& job) {
    std::pair<double, int> best{INFINITY, 0};
    for (const int planes : {1, 2, 4, 8, 16, thickest, 1, 2, 4, 8, 16, thickest}) {
      slab = planes;
      best = std::min(best, {seconds_of(job), planes});
    }
    slab = best.second;
    Kokkos::deep_copy(data_, pattern(elements));
  }

  /// `work(out, in)` gets a slab, with `halo` planes on each side. With a halo, the results go to
  /// another array.
  template <class Work>
  void sweep(int halo, bool writes, const Work& work) {
    const Kokkos::DefaultExecutionSpace compute;
    load(0, halo);
    for (int first = 0; first < side; first += slab) {
      const int turn = turn_of(first);
      bus_.fence();
      const Plain& out = halo != 0 ? out_[turn] : in_[turn];
      work(out.data(), in_[turn].data());
      if (first + slab < side && larder::detail::has_device) load(first + slab, halo);
      compute.fence();
      if (writes)
        move(Kokkos::subview(halo != 0 ? results_ : data_, planes(first, slab)),
             Kokkos::subview(out, planes(0, slab)));
      if (first + slab < side && !larder::detail::has_device) load(first + slab, halo);
    }
    bus_.fence();
  }

  double at(bool of_results, std::size_t i) const { return (of_results ? results_ : data_)(i); }

 private:
  int turn_of(int first) const { return larder::detail::has_device ? first / slab % 2 : 0; }
  static std::pair<std::size_t, std::size_t> planes(int first, int count) {
    return {first * plane, (first + count) * plane};
  }

  template <class To, class From>
  void move(const To& to, const From& from) const {
    if constexpr (larder::detail::has_device) {
      Kokkos::deep_copy(bus_, to, from);
    } else {
      const std::size_t part = to.size() / 8;
      Kokkos::parallel_for("bench::move",
                           Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, 8),
                           [&](std::size_t i) {
                             std::memcpy(&to(i * part), &from(i * part), part * sizeof(double));
                           });
    }
  }

  void load(int first, int halo) {
    const Plain& to = in_[turn_of(first)];
    move(Kokkos::subview(to, planes(halo, slab)), Kokkos::subview(data_, planes(first, slab)));
    if (halo == 0) return;
    move(Kokkos::subview(to, planes(0, 1)),
         Kokkos::subview(data_, planes((first + side - 1) % side, 1)));
    move(Kokkos::subview(to, planes(slab + 1, 1)),
         Kokkos::subview(data_, planes((first + slab) % side, 1)));
  }

  Pinned data_{"data", elements};
  Pinned results_{"results", elements};
  std::array<Plain, 2> in_{Plain("in", (thickest + 2) * plane),
                           Plain("in", (thickest + 2) * plane)};
  std::array<Plain, 2> out_{Plain("out", thickest* plane), Plain("out", thickest* plane)};
  Kokkos::DefaultExecutionSpace bus_ =
      larder::detail::has_device
          ? Kokkos::Experimental::partition_space(Kokkos::DefaultExecutionSpace(), 1, 1)[1]
          : Kokkos::DefaultExecutionSpace();
};

bool is_resident(const benchmark::State& state) { return state.range(0) == 1; }

template <class View, class... Extents>
View paged(const benchmark::State& state, std::vector<std::size_t> page, Extents... extents) {
  const View view = View::create(larder::Store::open("ram:1GiB"), "x", {extents...},
                                 {.cache_bytes = bytes / static_cast<std::size_t>(state.range(0)),
                                  .page_shape = std::move(page)});
  const auto values = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), pattern(elements));
  view.write({0, elements}, values.data());
  return view;
}

// What the baseline moves, as a share of what a plain copy does in the same time. Out of core on a
// device, that copy crosses the bus.
void rate_baseline(benchmark::State& state, double bytes_moved) {
  const Plain to("to", elements);
  const Plain from = pattern(elements);
  const Streamed::Pinned far("far", elements);
  double seconds = INFINITY;
  const bool by_bus = larder::detail::has_device && !is_resident(state);
  for (int round = 0; round < 5; ++round) {
    seconds = std::min(seconds, seconds_of([&] {
                         if (by_bus) Kokkos::deep_copy(to, far);
                         if (!by_bus) Kokkos::deep_copy(to, from);
                       }));
  }
  state.counters["baseline_share"] =
      bytes_moved / state.counters["baseline_s"] / ((by_bus ? 1 : 2) * bytes / seconds);
}

void expect_equal(benchmark::State& state, const Cube& ours,
                  const std::function<double(std::size_t)>& theirs) {
  std::vector<double> values(elements);
  ours.read({0, elements}, values.data());
  for (std::size_t i = 0; i < elements; i += 997) {
    if (std::abs(values[i] - theirs(i)) > 1e-9) return state.SkipWithError("the results differ");
  }
}

void tile_update(benchmark::State& state) {
  const auto x = paged<Cube>(state, {1, side / 2, side}, side, side, side);
  if (is_resident(state)) {
    const Plain plain = pattern(elements);
    side_by_side(
        state, 1, [&] { update(x); }, [&] { update(plain.data(), side), Kokkos::fence(); });
    expect_equal(state, x, Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), plain));
  } else {
    Streamed streamed;
    const auto job = [&] {
      streamed.sweep(0, true, [&](double* out, double* /*same*/) { update(out, streamed.slab); });
    };
    streamed.tune(job);
    side_by_side(state, 1, [&] { update(x); }, job);
    expect_equal(state, x, [&](std::size_t i) { return streamed.at(false, i); });
  }
  rate_baseline(state, 2.0 * bytes);
}

void tile_stencil(benchmark::State& state) {
  // Out of core, the cache holds three planes of pages. The others are the default, cubes and
  // planes.
  std::vector<std::size_t> page{is_resident(state) ? 64U : 16U, is_resident(state) ? 64U : 32U,
                                side};
  if (state.range(1) == 1) page.clear();
  if (state.range(1) == 2) page = {64, 64, 64};
  if (state.range(1) == 3) page = {1, side, side};
  const auto u = paged<Cube>(state, page, side, side, side);
  const auto next = paged<Cube>(state, page, side, side, side);
  if (is_resident(state)) {
    const Plain in = pattern(elements);
    const Plain out("out", elements);
    side_by_side(
        state, 1, [&] { smooth(next, u); },
        [&] {
          smooth(out.data(), in.data(), in.data() + elements - plane, in.data(), side),
              Kokkos::fence();
        });
    expect_equal(state, next, Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), out));
  } else {
    Streamed streamed;
    const auto work = [&](double* out, double* in) {
      smooth(out, in + plane, in, in + (streamed.slab + 1) * plane, streamed.slab);
    };
    const auto job = [&] { streamed.sweep(1, true, work); };
    streamed.tune(job);
    side_by_side(state, 1, [&] { smooth(next, u); }, job);
    state.counters["loads_per_sweep"] = static_cast<double>(u.stats().bytes_read) / bytes /
                                        static_cast<double>(state.iterations() + 1);
    expect_equal(state, next, [&](std::size_t i) { return streamed.at(true, i); });
  }
  rate_baseline(state, 2.0 * bytes);
}

void tile_k_means(benchmark::State& state) {
  const auto points = paged<Rows>(state, {4096, width}, elements / width, width);
  const Plain centres = pattern(std::size_t{clusters} * width);
  double ours = 0;
  double theirs = 0;
  if (is_resident(state)) {
    const Plain plain = pattern(elements);
    side_by_side(
        state, 1, [&] { ours = k_means(points, centres); },
        [&] { theirs = k_means(plain.data(), centres, side); });
  } else {
    Streamed streamed;
    const auto job = [&] {
      theirs = 0;
      streamed.sweep(0, false, [&](double* /*same*/, double* in) {
        theirs += k_means(in, centres, streamed.slab);
      });
    };
    streamed.tune(job);
    side_by_side(state, 1, [&] { ours = k_means(points, centres); }, job);
  }
  if (ours != theirs) state.SkipWithError("the results differ");
  rate_baseline(state, bytes);
}

// The time for each byte at ten times the data, over that at once.
void tile_scaling(benchmark::State& state) {
  const auto cube = [](std::size_t planes) {
    return Cube::create(larder::Store::open("ram:2GiB"), "x", {planes, 256, 256},
                        {.cache_bytes = 24 * MiB, .page_shape = {16, 32, 256}}, 1.0);
  };
  const std::array small{cube(192), cube(192)};
  const std::array large{cube(1920), cube(1920)};
  update(small[0]);
  update(large[0]);
  side_by_side(state, 1, [&] { smooth(large[1], large[0]); }, [&] { smooth(small[1], small[0]); });
}

void snapshot(benchmark::State& state) {
  const auto store = larder::Store::open("ram:2GiB");
  const auto x = larder::PagedView<double*>::create(
      store, "x", {elements}, {.page_bytes = static_cast<std::size_t>(state.range(0) * KiB)});
  const std::vector<double> values(elements, 1.0);
  std::vector<double> copy(elements);
  x.write({0, elements}, values.data());
  int taken = 0;
  side_by_side(
      state, 1, [&] { x.snapshot(std::to_string(++taken)); },
      [&] { std::memcpy(copy.data(), values.data(), bytes), benchmark::ClobberMemory(); });
}

BENCHMARK(tile_update)->ArgName("times_the_cache")->Arg(1)->Arg(8)->Apply(in_rounds);
BENCHMARK(tile_k_means)->ArgName("times_the_cache")->Arg(1)->Arg(8)->Apply(in_rounds);
BENCHMARK(tile_stencil)
    ->ArgNames({"times_the_cache", "pages"})
    ->ArgsProduct({{1}, {0, 1, 2, 3}})
    ->Args({8, 0})
    ->Apply(in_rounds);
BENCHMARK(tile_scaling)->Apply(in_rounds);
BENCHMARK(snapshot)->ArgName("page_KiB")->Arg(256)->Arg(1024)->Apply(in_rounds);

}  // namespace bench::tiles
