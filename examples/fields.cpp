// A solver's fields from a FieldPool: staged on the host, summed along pencils in x on the device,
// and brought back in the grid's order.

#include <iostream>

#include <larder/larder.hpp>

namespace {

constexpr int nx = 24;
constexpr int ny = 16;
constexpr int nz = 10;
constexpr int lanes = 32;
constexpr int groups = ny * nz / lanes;
constexpr std::size_t along_x = 0;
constexpr std::size_t grid = 1;

using Fields = larder::FieldPool<double>;

Fields::field_type initial_condition(const Fields& fields) {
  const auto staged = fields.get_host("initial", grid);
  for (int k = 0; k < nz; ++k) {
    for (int j = 0; j < ny; ++j) {
      for (int i = 0; i < nx; ++i) staged(i, j, k) = j + 100 * k;
    }
  }
  auto u = fields.get("u", along_x);
  fields.copy(u, along_x, staged, grid);
  return u;
}

// Neighbouring threads work on neighbouring lanes, which is why solvers like this order.
void accumulate_along_x(const Fields::field_type& u) {
  Kokkos::parallel_for(
      "accumulate", lanes * groups, KOKKOS_LAMBDA(int pencil) {
        const int lane = pencil % lanes;
        const int group = pencil / lanes;
        for (int i = 1; i < nx; ++i) u(lane, i, group) += u(lane, i - 1, group);
      });
}

}  // namespace

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const Fields fields("solver", {{lanes, nx, groups}, {nx, ny, nz}});
  const auto u = initial_condition(fields);
  accumulate_along_x(u);

  const auto output = fields.get_host("output", grid);
  fields.copy(output, grid, u, along_x);
  const double found = output(nx - 1, 5, 7);
  const double expected = nx * (5 + 100 * 7);
  std::cout << "sum along x at j = 5, k = 7: " << found << " (expected " << expected << ")\n\n";
  larder::report(std::cout);
  return found == expected ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
