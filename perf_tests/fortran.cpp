// Times the Fortran module. The work is in fortran_work.F90.
//
// usage: larder_fortran_benchmarks [--short] [Google Benchmark's options]

#include <algorithm>
#include <ctime>
#include <iostream>

#include <larder/spaces/spaces.hpp>

#include "comparison.hpp"
#include "peer_spaces.hpp"

extern "C" {
void bench_open_arrays(int nx, int ny, int nz);
void bench_close_arrays();
bool bench_is_after(int who, int steps);
bool bench_dense_is_after(int steps);
void bench_step(int who);
void bench_sweep(int who);
void bench_sweep_contiguous();
void bench_sweep_allocatable();
void bench_pass_contiguous();
void bench_pass_allocatable();
std::int64_t bench_churn(int nx, int times);
std::int64_t bench_churn_yakl(int nx, int times);
void gatorInit();
void gatorFinalize();
}

namespace bench {
namespace {

// As fortran_work.F90 numbers them.
enum Who : std::uint8_t { pooled, plain, fresh };

struct Arrays {
  explicit Arrays(std::size_t bytes) {
    larder::trim();
    bench_open_arrays(256, 16, static_cast<int>(bytes / (32 * KiB)));
  }
  ~Arrays() { bench_close_arrays(); }
};

template <class Work>
std::function<void()> repeated(int times, Work work) {
  return [=] {
    for (int time = 0; time < times; ++time) work();
  };
}

// All of the work is on one thread, so its own clock leaves out what other programs take.
void compare_on_this_thread(benchmark::State& state, double operations,
                            const std::function<void()>& larder, std::vector<Peer> peers) {
  const auto now = [] {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  };
  peers.insert(peers.begin(), {"", larder});
  std::vector<Timed> all;
  all.reserve(peers.size());
  for (const Peer& peer : peers) {
    all.emplace_back(peer.name, [&] {
      const double start = now();
      peer.run();
      return now() - start;
    });
  }
  compare_timed(state, operations, std::move(all));
}

int times_for(std::size_t bytes) { return is_short ? 1 : static_cast<int>(64 * MiB / bytes); }

void time_step(benchmark::State& state, std::size_t bytes) {
  const Arrays arrays(bytes);
  const int times = times_for(bytes);
  const auto steps = [&](Who who) { return repeated(times, [=] { bench_step(who); }); };
  compare_on_this_thread(state, times, steps(pooled),
                         {{"preallocated", steps(plain)}, {"ALLOCATE", steps(fresh)}});
  for (const Who who : {pooled, plain, fresh})
    require(state, bench_is_after(who, times * static_cast<int>(calls_in(state))), "a step");
}

// The same pointers and the same code, over the pool's memory and over ALLOCATE's.
void time_pointer_loop(benchmark::State& state, std::size_t bytes) {
  const Arrays arrays(bytes);
  const int times = times_for(bytes);
  const auto sweeps = [&](Who who) { return repeated(times, [=] { bench_sweep(who); }); };
  compare_on_this_thread(state, times, sweeps(pooled), {{"ALLOCATE", sweeps(plain)}});
  for (const Who who : {pooled, plain})
    require(state, bench_is_after(who, times * static_cast<int>(calls_in(state))), "a loop");
}

// What a code sees that turns its allocatables into contiguous pointers.
template <void (*over_pointers)(), void (*over_allocatables)()>
void time_former_allocatables(benchmark::State& state, std::size_t bytes) {
  const Arrays arrays(bytes);
  const int times = times_for(bytes);
  compare_on_this_thread(state, times, repeated(times, over_pointers),
                         {{"ALLOCATABLE", repeated(times, over_allocatables)}});
  require(state, bench_dense_is_after(times * static_cast<int>(calls_in(state))), "ALLOCATABLE");
}

void time_allocation(benchmark::State& state, std::size_t bytes) {
  const int times = is_short ? 10 : 20000;
  const int nx = static_cast<int>(bytes / (16 * sizeof(double)));
  bool agrees = true;
  const auto churn = [&](auto* work) {
    return [&, work] { agrees = work(nx, times) == std::int64_t{16} * nx * times && agrees; };
  };
  std::vector<Peer> peers{{"Larder from C++", repeated(times, [=] {
                             const larder::DeviceSpace space;
                             space.deallocate(space.allocate("bench/block", bytes), bytes);
                           })}};
#ifdef LARDER_HAS_YAKL
  peers.push_back(without_tools("YAKL", churn(bench_churn_yakl)));
#endif
  compare_on_this_thread(state, times, churn(bench_churn), peers);
  require(state, agrees, "an allocation");
}

void add_sizes(const std::string& name, void (*run)(benchmark::State&, std::size_t),
               std::initializer_list<std::size_t> sizes) {
  for (const std::size_t bytes : sizes) {
    add(
        "fortran/" + name + '/' + size_name(bytes),
        [=](benchmark::State& state) { run(state, bytes); }, 31);
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  const Kokkos::ScopeGuard kokkos(argc, argv);
  char** const end = std::remove(argv + 1, argv + argc, std::string_view("--short"));
  is_short = end != argv + argc;
  argc = static_cast<int>(end - argv);
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
#ifdef LARDER_HAS_YAKL
  // It announces its pool on the standard output, where the results go.
  std::streambuf* const results = std::cout.rdbuf(std::cerr.rdbuf());
  yakl::init(yakl::InitConfig().set_pool_size_mb(64));
  std::cout.rdbuf(results);
  Kokkos::push_finalize_hook(yakl::finalize);
  gatorInit();
  Kokkos::push_finalize_hook(gatorFinalize);
#else
  benchmark::AddCustomContext("missing_peers", "YAKL");
#endif
  add_sizes("step", time_step, {16 * MiB});
  add_sizes("allocation", time_allocation, {8 * KiB, 16 * MiB});
  add_sizes("loop/pointer", time_pointer_loop, {256 * KiB, 16 * MiB});
  add_sizes("loop/argument",
            time_former_allocatables<bench_pass_contiguous, bench_pass_allocatable>,
            {256 * KiB, 16 * MiB});
  add_sizes("loop/inline",
            time_former_allocatables<bench_sweep_contiguous, bench_sweep_allocatable>,
            {256 * KiB, 16 * MiB});
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}
