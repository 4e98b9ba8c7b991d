#pragma once

// The 3-D Gray-Scott reaction, by tile loops and in core.

#include <larder/larder.hpp>

namespace gray_scott {

struct Cell {
  float u;
  float v;
};
using Field = larder::PagedView<Cell***>;
using InCore = Kokkos::View<Cell***, Kokkos::LayoutRight>;

KOKKOS_INLINE_FUNCTION Cell seed(std::size_t i, std::size_t j, std::size_t k, std::size_t side) {
  const auto near = [&](std::size_t at, std::size_t eighths) { return at * 8 / side == eighths; };
  const bool spot =
      (near(i, 3) || near(i, 4)) && (near(j, 2) || near(j, 5)) && (near(k, 2) || near(k, 4));
  return spot ? Cell{0.25F, 0.5F} : Cell{1, 0};
}

/// `at(i, j, k)` is a neighbour, counted from -1 to 1.
template <class At>
KOKKOS_FORCEINLINE_FUNCTION Cell react(const At& at) {
  const Cell own = at(0, 0, 0);
  const float u = at(-1, 0, 0).u + at(1, 0, 0).u + at(0, -1, 0).u + at(0, 1, 0).u + at(0, 0, -1).u +
                  at(0, 0, 1).u;
  const float v = at(-1, 0, 0).v + at(1, 0, 0).v + at(0, -1, 0).v + at(0, 1, 0).v + at(0, 0, -1).v +
                  at(0, 0, 1).v;
  const float eaten = own.u * own.v * own.v;
  return {own.u + 0.12F * (u - 6 * own.u) - eaten + 0.035F * (1 - own.u),
          own.v + 0.06F * (v - 6 * own.v) + eaten - 0.095F * own.v};
}

/// These two work on a box. One process that has all of a field needs no generations.
inline void start(const Field& field, const Field::box_type& box, larder::Generation first = {}) {
  const std::size_t side = field.extent(0);
  larder::for_each_tile(
      "start", larder::TilePolicy(box, larder::overwrites(field).at(first)),
      KOKKOS_LAMBDA(const larder::Tile<3>& tile, Field::tile_type out) {
        const auto corner = tile.box.begin;
        tile.for_each([&](int i, int j, int k) {
          out(i, j, k) = seed(corner[0] + i, corner[1] + j, corner[2] + k, side);
        });
      });
}

inline void step(const Field& now, const Field& next, const Field::box_type& box,
                 larder::Generation read = {}, larder::Generation made = {}) {
  larder::for_each_tile(
      "step",
      larder::TilePolicy(box, larder::reads(now, {1, larder::periodic}).at(read),
                         larder::overwrites(next).at(made)),
      KOKKOS_LAMBDA(const larder::Tile<3>& tile, Field::const_tile_type in, Field::tile_type out) {
        tile.for_each([&](int i, int j, int k) {
          out(i, j, k) =
              react([&](int a, int b, int c) { return in(i + 1 + a, j + 1 + b, k + 1 + c); });
        });
      });
}

inline InCore in_core(int side, std::int64_t steps) {
  InCore now("now", side, side, side);
  InCore next("next", side, side, side);
  const Kokkos::MDRangePolicy<Kokkos::Rank<3>> all({0, 0, 0}, {side, side, side});
  for (std::int64_t done = -1; done < steps; ++done, std::swap(now, next)) {
    Kokkos::parallel_for(
        "in core", all, KOKKOS_LAMBDA(int i, int j, int k) {
          const auto at = [&](int a, int b, int c) {
            return now((i + a + side) % side, (j + b + side) % side, (k + c + side) % side);
          };
          next(i, j, k) = done < 0 ? seed(i, j, k, side) : react(at);
        });
  }
  return now;
}

/// A compiler may fuse the two kernels' multiplications differently.
inline bool matches_in_core(const Field& field, const Field::box_type& box, std::int64_t steps) {
  const auto expected = Kokkos::create_mirror_view_and_copy(
      Kokkos::HostSpace(), in_core(static_cast<int>(field.extent(0)), steps));
  std::vector<Cell> found(box.size());
  field.read(box, found.data());
  for (std::size_t at = 0; at < found.size(); ++at) {
    const Cell right = expected(box.begin[0] + at / box.extent(2) / box.extent(1),
                                box.begin[1] + at / box.extent(2) % box.extent(1),
                                box.begin[2] + at % box.extent(2));
    if (!(std::abs(found[at].u - right.u) + std::abs(found[at].v - right.v) < 1e-3F)) return false;
  }
  return true;
}

}  // namespace gray_scott
