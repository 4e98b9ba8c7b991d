// A time step that makes three temporaries and runs four kernels, with no fence between steps.

#include <larder/larder.hpp>

#include "comparison.hpp"

namespace bench {

template <class Exec>
void run_kernels(double* u, double* a, double* b, double* c, std::size_t size) {
  const Kokkos::RangePolicy<Exec, Kokkos::IndexType<std::size_t>> all(0, size);
  Kokkos::parallel_for("bench::a", all, KOKKOS_LAMBDA(std::size_t i) { a[i] = 0.5 * u[i] + 1; });
  Kokkos::parallel_for("bench::b", all, KOKKOS_LAMBDA(std::size_t i) { b[i] = a[i] - u[i]; });
  Kokkos::parallel_for("bench::c", all, KOKKOS_LAMBDA(std::size_t i) { c[i] = a[i] + b[i]; });
  Kokkos::parallel_for("bench::u", all, KOKKOS_LAMBDA(std::size_t i) { u[i] += 0.25 * c[i]; });
}

template <class Space, class Exec>
Kokkos::View<double*, Space> temporary(std::size_t size, bool zeroed) {
  using View = Kokkos::View<double*, Space>;
  return zeroed ? View("bench/temporary", size)
                : View(Kokkos::view_alloc(Exec(), Kokkos::WithoutInitializing, "bench/temporary"),
                       size);
}

template <class Space, class Exec, class View>
void step_with_temporaries(const View& u, std::size_t steps, bool zeroed) {
  for (; steps > 0; --steps) {
    const std::array made{temporary<Space, Exec>(u.size(), zeroed),
                          temporary<Space, Exec>(u.size(), zeroed),
                          temporary<Space, Exec>(u.size(), zeroed)};
    run_kernels<Exec>(u.data(), made[0].data(), made[1].data(), made[2].data(), u.size());
  }
  Kokkos::fence();
}

// The preallocated step zeroes its Views where the others' are zeroed.
template <class Space, class Exec>
void time_step(benchmark::State& state, std::size_t bytes, bool zeroed) {
  using Stock = typename Space::stock_space;
  using Vector = Kokkos::View<double*, Stock>;
  larder::trim();
  const std::size_t size = bytes / sizeof(double);
  const std::size_t steps = is_short ? 2 : std::clamp<std::size_t>(64 * MiB / bytes, 1, 1000);
  const std::array u{Vector("u", size), Vector("u", size), Vector("u", size)};
  const std::array kept{Vector("a", size), Vector("b", size), Vector("c", size)};
  const auto preallocated = [&] {
    for (std::size_t step = 0; step < steps; ++step) {
      for (const Vector& view : kept) {
        if (zeroed) Kokkos::deep_copy(Exec(), view, 0.0);
      }
      run_kernels<Exec>(u[1].data(), kept[0].data(), kept[1].data(), kept[2].data(), size);
    }
    Kokkos::fence();
  };
  compare(state, static_cast<double>(steps),
          [&] { step_with_temporaries<Space, Exec>(u[0], steps, zeroed); },
          {{"preallocated", preallocated},
           {"stock Kokkos", [&] { step_with_temporaries<Stock, Exec>(u[2], steps, zeroed); }}});
  state.counters["reserved_MiB"] = static_cast<double>(larder::pool_stats<Space>().reserved) / MiB;
  std::array<double, 3> last{};
  for (std::size_t i = 0; i < u.size(); ++i)
    Kokkos::deep_copy(last[i], Kokkos::subview(u[i], size - 1));
  require(state, last[0] > 0 && last[1] == last[0], "preallocated");
  require(state, last[2] == last[0], "stock Kokkos");
}

template <class Space, class Exec = Kokkos::DefaultExecutionSpace>
void add_space(const std::string& name, bool zeroed = false) {
  for (const std::size_t bytes : {8 * KiB, MiB, 16 * MiB, 256 * MiB}) {
    if (is_short && bytes > MiB) continue;
    add(
        "time_step/" + name + '/' + size_name(bytes),
        [=](benchmark::State& state) { time_step<Space, Exec>(state, bytes, zeroed); },
        bytes > 16 * MiB ? 7 : 15);
  }
}

void add_time_steps() {
  add_space<larder::DeviceSpace>("device");
  add_space<larder::DeviceSpace>("device_zeroed", true);
  add_space<larder::UnifiedSpace>("unified");
  add_space<larder::PinnedSpace>("pinned");
  add_space<larder::HostSpace, Kokkos::DefaultHostExecutionSpace>("host");
}

}  // namespace bench
