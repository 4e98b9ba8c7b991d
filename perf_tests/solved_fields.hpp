#pragma once

// Fields that solvers have made, for what depends on the values.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "../examples/paged/reaction.hpp"

namespace bench {

using SolvedField = Kokkos::View<double***, Kokkos::LayoutRight, Kokkos::HostSpace>;
using HostCells = Kokkos::MDRangePolicy<Kokkos::DefaultHostExecutionSpace, Kokkos::Rank<2>>;

/// Calls `body(i, j, k)` within the walls.
template <class Body>
void for_each_inner_cell(int extent, const Body& body) {
  Kokkos::parallel_for(HostCells({1, 1}, {extent - 1, extent - 1}), [&](int i, int j) {
    for (int k = 1; k < extent - 1; ++k) body(i, j, k);
  });
  Kokkos::fence();
}

/// The Gray-Scott example's second species, once its pattern has spread.
inline SolvedField gray_scott_field(int extent) {
  using Cells = Kokkos::View<gray_scott::Cell***, Kokkos::LayoutRight, Kokkos::HostSpace>;
  Cells now("now", extent, extent, extent);
  Cells next("next", extent, extent, extent);
  for (const Cells& each : {now, next})
    std::fill_n(each.data(), each.size(), gray_scott::Cell{1, 0});
  for_each_inner_cell(extent, gray_scott::Seed<Cells>{now, extent});
  for (int step = 0; step < 12 * extent; ++step, std::swap(now, next))
    for_each_inner_cell(extent, gray_scott::Step<Cells>{now, next});
  const SolvedField field("field", extent, extent, extent);
  for (std::size_t i = 0; i < field.size(); ++i) field.data()[i] = now.data()[i].v;
  return field;
}

/// The acoustic example's pulse and layers, within walls that have reflected it.
inline SolvedField wave_field(int extent) {
  SolvedField now("now", extent, extent, extent);
  SolvedField other("other", extent, extent, extent);
  for (int step = 0; step < 3 * extent; ++step, std::swap(now, other)) {
    for_each_inner_cell(extent, [&](int i, int j, int k) {
      const double speed = 4 * i < 3 * extent ? 0.35 : 0.5;
      const double curvature = now(i - 1, j, k) + now(i + 1, j, k) + now(i, j - 1, k) +
                               now(i, j + 1, k) + now(i, j, k - 1) + now(i, j, k + 1) -
                               6 * now(i, j, k);
      other(i, j, k) = 2 * now(i, j, k) - other(i, j, k) + speed * speed * curvature;
    });
    const double phase = std::numbers::pi * (step - 30) / 30;
    other(extent / 2, extent / 2, extent / 2) += (1 - 2 * phase * phase) * std::exp(-phase * phase);
  }
  return now;
}

inline SolvedField noise_field(int extent) {
  const SolvedField field("field", extent, extent, extent);
  std::mt19937_64 random(1);
  std::generate_n(field.data(), field.size(), [&] { return std::normal_distribution()(random); });
  return field;
}

}  // namespace bench
