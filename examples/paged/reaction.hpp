#pragma once

// The kernels of the 3-D Gray-Scott reaction. They take ordinary and paged Views alike.

#include <Kokkos_Core.hpp>

namespace gray_scott {

struct Cell {
  float u;
  float v;
};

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

template <class View>
struct Seed {
  View field;
  int side;

  KOKKOS_FUNCTION void operator()(int i, int j, int k) const {
    const auto near = [&](int at, int eighths) { return at * 8 / side == eighths; };
    const bool spot =
        (near(i, 3) || near(i, 4)) && (near(j, 2) || near(j, 5)) && (near(k, 2) || near(k, 4));
    field(i, j, k) = spot ? Cell{0.25F, 0.5F} : Cell{1, 0};
  }
};

template <class View>
struct Step {
  View now;
  View next;

  KOKKOS_FUNCTION void operator()(int i, int j, int k) const {
    next(i, j, k) = react([&](int a, int b, int c) { return now(i + a, j + b, k + c); });
  }
};

}  // namespace gray_scott
