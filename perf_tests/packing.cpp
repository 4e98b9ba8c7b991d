// The packed tier, and checkpoints in the background.

#include <map>

#include "cached_file.hpp"
#include "comparison.hpp"
#include "loop_bodies.hpp"
#include "packing_peers.hpp"
#include "solved_fields.hpp"

namespace bench {
namespace {

using larder::Store;

/// Of one solver's cube, which is laid end to end where more is wanted.
struct Sample {
  explicit Sample(const std::string& name) {
    static std::map<std::string, std::vector<double>> solved;
    auto& kept = solved[name];
    if (kept.empty()) {
      const auto solve = name == "wave"    ? wave_field
                         : name == "noise" ? noise_field
                                           : gray_scott_field;
      const SolvedField field = solve(static_cast<int>(side));
      kept.assign(field.data(), field.data() + field.size());
    }
    values = kept;
    const auto [least, most] = std::ranges::minmax(values);
    tolerance = 1e-4 * (most - least);
  }

  std::size_t bytes() const { return values.size_bytes() * cubes; }

  PagedCube field_in(const Store& store, const std::string& name, double allowed,
                     std::size_t cache_bytes = 0) const {
    const PagedCube field =
        PagedCube::create(store, name, {cubes * side, side, side},
                          {.page_bytes = 8 * side * side * sizeof(double),
                           .cache_bytes = cache_bytes != 0 ? cache_bytes : bytes() / 16,
                           .tolerance = allowed});
    for (std::size_t cube = 0; cube < cubes; ++cube)
      field.write({cube * values.size(), (cube + 1) * values.size()}, values.data());
    return field;
  }

  double error_of(const PagedCube& field, std::span<const double> expected) const {
    std::vector<double> found(expected.size());
    field.read({0, found.size()}, found.data());
    double worst = 0;
    for (std::size_t i = 0; i < found.size(); ++i)
      worst = std::max(worst, std::abs(found[i] - expected[i]));
    return worst;
  }

  std::size_t side = is_short ? 32 : 128;
  std::size_t cubes = 16;
  std::span<const double> values;
  double tolerance = 0;
};

/// One stencil step from a field into another, as often as is asked.
struct Sweep {
  Sweep(const Sample& sample, const std::string& tiers, double tolerance)
      : store(Store::open(tiers)),
        u(sample.field_in(store, "u", tolerance)),
        next(sample.field_in(store, "next", tolerance)) {}

  void operator()() const {
    larder::parallel_for(
        "bench::star",
        Cube3({1, 1, 1}, {u.extent_int(0) - 1, u.extent_int(1) - 1, u.extent_int(2) - 1}),
        larder::uses(larder::reads(u, {1}), larder::overwrites(next)), Star<1, PagedCube>{u, next});
    next.sync();
  }

  bool agrees_with(const Sweep& exact, const Sample& sample, double tolerance) const {
    std::vector<double> expected(sample.values.size());
    exact.next.read({0, expected.size()}, expected.data());
    return sample.error_of(next, expected) <= 3 * tolerance;
  }

  Store store;
  PagedCube u;
  PagedCube next;
};

// A spill file has no name, and with memory to spare the system would keep all of it.
void drop_spill_files() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code ignored;
    if (!std::filesystem::read_symlink(entry, ignored).native().ends_with("(deleted)")) continue;
    const int file = std::stoi(entry.path().filename());
    ::fdatasync(file);
    ::posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
  }
}

std::function<void()> on_a_cold_disk(const Sweep& sweep) {
  return [&] {
    sweep();
    drop_spill_files();
  };
}

