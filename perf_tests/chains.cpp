// Chains, against the same loops one by one over ordinary pooled Views.

#include "cached_file.hpp"
#include "comparison.hpp"
#include "loop_bodies.hpp"

namespace bench {
namespace {

using PlainCube = Kokkos::View<double***, Kokkos::LayoutRight, larder::DeviceSpace>;
using HostCube = Kokkos::View<double***, Kokkos::LayoutRight, Kokkos::HostSpace>;

/// An insulated wall takes the values of the layer inside it.
template <class View>
struct Wall {
  View u;
  int di, dj, dk;
  KOKKOS_FUNCTION void operator()(int i, int j, int k) const {
    u(i, j, k) = u(i + di, j + dj, k + dk);
  }
};

/// Each step is a 7-point stencil and then the six walls. `run(label, policy, uses, body)` takes
/// each loop.
template <class View, class Run>
void take_steps(View& u, View& next, int steps, Cube3::tile_type tile, const Run& run) {
  const int n = u.extent_int(0);
  for (int step = 0; step < steps; ++step) {
    run("bench::star", Cube3({1, 1, 1}, {n - 1, n - 1, n - 1}, tile),
        larder::uses(larder::reads(u, {1}), larder::overwrites(next)), Star<1, View>{u, next});
    for (std::size_t face = 0; face < 6; ++face) {
      Cube3::point_type begin{0, 0, 0};
      Cube3::point_type end{n, n, n};
      std::array<int, 3> in{};
      in[face / 2] = face % 2 == 0 ? 1 : -1;
      (face % 2 == 0 ? end : begin)[face / 2] = face % 2 == 0 ? 1 : n - 1;
      const auto low = [&](std::size_t axis) { return std::min(in[axis], 0); };
      const auto high = [&](std::size_t axis) { return std::max(in[axis], 0); };
      run("bench::wall", Cube3(begin, end),
          larder::uses(
              larder::updates(next).reach({low(0), low(1), low(2)}, {high(0), high(1), high(2)})),
          Wall<View>{next, in[0], in[1], in[2]});
    }
    std::swap(u, next);
  }
}

template <class View>
void record_steps(larder::Chain& chain, View& u, View& next, int steps) {
  take_steps(u, next, steps, {}, [&](const auto&... loop) { chain.parallel_for(loop...); });
}

HostCube first_values(int size) {
  const HostCube values("first", size, size, size);
  for (std::size_t i = 0; i < values.size(); ++i)
    values.data()[i] = static_cast<double>(i * i % 1021);
  return values;
}

struct InCore {
  InCore(const HostCube& values, bool is_tiled)
      : u("u", values.layout()),
        next("next", values.layout()),
        tile(is_tiled && !larder::detail::has_device ? Cube3::tile_type{8, 8, values.extent_int(2)}
                                                     : Cube3::tile_type{}),
        name(is_tiled ? "Kokkos, tiled by hand" : "Kokkos") {
    Kokkos::deep_copy(u, values);
  }

  void advance(int steps) {
    take_steps(u, next, steps, tile,
               [](const char* label, const Cube3& policy, const auto& /*uses*/, const auto& body) {
                 Kokkos::parallel_for(label, policy, body);
               });
    Kokkos::fence();
  }

  // A compiler may fuse two kernels' multiplications differently.
  template <class View>
  bool agrees_with(const View& chained) const {
    const HostCube found("found", u.layout());
    if constexpr (Kokkos::is_view_v<View>) {
      Kokkos::deep_copy(found, chained);
    } else {
      larder::deep_copy(found, chained);
    }
    const auto expected = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), u);
    return std::equal(found.data(), found.data() + found.size(), expected.data(),
                      [](double a, double b) { return std::abs(a - b) < 1e-9; });
  }

  PlainCube u, next;
  Cube3::tile_type tile;
  std::string name;
};

template <class View>
void against_in_core(benchmark::State& state, const HostCube& values, View& u, View& next) {
  constexpr int steps = 8;
  InCore plain(values, false);
  InCore tiled(values, true);
  compare(
      state, 1,
      [&] {
        larder::Chain chain;
        record_steps(chain, u, next, steps);
        chain.discard(next);
        chain.run();
      },
      {{plain.name, [&] { plain.advance(steps); }}, {tiled.name, [&] { tiled.advance(steps); }}});
  require(state, plain.agrees_with(u) && tiled.agrees_with(u), "Kokkos");
}

