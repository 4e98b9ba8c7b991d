// Tile loops and random rows, from half the cache to sixteen times it, against programs written by
// hand. The data is in a RAM tier or, on a CPU, in a cached file too.

#include <memory>
#include <numeric>
#include <random>

#include "by_hand.hpp"
#include "tile_kernels.hpp"

namespace bench {

struct Case {
  double times_the_cache;
  bool is_in_a_file;
};

/// The array, for Larder and for each peer.
class Arena {
 public:
  explicit Arena(const Case& chosen) : values_((is_short ? 24 : side) * plane), case_(chosen) {
    // With no period, so that no page can stand in for another.
    std::ranges::generate(values_,
                          [random = std::mt19937(1)]() mutable { return random() % 1021; });
    for (const Buffered::Buffers buffers : {Buffered::two, Buffered::one}) {
      if (buffers == Buffered::two || !has_device)
        peers.push_back(
            std::make_unique<Buffered>(values_, buffers, chosen.is_in_a_file, cache_bytes()));
    }
    if (chosen.is_in_a_file) {
      file_.emplace(std::as_bytes(std::span(values_)));
      peers.push_back(std::make_unique<MappedFile>(values_));
      return;
    }
    peers.push_back(std::make_unique<InMemory<larder::DeviceSpace>>("in core", values_));
    if (!has_device) return;
    peers.push_back(
        std::make_unique<InMemory<Kokkos::SharedHostPinnedSpace>>("pinned zero-copy", values_));
    peers.push_back(std::make_unique<InMemory<Kokkos::SharedSpace>>("managed memory", values_));
  }

  const Values& values() const { return values_; }
  std::size_t planes() const { return values_.size() / plane; }
  std::size_t bytes() const { return values_.size() * sizeof(double); }
  std::size_t cache_bytes() const {
    return static_cast<std::size_t>(static_cast<double>(bytes()) / case_.times_the_cache);
  }

  template <class View>
  View in_ram(const std::array<std::size_t, View::rank()>& shape,
              const std::vector<std::size_t>& page) const {
    const View view = View::create(larder::Store::open("ram:1GiB"), "x", shape,
                                   {.cache_bytes = cache_bytes(), .page_shape = page});
    view.write({0, values_.size()}, values_.data());
    return view;
  }

  template <class View>
  View open(const std::array<std::size_t, View::rank()>& shape,
            const std::vector<std::size_t>& page) const {
    if (!file_)
      return in_ram<larder::PagedView<typename View::held_type::non_const_data_type>>(shape, page);
    return View::open_file(file_->path(), {.cache_bytes = cache_bytes(), .page_shape = page},
                           {.shape = {shape.begin(), shape.end()}});
  }

  Rows rows(std::size_t page_rows) const {
    return open<Rows>({values_.size() / width, width}, {page_rows, width});
  }

  /// Each peer's work returns a part of the total, which Larder's returns whole. Every round's
  /// counts.
  void compare_totals(benchmark::State& state, const std::function<double()>& larder,
                      const std::function<double(const Slab&)>& work) {
    Values own;
    std::vector<Values> theirs(peers.size());
    std::vector<Peer> runs;
    for (std::size_t i = 0; i < peers.size(); ++i) {
      peers[i]->tune({Sweep::reads, work});
      const Sweep sweep{Sweep::reads, [&, i](const Slab& slab) { theirs[i].back() += work(slab); }};
      runs.push_back({peers[i]->name(), [&, i, sweep] {
                        theirs[i].push_back(0);
                        peers[i]->sweep(sweep);
                      }});
    }
    compare(state, 1, [&] { own.push_back(larder()); }, runs);
    for (std::size_t i = 0; i < peers.size(); ++i)
      require(state, own.back() > 0 && theirs[i] == own, peers[i]->name());
  }

  void compare_arrays(benchmark::State& state, const std::function<void()>& larder,
                      const Cube& result, const Sweep& sweep) {
    std::vector<Peer> runs;
    for (const auto& peer : peers) {
      peer->tune(sweep);
      runs.push_back({peer->name(), [&] { peer->sweep(sweep); }});
    }
    compare(state, 1, larder, runs);
    if (sweep.kind == Sweep::has_halo) {
      // Every round writes the same, so a tile that one skipped would still hold the right values.
      result.write({0, values_.size()}, values_.data());
      larder();
    }
    Values found(values_.size());
    result.read({0, found.size()}, found.data());
    const auto is_close = [](double a, double b) { return std::abs(a - b) < 1e-9; };
    for (const auto& peer : peers) {
      require(state,
              std::ranges::equal(found, peer->result(sweep.kind == Sweep::has_halo), is_close),
              peer->name());
    }
  }