template <class Number>
void capacity(benchmark::State& state, const std::string& name) {
  const Sample sample(name);
  const std::vector<Number> given(sample.values.begin(), sample.values.end());
  std::vector<Number> found(given.size());
  for ([[maybe_unused]] auto round : state) {
    for (const double tolerance : {0.0, sample.tolerance}) {
      const Store store = Store::open("packed");
      const auto field = larder::PagedView<Number***>::create(
          store, "u", {sample.side, sample.side, sample.side}, {.tolerance = tolerance});
      field.write({0, given.size()}, given.data());
      field.read({0, found.size()}, found.data());
      state.counters[tolerance == 0 ? "lossless_share" : "share"] =
          1 / store.stats().at(0).packing.ratio();
      require(state,
              std::ranges::equal(given, found,
                                 [&](double a, double b) { return std::abs(a - b) <= tolerance; }),
              "the bound");
    }
  }
}

void against_zfp_arrays(benchmark::State& state, const std::string& name) {
  const Sample sample(name);
  const Sweep packed(sample, "packed", sample.tolerance);
  packed();
  const larder::TierStats tier = packed.store.stats().at(0);
  const ZfpSweep peer =
      zfp_array_sweep(sample.values, sample.side, sample.cubes,
                      64.0 * static_cast<double>(tier.used) / static_cast<double>(tier.unpacked),
                      sample.bytes() / 16);
  compare(state, 1, std::ref(packed), {{"zfp::array3d", peer.step}});
  const Sweep exact(sample, "ram", 0);
  exact();
  require(state, packed.agrees_with(exact, sample, sample.tolerance), "the unpacked sweep");
  // A fixed rate bounds no error, so this allows a tenth of the field's range.
  const double peers_error = sample.error_of(exact.next, peer.result()) / sample.tolerance;
  state.counters["peers_error_over_the_tolerance"] = peers_error;
  require(state, peers_error <= 1000, "zfp::array3d");
}

void against_blosc(benchmark::State& state, const std::string& name, bool unpacks) {
  const Sample sample(name);
  const std::span<const double> page =
      sample.values.subspan(sample.values.size() / 2, sample.values.size() / 16);
  const Store store = Store::open("packed:1GiB");
  const Blosc2Page direct = blosc2_page(page);
  const auto pack = [&] { store.put("t", "page", page); };
  const auto unpack = [&] { benchmark::DoNotOptimize(store.get("t", "page")); };
  pack();
  if (unpacks) {
    compare(state, 1, unpack, {{"c-blosc2", direct.unpack}});
  } else {
    compare(state, 1, pack, {{"c-blosc2", direct.pack}});
  }
  state.counters["bytes_over_the_peers"] =
      static_cast<double>(store.stats().at(0).used) / static_cast<double>(direct.bytes);
}

// Both have a quarter of the two fields' bytes.
void beyond_ram(benchmark::State& state, const std::string& name, bool rounds) {
  const Sample sample(name);
  const std::string ram = std::to_string(sample.bytes() / 2);
  const double tolerance = rounds ? sample.tolerance : 0;
  const Sweep packed(sample, "packed:" + ram + ", spill", tolerance);
  const Sweep spilled(sample, "ram:" + ram + ", spill", 0);
  compare(state, 1, on_a_cold_disk(packed), {{"spilled", on_a_cold_disk(spilled)}});
  require(state, packed.agrees_with(spilled, sample, tolerance), "the spilled sweep");
}

void with_nothing_to_gain(benchmark::State& state, const std::string& name, bool fits) {
  const Sample sample(name);
  const std::string ram = "ram:" + std::to_string(fits ? 2 * sample.bytes() : sample.bytes() / 2);
  const Sweep with(sample, ram + ", packed:1GiB, spill", 0);
  const Sweep without(sample, ram + ", spill", 0);
  compare(state, 1, std::ref(with), {{"no packed tier", std::ref(without)}});
  require(state, with.agrees_with(without, sample, 0), "the sweep without it");
}

struct ScratchHome {
  ScratchHome() { check(::mkdtemp(folder.data()) != nullptr); }
  ScratchHome(const ScratchHome&) = delete;
  ~ScratchHome() { std::filesystem::remove_all(folder); }
  static void check(bool is_made) {
    if (!is_made) throw std::runtime_error("cannot make a folder in $TMPDIR");
  }

