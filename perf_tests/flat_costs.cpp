// Calls whose cost must not grow with what they do not involve. Each is timed beside ten times as
// much of that.

#include <unistd.h>

#include <filesystem>
#include <map>
#include <numeric>

#include "comparison.hpp"
#include "tile_kernels.hpp"

namespace bench {
namespace {

using Line = larder::PagedView<double*>;

template <class Call>
double seconds_of_many(int calls, const Call& call) {
  call();
  return seconds_of([&] {
    for (int turn = 0; turn < calls; ++turn) call();
  });
}

void against_a_tenth(benchmark::State& state, int calls, std::size_t size,
                     const std::function<double(std::size_t)>& timed) {
  size = is_short ? 20 : size;
  compare_timed(state, calls, {{"larder", [&] { return timed(size); }}, {"itself on a tenth", [&] {
                                                                           return timed(size / 10);
                                                                         }}});
}

void beside_other_views(benchmark::State& state, const std::function<void(const Line&)>& call) {
  against_a_tenth(state, 200, 10'000, [&](std::size_t count) {
    const larder::Store store = larder::Store::temporary();
    std::vector<Line> views;
    while (views.size() < count)
      views.push_back(Line::create(store, std::to_string(views.size()), {100}));
    return seconds_of_many(200, [&] { call(views.front()); });
  });
}

void read_by_pagers(const Line& x) {
  Kokkos::parallel_for(
      "bench::read", Kokkos::TeamPolicy<>(static_cast<int>(x.page_count()), 1),
      KOKKOS_LAMBDA(const larder::Team& team) {
        larder::Pager pager(team, x.pins(1));
        (void)pager.fetch(x, x.page_range(team.league_rank()), larder::read);
      });
}

void sync_beside_frames(benchmark::State& state) {
  against_a_tenth(state, 1000, 100'000, [](std::size_t pages) {
    const auto x = Line::create(larder::Store::temporary(), "x", {pages * 32},
                                {.page_bytes = 256, .cache_bytes = pages * 256});
    read_by_pagers(x);
    return seconds_of_many(1000, [&] { x.sync(); });
  });
}

// The processor's time, as the disk's would hide it.
void checkpoint_beside_kept_ones(benchmark::State& state) {
  const auto folder =
      std::filesystem::temp_directory_path() / ("larder-bench-" + std::to_string(::getpid()));
  const larder::Store store = larder::Store::open("dir:" + folder.native());
  std::map<std::size_t, std::int64_t> steps;
  against_a_tenth(state, 10, 1000, [&](std::size_t kept) {
    std::int64_t& step = steps[kept];
    const auto save = [&] {
      larder::checkpoint(store, std::to_string(kept), ++step, {{"value", 1.0}}, {.keep = kept});
    };
    while (step < static_cast<std::int64_t>(kept)) save();
    const std::clock_t start = std::clock();
    for (int turn = 0; turn < 10; ++turn) save();
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  });
  std::filesystem::remove_all(folder);
}

// Shelves stay for good, so the two sizes cannot take turns. Each allocation is a new peak.
void allocation_beside_shelves(benchmark::State& state) {
  std::size_t shelves = 0;
  std::size_t bytes = std::size_t{1} << 40;
  const auto timed = [&](std::size_t count) {
    for (; shelves < count; ++shelves) (void)larder::shelf("flat " + std::to_string(shelves));
    double least = INFINITY;
    for (int round = 0; round < 25; ++round)
      least =
          std::min(least, seconds_of_many(500, [&] {
                     larder::track("flat 0/x", nullptr, ++bytes, larder::Where::unified).reset();
                   }));
    return least;
  };
  for ([[maybe_unused]] auto round : state) {
    const double tenth = timed(is_short ? 2 : 1000);
    state.counters["tenfold"] = timed(is_short ? 20 : 10'000) / tenth;
  }
}

double histogram(const Rows& x, const Sums& counts) {
  const auto bins = static_cast<int>(counts.size());
  larder::reduce_tiles(
      "bench::histogram", larder::TilePolicy(x.box(), larder::reads(x)),
      KOKKOS_LAMBDA(const larder::Tile<2>& tile, Rows::const_tile_type in, double* own) {
        tile.for_each([&](int i, int j) { own[(i * width + j) % bins] += in(i, j); });
      },
      counts);
  return std::accumulate(counts.data(), counts.data() + bins, 0.0);
}

void many_results(benchmark::State& state) {
  const std::size_t rows = is_short ? 10'000 : 2'000'000;
  const Rows x =
      larder::PagedView<double**>::create(larder::Store::temporary(), "x", {rows, width}, {}, 1.0);
  const Sums many("many", 200'000);
  const Sums few("few", 16);
  std::array<double, 2> totals{};
  compare(state, 1, [&] { totals[0] = histogram(x, many); },
          {{"itself with 16", [&] { totals[1] = histogram(x, few); }}});
  require(state, totals[0] == static_cast<double>(x.size()) && totals[1] == totals[0],
          "itself with 16");
}

}  // namespace

void add_flat_costs() {
  const auto add_call = [](const std::string& name, const std::function<void(const Line&)>& call) {
    add("flat/" + name, [=](benchmark::State& state) { beside_other_views(state, call); }, 7);
  };
  add_call("check", [](const Line& x) { x.check(); });
  add_call("read", [](const Line& x) { x.read({0, 100}, std::array<double, 100>().data()); });
  add_call("sync", [](const Line& x) { x.sync(); });
  add_call("snapshot", [taken = std::make_shared<int>()](const Line& x) {
    x.snapshot("copy " + std::to_string(++*taken));
  });
  add("flat/sync_beside_frames", sync_beside_frames, 5);
  add("flat/checkpoint", checkpoint_beside_kept_ones, 7);
  benchmark::RegisterBenchmark("flat/shelves", allocation_beside_shelves)->Iterations(1);
  add("results/200000", many_results, 7);
}

}  // namespace bench
