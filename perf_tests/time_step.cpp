// A time step that makes three temporaries and runs four kernels, with no fence between steps.

#include <larder/larder.hpp>

#include "side_by_side.hpp"

namespace bench {

using Vector = Kokkos::View<double*>;
using Exec = Kokkos::DefaultExecutionSpace;

void run_kernels(const Vector& u, const Vector& a, const Vector& b, const Vector& c) {
  const Kokkos::RangePolicy<Exec, Kokkos::IndexType<std::size_t>> all(0, u.size());
  Kokkos::parallel_for("bench::a", all, KOKKOS_LAMBDA(std::size_t i) { a(i) = 0.5 * u(i) + 1; });
  Kokkos::parallel_for("bench::b", all, KOKKOS_LAMBDA(std::size_t i) { b(i) = a(i) - u(i); });
  Kokkos::parallel_for("bench::c", all, KOKKOS_LAMBDA(std::size_t i) { c(i) = a(i) + b(i); });
  Kokkos::parallel_for("bench::u", all, KOKKOS_LAMBDA(std::size_t i) { u(i) = 0.25 * c(i); });
}

template <class Space, bool zeroed>
Vector temporary(std::size_t size) {
  using View = Kokkos::View<double*, Space>;
  if constexpr (zeroed) return View("bench/temporary", size);
  return View(Kokkos::view_alloc(Exec(), Kokkos::WithoutInitializing, "bench/temporary"), size);
}

// The baseline allocates once, from the stock space. For zeroed Views it zeroes at every step.
template <class Space, bool zeroed>
void time_step(benchmark::State& state) {
  larder::trim();
  const auto size = static_cast<std::size_t>(state.range(0) * KiB) / sizeof(double);
  const std::int64_t steps = std::clamp<std::int64_t>(128 * KiB / state.range(0), 1, 1000);
  const Vector u("bench/u", size);
  const std::array kept{Vector("a", size), Vector("b", size), Vector("c", size)};
  const auto with_temporaries = [&] {
    for (std::int64_t step = 0; step < steps; ++step) {
      const std::array made{temporary<Space, zeroed>(size), temporary<Space, zeroed>(size),
                            temporary<Space, zeroed>(size)};
      run_kernels(u, made[0], made[1], made[2]);
    }
    Kokkos::fence();
  };
  const auto preallocated = [&] {
    for (std::int64_t step = 0; step < steps; ++step) {
      for (const Vector& view : kept) {
        if (zeroed) Kokkos::deep_copy(Exec(), view, 0.0);
      }
      run_kernels(u, kept[0], kept[1], kept[2]);
    }
    Kokkos::fence();
  };
  side_by_side(state, static_cast<double>(steps), with_temporaries, preallocated);
  state.counters["reserved_MiB"] =
      static_cast<double>(larder::pool_stats<larder::DeviceSpace>().reserved) / MiB;
}

void sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("KiB")->Arg(8)->Arg(KiB)->Arg(16 * KiB)->Arg(256 * KiB)->Apply(in_rounds);
}

BENCHMARK(time_step<larder::DeviceSpace, false>)
    ->Name("time_step/uninitialised/pooled")
    ->Apply(sizes);
BENCHMARK(time_step<larder::DeviceSpace, true>)->Name("time_step/zeroed/pooled")->Apply(sizes);
BENCHMARK(time_step<Exec::memory_space, false>)
    ->Name("time_step/uninitialised/stock")
    ->Apply(sizes);
BENCHMARK(time_step<Exec::memory_space, true>)->Name("time_step/zeroed/stock")->Apply(sizes);

}  // namespace bench