  std::string folder = std::filesystem::temp_directory_path() / "larder-bench-XXXXXX";
};

// Every page changes between two checkpoints, and only the calls are timed.
template <class Field>
Timed timed_checkpoint(const std::string& name, const Store& store, const Field& field,
                       const std::function<void()>& change, bool is_async) {
  return {name, [=, step = 0]() mutable {
            change();
            Kokkos::fence();
            larder::PendingCheckpoint pending;
            const double seconds = seconds_of([&] {
              if (is_async) {
                pending =
                    larder::checkpoint_async(store, "in the background", ++step, {{"u", field}});
              } else {
                larder::checkpoint(store, "at once", ++step, {{"u", field}});
              }
            });
            pending.wait();
            return seconds;
          }};
}

void paged_stall(benchmark::State& state, bool is_resident) {
  const Sample sample("noise");
  const ScratchHome scratch;
  const Store store = Store::open("ram, dir:" + scratch.folder);
  const PagedCube u = sample.field_in(store, "u", 0, is_resident ? 2 * sample.bytes() : 0);
  double value = 0;
  const auto change = [&] { larder::deep_copy(u, ++value); };
  compare_timed(state, 1,
                {timed_checkpoint("", store, u, change, true),
                 timed_checkpoint("checkpoint", store, u, change, false)});
}

void ordinary_stall(benchmark::State& state) {
  const ScratchHome scratch;
  const Store store = Store::open("dir:" + scratch.folder);
  const Kokkos::View<double*, larder::DeviceSpace> u("u",
                                                     (is_short ? 4 : 256) * MiB / sizeof(double));
  const Kokkos::View<double*, larder::PinnedSpace> copy("copy", u.size());
  double value = 0;
  const auto change = [&] { Kokkos::deep_copy(u, ++value); };
  const auto one_copy = [&] {
    change();
    return seconds_of([&] { Kokkos::deep_copy(copy, u); });
  };
  compare_timed(state, 1,
                {timed_checkpoint("", store, u, change, true),
                 {"deep_copy", one_copy},
                 timed_checkpoint("checkpoint", store, u, change, false)});
}

}  // namespace

void add_packing() {
  using State = benchmark::State;
  for (const std::string name : {"gray_scott", "wave", "noise"}) {
    for (const auto& [type, measure] :
         {std::pair("/float", &capacity<float>), {"/double", &capacity<double>}})
      benchmark::RegisterBenchmark(("packing/capacity/" + name + type).c_str(), measure, name)
          ->Iterations(1);
    if (name == "noise") continue;
    if (has_zfp_arrays)
      add("packing/stencil/" + name, [=](State& state) { against_zfp_arrays(state, name); }, 3);
    if (has_blosc2) {
      add(
          "packing/lossless/pack/" + name, [=](State& state) { against_blosc(state, name, false); },
          51);
      add(
          "packing/lossless/unpack/" + name,
          [=](State& state) { against_blosc(state, name, true); }, 51);
    }
    add(
        "packing/beyond_ram/rounded/" + name, [=](State& state) { beyond_ram(state, name, true); },
        3);
    add(
        "packing/beyond_ram/lossless/" + name,
        [=](State& state) { beyond_ram(state, name, false); }, 3);
  }
  add("packing/fits", [](State& state) { with_nothing_to_gain(state, "wave", true); });
  add("packing/noise", [](State& state) { with_nothing_to_gain(state, "noise", false); }, 9);
  add("stall/paged/resident", [](State& state) { paged_stall(state, true); }, 5);
  add("stall/paged/streaming", [](State& state) { paged_stall(state, false); }, 5);
  add("stall/ordinary", ordinary_stall, 5);
}

}  // namespace bench
