#include "comparison.hpp"

#include <algorithm>

namespace bench {
namespace {

double quantile(std::vector<double> values, std::size_t quarters) {
  std::ranges::sort(values);
  return values[((values.size() - 1) * quarters + 2) / 4];
}

}  // namespace

void compare_timed(benchmark::State& state, double operations,
                   std::vector<Timed> larder_and_peers) {
  const std::size_t count = larder_and_peers.size();
  std::vector<std::vector<double>> seconds(count);
  for (const Timed& each : larder_and_peers) each.second();
  for ([[maybe_unused]] auto round : state) {
    for (std::size_t turn = 0, first = seconds[0].size(); turn < count; ++turn) {
      const std::size_t next = (first + turn) % count;
      seconds[next].push_back(larder_and_peers[next].second());
    }
    state.SetIterationTime(seconds[0].back());
  }
  state.counters["larder_s"] = quantile(seconds[0], 2) / operations;
  for (std::size_t peer = 1; peer < count; ++peer) {
    std::vector<double> ratios(seconds[0].size());
    std::ranges::transform(seconds[0], seconds[peer], ratios.begin(), std::divides());
    const std::string& name = larder_and_peers[peer].first;
    state.counters[name + "|s"] = quantile(seconds[peer], 2) / operations;
    state.counters[name + "|low"] = quantile(ratios, 1);
    state.counters[name + "|ratio"] = quantile(ratios, 2);
    state.counters[name + "|high"] = quantile(ratios, 3);
  }
}

void compare(benchmark::State& state, double operations, const std::function<void()>& larder,
             const std::vector<Peer>& peers) {
  std::vector<Timed> all{{"", [&] { return seconds_of(larder); }}};
  for (const Peer& peer : peers) all.emplace_back(peer.name, [&] { return seconds_of(peer.run); });
  compare_timed(state, operations, std::move(all));
}

void require(benchmark::State& state, bool agrees, const std::string& peer) {
  if (!agrees)
    state.SkipWithError(("the result of " + peer + " is wrong, or differs from Larder's").c_str());
}

void add(const std::string& name, const std::function<void(benchmark::State&)>& run, int rounds) {
  benchmark::RegisterBenchmark(name.c_str(), run)
      ->UseManualTime()
      ->Iterations(is_short ? 1 : rounds)
      ->Unit(benchmark::kMillisecond);
}

std::string size_name(std::size_t bytes) {
  return bytes < MiB ? std::to_string(bytes / KiB) + "KiB" : std::to_string(bytes / MiB) + "MiB";
}

}  // namespace bench
