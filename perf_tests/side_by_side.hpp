#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <vector>

namespace bench {

inline constexpr std::int64_t KiB = 1024;
inline constexpr std::int64_t MiB = 1024 * KiB;

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Times Larder and its baseline in turn, so that both see the same noise. Each does `operations`
/// at a call. Reports the medians of the times per operation, and of Larder's over the baseline's.
template <class Larder, class Baseline>
void side_by_side(benchmark::State& state, double operations, const Larder& larder,
                  const Baseline& baseline) {
  baseline();
  larder();
  std::vector<double> ours;
  std::vector<double> theirs;
  std::vector<double> ratios;
  for ([[maybe_unused]] auto iteration : state) {
    theirs.push_back(seconds_of(baseline));
    ours.push_back(seconds_of(larder));
    ratios.push_back(ours.back() / theirs.back());
    state.SetIterationTime(ours.back());
  }
  state.counters["larder_s"] = median(ours) / operations;
  state.counters["baseline_s"] = median(theirs) / operations;
  state.counters["time_ratio"] = median(ratios);
}

inline void in_rounds(benchmark::internal::Benchmark* benchmark) {
  benchmark->UseManualTime()->Iterations(15)->Unit(benchmark::kMillisecond);
}

}  // namespace bench
