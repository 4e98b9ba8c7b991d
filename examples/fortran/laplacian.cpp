// The kernel of heat.f90. It reads Fortran's array, and returns a pooled View, with no copy.

#include <larder/fortran.hpp>

using Field = Kokkos::View<double**, Kokkos::LayoutLeft, larder::UnifiedSpace>;

Field laplacian(const Kokkos::View<const double**, Kokkos::LayoutLeft, larder::UnifiedSpace>& u) {
  const Field out(Kokkos::view_alloc(Kokkos::WithoutInitializing, "kokkos/laplacian"),
                  u.extent(0) - 2, u.extent(1) - 2);
  Kokkos::parallel_for(
      "heat::laplacian",
      Kokkos::MDRangePolicy<Kokkos::Rank<2>>({0, 0}, {out.extent_int(0), out.extent_int(1)}),
      KOKKOS_LAMBDA(int i, int j) {
        out(i, j) =
            u(i, j + 1) + u(i + 2, j + 1) + u(i + 1, j) + u(i + 1, j + 2) - 4 * u(i + 1, j + 1);
      });
  Kokkos::fence("heat::laplacian");  // Fortran reads it next.
  return out;
}

extern "C" larder_array laplacian_of(const larder_array* u) {
  return larder::share(laplacian(larder::view_of<const double**, larder::UnifiedSpace>(*u)));
}