PagedCube with_an_eighth(const larder::Store& store, const char* name, std::size_t size) {
  const std::size_t eighth = size * size * size * sizeof(double) / 8;
  return PagedCube::create(store, name, {size, size, size},
                           {.page_bytes = std::min(MiB, eighth / 4), .cache_bytes = eighth});
}

void chain_from_ram(benchmark::State& state, int size) {
  const HostCube values = first_values(size);
  const larder::Store store = larder::Store::open("ram:4GiB");
  PagedCube u = with_an_eighth(store, "u", values.extent(0));
  PagedCube next = with_an_eighth(store, "next", values.extent(0));
  larder::deep_copy(u, values);
  against_in_core(state, values, u, next);
  state.counters["loads_over_data"] =
      static_cast<double>(u.stats().bytes_read + next.stats().bytes_read -
                          values.size() * sizeof(double)) /
      static_cast<double>(calls_in(state) * 2 * values.size() * sizeof(double));
  require(state, u.stats().evictions > 0, "a cache that is too small");
}

template <class View>
void resident_chain(benchmark::State& state, int size) {
  const HostCube values = first_values(size);
  View u("u", size, size, size);
  View next("next", size, size, size);
  if constexpr (Kokkos::is_view_v<View>) {
    Kokkos::deep_copy(u, values);
  } else {
    larder::deep_copy(u, values);
  }
  against_in_core(state, values, u, next);
}

// What it costs to record the loops and to find their plan again, with the text of that.
void planning(benchmark::State& state, int size) {
  PagedCube u("u", size, size, size);
  PagedCube next("next", size, size, size);
  const auto record = [&](larder::Chain& chain) {
    for (int step = 0; step < 100; ++step, std::swap(u, next)) {
      chain.parallel_for("bench::star", Cube3({1, 1, 1}, {size - 1, size - 1, size - 1}),
                         larder::uses(larder::reads(u, {1}), larder::overwrites(next)),
                         Star<1, PagedCube>{u, next});
    }
  };
  larder::Chain chain;
  compare(state, 1,
          [&] {
            record(chain);
            benchmark::DoNotOptimize(chain.plan());
            chain.cancel();
          },
          {{"its run", [&] {
              record(chain);
              chain.run();
            }}});
}

// It reads a home that is not cached, and ends when the result is durable there.
void chain_from_a_cold_disk(benchmark::State& state, const std::string& folder) {
  constexpr int steps = 32;
  const HostCube values = first_values(is_short ? 48 : 504);
  const std::size_t size = values.extent(0);
  {
    const PagedCube first = with_an_eighth(larder::Store::open("dir:" + folder), "u", size);
    larder::deep_copy(first, values);
    first.sync();
  }
  const larder::Store store = larder::Store::open("dir:" + folder);
  auto u = PagedCube::open(store, "u", {.cache_bytes = values.size() * sizeof(double) / 8});
  PagedCube next = with_an_eighth(store, "next", size);
  drop_from_the_systems_cache(folder);
  for ([[maybe_unused]] auto round : state) {
    state.counters["seconds"] = seconds_of([&] {
      larder::Chain chain;
      record_steps(chain, u, next, steps);
      chain.discard(next);
      chain.run();
      u.sync();
    });
  }
  InCore tiled(values, true);
  state.counters["in_core_seconds"] = seconds_of([&] { tiled.advance(steps); });
  require(state, tiled.agrees_with(u), tiled.name);
}

}  // namespace

// One pass, as the caller times fio between its runs.
void add_cold_chain(const std::string& folder) {
  benchmark::RegisterBenchmark("cold/chain", [=](benchmark::State& state) {
    chain_from_a_cold_disk(state, folder);
  })->Iterations(1);
}

void add_chains() {
  const int size = is_short ? 48 : 384;
  add("chains/x8/stencil", [=](benchmark::State& state) { chain_from_ram(state, size); }, 7);
  add(
      "chains/resident/paged",
      [=](benchmark::State& state) { resident_chain<PagedCube>(state, size); }, 7);
  add(
      "chains/resident/ordinary",
      [=](benchmark::State& state) { resident_chain<PlainCube>(state, size); }, 7);
  add("chains/planning", [](benchmark::State& state) { planning(state, is_short ? 16 : 128); });
}

}  // namespace bench
