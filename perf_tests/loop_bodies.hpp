#pragma once

// Bodies that take ordinary and paged Views alike.

#include "kernels.hpp"

namespace bench {

using PagedCube = larder::PagedView<double***>;
using Cube3 = Kokkos::MDRangePolicy<Kokkos::Rank<3>>;

/// Of order 2 × radius.
template <int radius, class View>
KOKKOS_FORCEINLINE_FUNCTION double star_at(const View& u, int i, int j, int k) {
  const auto ring = [&](int d) {
    return u(i - d, j, k) + u(i + d, j, k) + u(i, j - d, k) + u(i, j + d, k) + u(i, j, k - d) +
           u(i, j, k + d);
  };
  if constexpr (radius == 1) return 0.4 * u(i, j, k) + 0.1 * ring(1);
  return -8.5 * u(i, j, k) + 1.6 * ring(1) - 0.2 * ring(2) + 0.025 * ring(3) - 0.0018 * ring(4);
}

template <int radius, class View>
struct Star {
  View u, next;
  KOKKOS_FUNCTION void operator()(int i, int j, int k) const {
    next(i, j, k) = star_at<radius>(u, i, j, k);
  }
};

inline void star_in_tiles(const PagedCube& next, const PagedCube& u, const larder::Box<3>& box) {
  larder::for_each_tile(
      "bench::star", larder::TilePolicy(box, larder::reads(u, {4}), larder::overwrites(next)),
      KOKKOS_LAMBDA(const larder::Tile<3>& tile, PagedCube::const_tile_type in,
                    PagedCube::tile_type out) {
        tile.for_each(
            [&](int i, int j, int k) { out(i, j, k) = star_at<4>(in, i + 4, j + 4, k + 4); });
      });
}

template <class View>
struct Blend {
  View u, next;
  KOKKOS_FUNCTION void operator()(int i, int j, int k) const {
    next(i, j, k) = blend(u(i, j, k), u(i - 1, j, k), u(i + 1, j, k), u(i, j - 1, k),
                          u(i, j + 1, k), u(i, j, k - 1), u(i, j, k + 1));
  }
};

template <class View>
struct Relax {
  View x;
  template <class... Indices>
  KOKKOS_FUNCTION void operator()(Indices... at) const {
    x(at...) = 0.5 * x(at...) + 1;
  }
};

template <class Indices, class Vector>
struct Product {
  Indices starts, columns;
  Vector values, x, y;
  KOKKOS_FUNCTION void operator()(int row) const {
    double sum = 0;
    for (int at = starts(row); at < starts(row + 1); ++at) sum += values(at) * x(columns(at));
    y(row) = sum;
  }
};

}  // namespace bench
