#pragma once

// The work of the paging benchmarks, as hand-written kernels on a run of planes in any memory.

#include <larder/larder.hpp>

namespace bench {

inline constexpr int side = 384;
inline constexpr std::size_t plane = std::size_t{side} * side;
/// Of a point, or a row of a table.
inline constexpr int width = 16;
inline constexpr int clusters = 8;

using Exec = Kokkos::DefaultExecutionSpace;
using Plain = Kokkos::View<double*, larder::DeviceSpace>;  // In huge pages, as frames are.
using Sums = Kokkos::View<double*, Kokkos::HostSpace>;

/// Four sums, so that the loop is bound by memory and not by one chain of additions.
KOKKOS_INLINE_FUNCTION double sum_of_row(const double* row) {
  double sums[4] = {};
  for (int d = 0; d < width; ++d) sums[d % 4] += row[d];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

inline double sum(const double* x, std::size_t planes, const Exec& exec = {}) {
  double total = 0;
  Kokkos::parallel_reduce(
      "bench::sum", Kokkos::RangePolicy<Exec>(exec, 0, planes * plane / width),
      KOKKOS_LAMBDA(std::size_t i, double& own) { own += sum_of_row(x + i * width); }, total);
  return total;
}

inline void update(double* x, std::size_t planes, const Exec& exec = {}) {
  Kokkos::parallel_for(
      "bench::update", Kokkos::RangePolicy<Exec>(exec, 0, planes * plane),
      KOKKOS_LAMBDA(std::size_t i) { x[i] = 0.5 * x[i] + 1; });
}

KOKKOS_INLINE_FUNCTION double blend(double own, double a, double b, double c, double d, double e,
                                    double f) {
  return 0.4 * own + 0.1 * (a + b + c + d + e + f);
}

// The planes beyond its input are at `below` and `above`. Rows go in blocks, so that the three
// planes of a block stay in a core's cache.
inline void smooth(double* out, const double* in, const double* below, const double* above,
                   int planes, const Exec& exec = {}) {
  constexpr int block = larder::detail::has_device ? 1 : 32;
  using Policy = Kokkos::TeamPolicy<>;
  Kokkos::parallel_for(
      "bench::smooth", Policy(exec, side / block * planes, larder::detail::has_device ? 128 : 1),
      KOKKOS_LAMBDA(const Policy::member_type& team) {
        const int i = team.league_rank() % planes;
        for (int j = team.league_rank() / planes * block, last = j + block; j < last; ++j) {
          const std::size_t row = std::size_t{side} * j;
          const double* __restrict own = in + i * plane + row;
          const double* __restrict under = i == 0 ? below + row : own - plane;
          const double* __restrict over = i == planes - 1 ? above + row : own + plane;
          const double* __restrict front = j == 0 ? own + plane - side : own - side;
          const double* __restrict back = j == side - 1 ? own + side - plane : own + side;
          double* __restrict to = out + i * plane + row;
          Kokkos::parallel_for(Kokkos::TeamThreadRange(team, 1, side - 1), [&](int k) {
            to[k] = blend(own[k], under[k], over[k], front[k], back[k], own[k - 1], own[k + 1]);
          });
          Kokkos::single(Kokkos::PerTeam(team), [&] {
            constexpr int end = side - 1;
            to[0] = blend(own[0], under[0], over[0], front[0], back[0], own[end], own[1]);
            to[end] =
                blend(own[end], under[end], over[end], front[end], back[end], own[end - 1], own[0]);
          });
        }
      });
}

KOKKOS_INLINE_FUNCTION void assign(const double* point, const double* centres, double* sums) {
  int nearest = 0;
  double least = INFINITY;
  for (int c = 0; c < clusters; ++c) {
    double distance = 0;
    for (int d = 0; d < width; ++d)
      distance += (point[d] - centres[c * width + d]) * (point[d] - centres[c * width + d]);
    nearest = distance < least ? c : nearest;
    least = Kokkos::min(least, distance);
  }
  for (int d = 0; d < width; ++d) sums[nearest * width + d] += point[d];
}

struct Assignment {
  using value_type = double[];
  std::size_t value_count = std::size_t{clusters} * width;
  const double* points;
  const double* centres;
  KOKKOS_FUNCTION void operator()(std::size_t i, double* sums) const {
    assign(points + i * width, centres, sums);
  }
};

/// One number that every cluster's sums go into. It is exact while the points are small integers.
inline double digest_of(const Sums& sums) {
  double digest = 0;
  for (std::size_t i = 0; i < sums.size(); ++i) digest += static_cast<double>(i + 1) * sums(i);
  return digest;
}

inline double k_means(const double* points, const double* centres, std::size_t planes,
                      const Exec& exec = {}) {
  const Sums sums("sums", clusters * width);
  Kokkos::parallel_reduce("bench::k_means",
                          Kokkos::RangePolicy<Exec>(exec, 0, planes * plane / width),
                          Assignment{.points = points, .centres = centres}, sums);
  exec.fence();
  return digest_of(sums);
}

inline void gather(double* out, const double* table, const std::int64_t* rows, std::size_t count) {
  constexpr std::size_t run = larder::detail::has_device ? 1 : width;
  Kokkos::parallel_for(
      "bench::gather", count * width / run, KOKKOS_LAMBDA(std::size_t item) {
        const std::size_t at = item * run;
        for (std::size_t d = 0; d < run; ++d)
          out[at + d] = table[rows[at / width] * width + at % width + d];
      });
}

}  // namespace bench
