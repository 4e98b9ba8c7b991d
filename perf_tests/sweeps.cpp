// Tile loops and random rows, from half the cache to sixteen times it, against programs written by
// hand. The data is in a RAM tier or, on a CPU, in a cached file too.

#include <memory>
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
    for (std::size_t i = 0; i < values_.size(); ++i) values_[i] = static_cast<double>(i * i % 1021);
    peers.push_back(std::make_unique<Buffered>(values_, chosen.is_in_a_file, cache_bytes()));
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

  /// Each peer's work returns a part of `expected`, which Larder's returns whole.
  void compare_totals(benchmark::State& state, const std::function<double()>& larder,
                      const std::function<double(const Slab&)>& work) {
    std::vector<double> totals(peers.size());
    double expected = 0;
    std::vector<Peer> runs;
    for (std::size_t i = 0; i < peers.size(); ++i) {
      const Sweep sweep{Sweep::reads, [&, i](const Slab& slab) { totals[i] += work(slab); }};
      peers[i]->tune(sweep);
      runs.push_back({peers[i]->name(), [&, i, sweep] { totals[i] = 0, peers[i]->sweep(sweep); }});
    }
    compare(state, 1, [&] { expected = larder(); }, runs);
    for (std::size_t i = 0; i < peers.size(); ++i)
      require(state, expected > 0 && totals[i] == expected, peers[i]->name());
  }

  void compare_arrays(benchmark::State& state, const std::function<void()>& larder,
                      const Cube& result, const Sweep& sweep) {
    std::vector<Peer> runs;
    for (const auto& peer : peers) {
      peer->tune(sweep);
      runs.push_back({peer->name(), [&] { peer->sweep(sweep); }});
    }
    compare(state, 1, larder, runs);
    Values found(values_.size());
    result.read({0, found.size()}, found.data());
    for (const auto& peer : peers) {
      bool agrees = true;
      for (std::size_t i = 0; i < found.size(); i += 9973)
        agrees =
            agrees && std::abs(found[i] - peer->result(sweep.kind == Sweep::has_halo, i)) < 1e-9;
      require(state, agrees, peer->name());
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
      state, [&] { return sum(x); }, [](const Slab& slab) { return sum(slab.in, slab.planes); });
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
      [&](const Slab& slab) { return k_means(slab.in, centres.data(), slab.planes); });
}

void update_in_place(benchmark::State& state, const Case& chosen) {
  Arena arena(chosen);
  const auto x = arena.open<Cube>({arena.planes(), side, side}, {1, side / 2, side});
  arena.compare_arrays(state, [&] { update(x); }, x,
                       {Sweep::updates, [](const Slab& slab) { update(slab.out, slab.planes); }});
}

void stencil_on(benchmark::State& state, const Case& chosen, const std::vector<std::size_t>& page) {
  Arena arena(chosen);
  const auto u = arena.open<ConstCube>({arena.planes(), side, side}, page);
  const auto next = arena.in_ram<Cube>({arena.planes(), side, side}, page);
  arena.compare_arrays(state, [&] { smooth(next, u); }, next,
                       {Sweep::has_halo, [](const Slab& slab) {
                          smooth(slab.out, slab.in, slab.below, slab.above, slab.planes);
                        }});
  if (chosen.times_the_cache <= 1) return;
  state.counters["loads_per_sweep"] = static_cast<double>(u.stats().bytes_read) /
                                      static_cast<double>(arena.bytes() * (state.iterations() + 1));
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
  std::vector<std::int64_t> listed(batch * static_cast<std::size_t>(state.max_iterations + 1));
  std::ranges::generate(
      listed, [&, random = std::mt19937_64(1)]() mutable { return random() % table.extent(0); });
  const Kokkos::View<std::int64_t*> rows("rows", listed.size());
  Kokkos::deep_copy(rows,
                    Kokkos::View<std::int64_t*, Kokkos::HostSpace>(listed.data(), listed.size()));
  using Out = Kokkos::View<double**, Kokkos::LayoutRight, larder::DeviceSpace>;
  const Out expected("out", batch, width);
  std::vector<Out> outs;
  std::vector<Peer> runs;
  runs.reserve(arena.peers.size());
  for (const auto& peer : arena.peers) {
    runs.push_back(
        {peer->name(),
         [&, out = outs.emplace_back("out", batch, width), at = std::size_t{0}]() mutable {
           peer->gather(out.data(), rows.data() + at, std::span(listed).subspan(at, batch));
           at += batch;
         }});
  }
  compare(
      state, static_cast<double>(batch),
      [&, at = std::size_t{0}]() mutable {
        larder::gather(Kokkos::DefaultExecutionSpace(), expected, table,
                       std::span(listed).subspan(at, batch));
        table.check();
        at += batch;
      },
      runs);
  const auto right = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), expected);
  for (std::size_t i = 0; i < outs.size(); ++i) {
    const auto found = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), outs[i]);
    require(state, std::equal(right.data(), right.data() + right.size(), found.data()),
            runs[i].name);
  }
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
}

void snapshot(benchmark::State& state, std::size_t page_bytes) {
  const Values values((is_short ? 24 : side) * plane, 1.0);
  const auto x = larder::PagedView<double*>::create(larder::Store::open("ram:2GiB"), "x",
                                                    {values.size()}, {.page_bytes = page_bytes});
  Values copy(values.size());
  x.write({0, values.size()}, values.data());
  int taken = 0;
  compare(state, 1, [&] { x.snapshot(std::to_string(++taken)); },
          {{"a copy", [&] { benchmark::DoNotOptimize(std::ranges::copy(values, copy.begin())); }}});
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
