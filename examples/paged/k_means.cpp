// k-means over the rows of an array file, which is read in place through a small cache.
//
// usage: larder_k_means POINTS.npy [CLUSTERS [ROUNDS]]

#include <larder/larder.hpp>

#include "run.hpp"

namespace k_means {

using Points = larder::PagedView<const double**>;
using Table = Kokkos::View<double**, Kokkos::LayoutRight>;
using HostTable = Kokkos::View<double**, Kokkos::LayoutRight, Kokkos::HostSpace>;

/// Adds point i to the sums of its nearest centre: a row of coordinates, and then a count.
template <class Rows, class Centres>
KOKKOS_FUNCTION void assign(const Rows& points, std::size_t i, const Centres& centres,
                            double* sums) {
  const std::size_t width = centres.extent(1);
  std::size_t nearest = 0;
  double least = INFINITY;
  for (std::size_t c = 0; c < centres.extent(0); ++c) {
    double distance = 0;
    for (std::size_t d = 0; d < width; ++d)
      distance += (points(i, d) - centres(c, d)) * (points(i, d) - centres(c, d));
    nearest = distance < least ? c : nearest;
    least = Kokkos::min(least, distance);
  }
  for (std::size_t d = 0; d < width; ++d) sums[nearest * (width + 1) + d] += points(i, d);
  sums[nearest * (width + 1) + width] += 1;
}

void sum_paged(const Points& points, const HostTable& host_centres, const HostTable& sums) {
  const Table centres =
      Kokkos::create_mirror_view_and_copy(Kokkos::DefaultExecutionSpace(), host_centres);
  larder::reduce_tiles(
      "assign", larder::TilePolicy(points.box(), larder::reads(points)),
      KOKKOS_LAMBDA(const larder::Tile<2>& tile, Points::const_tile_type rows, double* own) {
        Kokkos::parallel_for(Kokkos::TeamThreadRange(tile.team, tile.extent(0)),
                             [&](int i) { assign(rows, i, centres, own); });
      },
      sums);
}

template <class Sum>
HostTable cluster(const Points& points, std::size_t clusters, std::size_t rounds, const Sum& sum) {
  const std::size_t width = points.extent(1);
  const HostTable centres("centres", clusters, width);
  for (std::size_t c = 0; c < clusters; ++c) {
    const std::size_t row = c * points.extent(0) / clusters;
    points.read(points.row_range(row, row + 1), &centres(c, 0));
  }
  for (std::size_t round = 0; round < rounds; ++round) {
    const HostTable sums("sums", clusters, width + 1);
    sum(centres, sums);
    for (std::size_t c = 0; c < clusters; ++c) {
      for (std::size_t d = 0; d < width && sums(c, width) > 0; ++d)
        centres(c, d) = sums(c, d) / sums(c, width);
    }
  }
  return centres;
}

bool run(const example::Arguments& arguments) {
  const larder::FileOptions as_doubles{.convert = true, .as_column = true};
  const auto shape = larder::describe_file(arguments.text(0)).shape;
  // A page must hold whole points.
  const std::size_t page_bytes =
      std::max<std::size_t>(64 << 10, shape.size() == 2 ? shape[1] * sizeof(double) : 0);
  const auto points = Points::open_file(
      arguments.text(0), {.page_bytes = page_bytes, .cache_bytes = 16 * page_bytes}, as_doubles);
  if (points.size() == 0) throw std::invalid_argument("there are no points");
  const std::size_t clusters = arguments.number(1, 4);
  const std::size_t rounds = arguments.number(2, 10);

  const HostTable found = cluster(
      points, clusters, rounds,
      [&](const HostTable& centres, const HostTable& sums) { sum_paged(points, centres, sums); });
  for (std::size_t c = 0; c < clusters; ++c) {
    std::cout << "centre";
    for (std::size_t d = 0; d < found.extent(1); ++d) std::cout << ' ' << found(c, d);
    std::cout << '\n';
  }
  std::cout << points.stats().evictions << " evictions\n";

  const HostTable all("points", points.extent(0), points.extent(1));
  points.read(points.box(), all.data());
  const HostTable expected =
      cluster(points, clusters, rounds, [&](const HostTable& centres, const HostTable& sums) {
        for (std::size_t i = 0; i < all.extent(0); ++i) assign(all, i, centres, sums.data());
      });
  return std::equal(found.data(), found.data() + found.size(), expected.data(),
                    [](double a, double b) { return std::abs(a - b) <= 1e-9 * (1 + std::abs(b)); });
}

}  // namespace k_means

int main(int argc, char** argv) {
  return example::run(argc, argv, "POINTS.npy [CLUSTERS [ROUNDS]]", k_means::run);
}
