#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

// A benchmark is named `work/case`, and times Larder against one or more peers. compare/ reads
// its counters: `larder_s`, and for each peer `PEER|s`, `PEER|ratio`, `PEER|low` and `PEER|high`.
namespace bench {

inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;

/// Set by `--short`: few rounds on small data, to show only that the benchmarks work.
inline bool is_short = false;

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Peer {
  std::string name;
  std::function<void()> run;
};

/// Times Larder and each peer in turn, in an order that rotates, so that all see the same noise.
/// Each does `operations` at a call, and is called once more than there are rounds. A ratio is
/// Larder's time over the peer's: the median of the rounds, between their quartiles.
void compare(benchmark::State& state, double operations, const std::function<void()>& larder,
             const std::vector<Peer>& peers);

/// The same for those that time themselves, and return their seconds.
using Timed = std::pair<std::string, std::function<double()>>;
void compare_timed(benchmark::State& state, double operations, std::vector<Timed> larder_and_peers);

/// How often a comparison calls Larder, and each peer.
inline std::size_t calls_in(const benchmark::State& state) {
  return static_cast<std::size_t>(state.max_iterations) + 1;
}

/// Fails the benchmark unless `agrees`.
void require(benchmark::State& state, bool agrees, const std::string& peer);

void add(const std::string& name, const std::function<void(benchmark::State&)>& run,
         int rounds = 15);

/// `8KiB` or `16MiB`.
std::string size_name(std::size_t bytes);

// Each file adds its own.
void add_allocation(const std::vector<std::string>& traces);
void add_views();
void add_time_steps();
void add_ledger();
void add_streams();
void add_sweeps();
void add_loops();
void add_cold_loops(const std::string& folder);
void add_chains();
void add_cold_chain(const std::string& folder);
void add_operations();
void add_cold_rows(const std::string& folder);
void add_packing();
void add_flat_costs();
void add_remote(const std::string& url);

}  // namespace bench