  std::vector<std::unique_ptr<ByHand>> peers;

 private:
  Values values_;
  Case case_;
  std::optional<CachedFile> file_;
};

void stream(benchmark::State& state, const Case& chosen) {
  Arena arena(chosen);
  const Rows x = arena.rows(4096);
  arena.compare_totals(
      state, [&] { return sum(x); },
      [](const Slab& slab) { return sum(slab.in, slab.planes, slab.exec); });
}

void k_means_step(benchmark::State& state, const Case& chosen) {
  Arena arena(chosen);
  const Rows points = arena.rows(4096);
  const Plain centres("centres", clusters * width);
  Kokkos::parallel_for(
      "bench::centres", centres.size(),
      KOKKOS_LAMBDA(std::size_t i) { centres(i) = static_cast<double>(i * i % 1021); });
  arena.compare_totals(
      state, [&] { return k_means(points, centres.data()); },
      [&](const Slab& slab) { return k_means(slab.in, centres.data(), slab.planes, slab.exec); });
}

void update_in_place(benchmark::State& state, const Case& chosen) {
  Arena arena(chosen);
  const auto x = arena.open<Cube>({arena.planes(), side, side}, {1, side / 2, side});
  arena.compare_arrays(state, [&] { update(x); }, x, {Sweep::updates, [](const Slab& slab) {
                                                        update(slab.out, slab.planes, slab.exec);
                                                      }});
}

void stencil_on(benchmark::State& state, const Case& chosen, const std::vector<std::size_t>& page) {
  Arena arena(chosen);
  const auto u = arena.open<ConstCube>({arena.planes(), side, side}, page);
  const auto next = arena.in_ram<Cube>({arena.planes(), side, side}, page);
  arena.compare_arrays(state, [&] { smooth(next, u); }, next,
                       {Sweep::has_halo, [](const Slab& slab) {
                          smooth(slab.out, slab.in, slab.below, slab.above, slab.planes, slab.exec);
                        }});
  if (chosen.times_the_cache <= 1) return;
  state.counters["loads_per_sweep"] = static_cast<double>(u.stats().bytes_read) /
                                      static_cast<double>(arena.bytes() * (calls_in(state) + 1));
}

// Out of core, the cache holds three planes of pages. A file is read in whole planes.
void stencil(benchmark::State& state, const Case& chosen) {
  if (is_short || chosen.is_in_a_file) return stencil_on(state, chosen, {1, side, side});
  if (chosen.times_the_cache <= 1) return stencil_on(state, chosen, {64, 64, side});
  stencil_on(
      state, chosen,
      {static_cast<std::size_t>(std::min(16.0, side / 3.0 / chosen.times_the_cache)), 32, side});
}

// A batch is a hundredth of the rows, and each round has another.
void random_rows(benchmark::State& state, const Case& chosen) {
  Arena arena(chosen);
  const Rows table = arena.rows(512);
  const std::size_t batch = table.extent(0) / 100;
  std::vector<std::int64_t> listed(batch * calls_in(state));
  std::ranges::generate(
      listed, [&, random = std::mt19937_64(1)]() mutable { return random() % table.extent(0); });
  const Kokkos::View<std::int64_t*> rows("rows", listed.size());
  Kokkos::deep_copy(rows,
                    Kokkos::View<std::int64_t*, Kokkos::HostSpace>(listed.data(), listed.size()));
  using Out = Kokkos::View<double**, Kokkos::LayoutRight, larder::DeviceSpace>;
  // `gather` is given where its batch begins in the list. What it gathered is checked untimed.
  const auto checked = [&](const std::string& name, const auto& gather) {
    return [&, name, gather, out = Out("out", batch, width), at = std::size_t{0}]() mutable {
      const double seconds = seconds_of([&] { gather(out, at); });
      const auto found = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), out);
      bool agrees = true;
      for (std::size_t i = 0; i < batch; ++i, ++at)
        agrees = agrees && std::equal(&found(i, 0), &found(i, 0) + width,
                                      &arena.values()[listed[at] * width]);
      require(state, agrees, name);
      return seconds;
    };
  };
  std::vector<Timed> all{{"", checked("Larder", [&](const Out& out, std::size_t at) {
                            larder::gather(Exec(), out, table,
                                           std::span(listed).subspan(at, batch));
                            table.check();
                          })}};
  for (const auto& peer : arena.peers) {
    all.emplace_back(peer->name(), checked(peer->name(), [&](const Out& out, std::size_t at) {
                       peer->gather(out.data(), rows.data() + at,
                                    std::span(listed).subspan(at, batch));
                     }));
  }
  compare_timed(state, static_cast<double>(batch), all);
}

