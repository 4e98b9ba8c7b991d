// usage: larder_benchmarks [--short] [--trace=FILE...] [--remote=URL] [--cold=FOLDER]
//                          [Google Benchmark's options]

#include <Kokkos_Core.hpp>
#include <algorithm>

#include "comparison.hpp"
#include "peers.hpp"

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  std::vector<std::string> traces;
  const auto take = [&](std::string_view word) {
    const std::string value(word.substr(word.find('=') + 1));
    bench::is_short = bench::is_short || word == "--short";
    if (word.starts_with("--trace=")) traces.push_back(value);
    if (word.starts_with("--remote=")) bench::add_remote(value);
    if (word.starts_with("--cold=")) bench::add_cold_loops(value);
    if (word.starts_with("--cold=")) bench::add_cold_chain(value);
    if (word.starts_with("--cold=")) bench::add_cold_rows(value);
    return word == "--short" || word.starts_with("--trace=") || word.starts_with("--remote=") ||
           word.starts_with("--cold=");
  };
  argc = static_cast<int>(std::remove_if(argv + 1, argv + argc, take) - argv);
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("execution_space", Kokkos::DefaultExecutionSpace::name());
  benchmark::AddCustomContext("kokkos", std::to_string(KOKKOS_VERSION));
  benchmark::AddCustomContext("missing_peers", bench::missing_peers());
  bench::add_views();
  bench::add_time_steps();
  bench::add_streams();
  bench::add_sweeps();
  bench::add_loops();
  bench::add_chains();
  bench::add_operations();
  bench::add_packing();
  bench::add_allocation(traces);
  bench::add_ledger();
  bench::add_flat_costs();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}
