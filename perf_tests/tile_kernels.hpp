#pragma once

// The work of kernels.hpp, by tile loops.

#include "kernels.hpp"

namespace bench {

using Cube = larder::PagedView<double***>;
using ConstCube = larder::PagedView<const double***>;
using Rows = larder::PagedView<const double**>;

inline double sum(const Rows& x) {
  double total = 0;
  larder::reduce_tiles(
      "bench::sum", larder::TilePolicy(x.box(), larder::reads(x)),
      KOKKOS_LAMBDA(const larder::Tile<2>& tile, Rows::const_tile_type rows, double& own) {
        double part = 0;
        Kokkos::parallel_for(Kokkos::TeamThreadRange(tile.team, tile.extent(0)),
                             [&](int i) { part += sum_of_row(&rows(i, 0)); });
        own += part;
      },
      total);
  return total;
}

inline void update(const Cube& x) {
  larder::for_each_tile(
      "bench::update", larder::TilePolicy(x.box(), larder::updates(x)),
      KOKKOS_LAMBDA(const larder::Tile<3>& tile, Cube::tile_type own) {
        tile.for_each([&](int i, int j, int k) { own(i, j, k) = 0.5 * own(i, j, k) + 1; });
      });
  x.check();
}

inline void smooth(const Cube& next, const ConstCube& u) {
  larder::for_each_tile(
      "bench::smooth",
      larder::TilePolicy(u.box(), larder::reads(u, {1, larder::periodic}),
                         larder::overwrites(next)),
      KOKKOS_LAMBDA(const larder::Tile<3>& tile, Cube::const_tile_type in, Cube::tile_type out) {
        tile.for_each([&](int i, int j, int k) {
          out(i, j, k) =
              blend(in(i + 1, j + 1, k + 1), in(i, j + 1, k + 1), in(i + 2, j + 1, k + 1),
                    in(i + 1, j, k + 1), in(i + 1, j + 2, k + 1), in(i + 1, j + 1, k),
                    in(i + 1, j + 1, k + 2));
        });
      });
  next.check();
}

inline double k_means(const Rows& points, const double* centres) {
  const Sums sums("sums", clusters * width);
  larder::reduce_tiles(
      "bench::k_means", larder::TilePolicy(points.box(), larder::reads(points)),
      KOKKOS_LAMBDA(const larder::Tile<2>& tile, Rows::const_tile_type rows, double* own) {
        Kokkos::parallel_for(Kokkos::TeamThreadRange(tile.team, tile.extent(0)),
                             [&](int i) { assign(&rows(i, 0), centres, own); });
      },
      sums);
  return digest_of(sums);
}

}  // namespace bench
