// A mock simulation whose memory is worth asking about. To see where it went:
//
//   LARDER_REPORT=report.html ./larder_shelves
//   LARDER_BUDGETS=solver=100MiB ./larder_shelves

#include <iostream>
#include <string>
#include <vector>

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <larder/larder.hpp>

namespace {

using Field = Kokkos::View<double**, larder::DeviceSpace>;
using Particles = Kokkos::View<float* [6], larder::DeviceSpace>;

constexpr std::size_t n = 1024;

Field field(const std::string& label, std::size_t rows = n) {
  return larder::make_view<Field>(label, rows, n);
}

void solve_pressure(int iterations) {
  const Kokkos::Profiling::ScopedRegion region("pressure");
  const larder::ShelfScope scope("solver");
  std::vector<Field> work;
  for (std::size_t rows = n; rows >= n / 8; rows /= 2) {
    work.push_back(field("multigrid/level of " + std::to_string(rows), rows));
  }
  for (int i = 0; i < iterations; ++i) work.push_back(field("krylov/basis " + std::to_string(i)));
}

void write_output(const Field& u) {
  const Kokkos::Profiling::ScopedRegion region("output");
  const Field gathered = field("io/gathered", 4 * n);
  Kokkos::deep_copy(larder::mirror(u), u);
}

}  // namespace

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Field coordinates = field("mesh/coordinates", 3 * n);
  const Field velocity = field("state/velocity", 3 * n);
  const Field pressure = field("state/pressure");
  auto particles = larder::make_view<Particles>("particles/phase space", 200'000);
  for (int step = 0; step < 12; ++step) {
    const Kokkos::Profiling::ScopedRegion region("step");
    larder::resize(particles, particles.extent(0) * 6 / 5);
    solve_pressure(step == 7 ? 14 : 4 + step % 3);
    if (step % 4 == 3) write_output(pressure);
  }
  larder::report(std::cout);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