bool is_all(const Cube& x, double value) {
  Values slab(x.extent(1) * x.extent(2));
  for (std::size_t at = 0; at < x.size(); at += slab.size()) {
    x.read({at, at + slab.size()}, slab.data());
    if (!std::ranges::all_of(slab, [&](double each) { return std::abs(each - value) < 1e-9; }))
      return false;
  }
  return true;
}

void tenfold(benchmark::State& state) {
  const auto cube = [](std::size_t planes) {
    return Cube::create(larder::Store::open("ram:2GiB"), "x",
                        {is_short ? planes / 12 : planes, 256, 256},
                        {.cache_bytes = 24 * MiB, .page_shape = {16, 32, 256}}, 1.0);
  };
  const std::array small{cube(192), cube(192)};
  const std::array large{cube(1920), cube(1920)};
  update(small[0]);
  update(large[0]);
  compare(state, 1, [&] { smooth(large[1], large[0]); },
          {{"itself on a tenth", [&] { smooth(small[1], small[0]); }}});
  require(state, is_all(large[1], 1.5) && is_all(small[1], 1.5), "Larder");
}

void snapshot(benchmark::State& state, std::size_t page_bytes) {
  Values values((is_short ? 24 : side) * plane);
  std::iota(values.begin(), values.end(), 1.0);
  const auto x = larder::PagedView<double*>::create(larder::Store::open("ram:2GiB"), "x",
                                                    {values.size()}, {.page_bytes = page_bytes});
  Values copy(values.size());
  x.write({0, values.size()}, values.data());
  int taken = 0;
  compare(state, 1, [&] { x.snapshot(std::to_string(++taken)); },
          {{"a copy", [&] { benchmark::DoNotOptimize(std::ranges::copy(values, copy.begin())); }}});
  require(state, copy == values, "a copy");
  const auto kept = x.snapshot("last");
  std::ranges::fill(copy, 0);
  x.write({0, copy.size()}, copy.data());
  kept.read({0, copy.size()}, copy.data());
  require(state, copy == values, "Larder");
}

// One pass, as the caller times this whole process against its peer.
void add_remote(const std::string& url) {
  benchmark::RegisterBenchmark("remote/sum", [url](benchmark::State& state) {
    for ([[maybe_unused]] auto round : state) {
      const Rows x = Rows::open_file(url, {.cache_bytes = 16 * MiB});
      state.counters["remainder"] = std::fmod(sum(x), 1'000'003);
    }
  })->Iterations(1);
}

void add_sweeps() {
  using Work = void (*)(benchmark::State&, const Case&);
  const std::vector<std::pair<std::string, Work>> works{{"stream", stream},
                                                        {"update", update_in_place},
                                                        {"stencil", stencil},
                                                        {"k_means", k_means_step},
                                                        {"random_rows", random_rows}};
  for (const auto& [name, work] : works) {
    for (const bool is_in_a_file : {false, true}) {
      for (const std::string times : {"0.5", "2", "8", "16"}) {
        if ((is_in_a_file && has_device) || (is_short && times != "8")) continue;
        add(
            "paging/" + name + (is_in_a_file ? "/file/x" : "/ram/x") + times,
            [=, run = work](benchmark::State& state) {
              run(state, {std::stod(times), is_in_a_file});
            },
            11);
      }
    }
  }
  const std::vector<std::pair<std::string, std::vector<std::size_t>>> pages{
      {"default", {}}, {"cubes", {64, 64, 64}}, {"planes", {1, side, side}}};
  for (const auto& [name, page] : is_short ? std::vector{pages[0]} : pages)
    add(
        "page_shape/" + name,
        [shape = page](benchmark::State& state) { stencil_on(state, {0.5, false}, shape); }, 11);
  add("scaling/stencil", tenfold, 5);
  for (const std::size_t page : {256 * KiB, MiB})
    add("snapshot/" + size_name(page), [=](benchmark::State& state) { snapshot(state, page); });
}

}  // namespace bench
