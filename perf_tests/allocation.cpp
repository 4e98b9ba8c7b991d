// The cost of an allocation and its free. No memory is touched.

#include <cmath>
#include <random>
#include <thread>

#include <larder/larder.hpp>

#include "peers.hpp"
#include "side_by_side.hpp"

namespace bench {
namespace {

constexpr int calls = 20'000;

// Replaces live blocks at random, with sizes spread evenly over the exponents.
class Churn {
 public:
  Churn(Peer peer, std::size_t blocks, double least_exponent, double most_exponent)
      : peer_(std::move(peer)), live_(blocks) {
    std::mt19937 random(1);
    std::uniform_real_distribution<> exponent(least_exponent, most_exponent);
    const auto draw = [&] { return static_cast<std::size_t>(std::exp2(exponent(random))); };
    for (auto& [block, bytes] : live_) block = peer_.allocate(bytes = draw());
    for (int i = 0; i < calls * 16; ++i) script_.emplace_back(random() % blocks, draw());
  }
  Churn(const Churn&) = delete;
  ~Churn() {
    for (const auto& [block, bytes] : live_) peer_.free(block, bytes);
  }

  void run() {
    for (int i = 0; i < calls; ++i) {
      const auto& [slot, wanted] = script_[next_++ % script_.size()];
      auto& [block, bytes] = live_[slot];
      peer_.free(block, bytes);
      block = peer_.allocate(bytes = wanted);
    }
  }

 private:
  Peer peer_;
  std::vector<std::pair<void*, std::size_t>> live_;
  std::vector<std::pair<std::size_t, std::size_t>> script_;
  std::size_t next_ = 0;
};

void compare(benchmark::State& state, Churn&& ours, Churn&& theirs) {
  side_by_side(state, calls, [&] { ours.run(); }, [&] { theirs.run(); });
}

void one_size(benchmark::State& state, const Peer& larder, const Peer& peer) {
  const auto exponent = static_cast<double>(state.range(0));
  compare(state, {larder, 1, exponent, exponent}, {peer, 1, exponent, exponent});
}

void churn(benchmark::State& state, const Peer& larder, const Peer& peer) {
  compare(state, {larder, 1000, 8, 24}, {peer, 1000, 8, 24});
}

// The baseline is Larder itself, with a hundredth of the live blocks.
void many_blocks(benchmark::State& state, const Peer& larder) {
  const auto blocks = static_cast<std::size_t>(state.range(0));
  compare(state, {larder, 100 * blocks, 8, 14}, {larder, blocks, 8, 14});
}

// The baseline is Larder itself, on one thread.
void all_cores(benchmark::State& state, const Peer& larder) {
  const auto on_threads = [&](unsigned count) {
    std::vector<double> seconds(count);
    std::vector<std::jthread> threads;
    threads.reserve(count);
    for (double& own : seconds) {
      threads.emplace_back([&] {
        Churn work(larder, 1000, 8, 24);
        for (int round = 0; round < 10; ++round) work.run();
        own = seconds_of([&] {
          for (int round = 0; round < 10; ++round) work.run();
        });
        work.run();  // The others are still being timed.
      });
    }
    threads.clear();
    return std::ranges::max(seconds) / (10 * calls);
  };
  std::vector<double> alone;
  std::vector<double> together;
  for ([[maybe_unused]] auto iteration : state) {
    alone.push_back(on_threads(1));
    together.push_back(on_threads(std::thread::hardware_concurrency()));
    state.SetIterationTime(together.back());
  }
  state.counters["larder_s"] = median(together);
  state.counters["baseline_s"] = median(alone);
  state.counters["time_ratio"] = median(together) / median(alone);
}

template <class Space>
void create_and_drop(std::size_t bytes) {
  for (int i = 0; i < 2000; ++i) {
    const Kokkos::View<char*, Space> view(
        Kokkos::view_alloc(Kokkos::WithoutInitializing, "bench/view"), bytes);
    benchmark::DoNotOptimize(view.data());
  }
}

// Preload another malloc to give the stock space its best.
void view(benchmark::State& state) {
  const std::size_t bytes = std::size_t{1} << state.range(0);
  side_by_side(
      state, 2000, [&] { create_and_drop<larder::DeviceSpace>(bytes); },
      [&] { create_and_drop<larder::DeviceSpace::stock_space>(bytes); });
}
BENCHMARK(view)->ArgName("log2_bytes")->Arg(13)->Arg(20)->Arg(24)->Arg(26)->Apply(in_rounds);

// Not a time: the most bytes reserved over the most live.
template <class Step>
void footprint(benchmark::State& state, int steps, const Step& step) {
  larder::trim();
  larder::PoolStats most;
  const auto look = [&] {
    const larder::PoolStats now = larder::pool_stats<larder::DeviceSpace>();
    most.live = std::max(most.live, now.live);
    most.reserved = std::max(most.reserved, now.reserved);
  };
  for ([[maybe_unused]] auto iteration : state) {
    for (int i = 0; i < steps; ++i) step(look);
  }
  state.counters["reserved_over_live"] =
      static_cast<double>(most.reserved) / static_cast<double>(most.live);
}

using Bytes = Kokkos::View<char*, larder::DeviceSpace>;

Bytes untouched(std::size_t bytes) {
  return Bytes(Kokkos::view_alloc(Kokkos::WithoutInitializing, "bench/bytes"), bytes);
}

void footprint_of_churn(benchmark::State& state) {
  std::vector<Bytes> live(1000);
  std::mt19937 random(1);
  footprint(state, 200'000, [&](const auto& look) {
    Bytes& view = live[random() % live.size()] = {};
    view = untouched(
        static_cast<std::size_t>(std::exp2(std::uniform_real_distribution<>(8, 24)(random))));
    look();
  });
}
BENCHMARK(footprint_of_churn)->Iterations(1);

void footprint_of_growth(benchmark::State& state) {
  Bytes view;
  footprint(state, 70, [&](const auto& look) {
    const Bytes larger = untouched(std::max<std::size_t>(MiB, view.size() * 11 / 10));
    look();
    view = larger;
  });
}
BENCHMARK(footprint_of_growth)->Iterations(1);

}  // namespace

void register_allocation_benchmarks() {
  const auto add = [](const std::string& name, auto function, const auto&... allocators) {
    return benchmark::RegisterBenchmark(name.c_str(), function, allocators...)->Apply(in_rounds);
  };
  for (const Peer& larder : larder_allocators()) {
    for (const Peer& peer : installed_peers()) {
      const std::string pair = larder.name + "/" + peer.name;
      add("one_size/" + pair, one_size, larder, peer)
          ->ArgName("log2_bytes")
          ->Arg(13)
          ->Arg(20)
          ->Arg(26);
      add("churn/" + pair, churn, larder, peer);
    }
    add("many_blocks/" + larder.name, many_blocks, larder)->ArgName("blocks")->Arg(100)->Arg(1000);
  }
  // Last, since a pool that has served several threads batches its frees from then on.
  for (const Peer& larder : larder_allocators()) add("all_cores/" + larder.name, all_cores, larder);
}

}  // namespace bench
