#include <benchmark/benchmark.h>

#include <Kokkos_Core.hpp>

#include "peers.hpp"

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("execution space", Kokkos::DefaultExecutionSpace::name());
  benchmark::AddCustomContext("peers not installed", bench::missing_peers());
  bench::register_allocation_benchmarks();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}
