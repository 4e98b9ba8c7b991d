// k-means over the rows of an array file, which is read in place through a small cache.
//
// usage: larder_k_means POINTS.npy [CLUSTERS [ROUNDS]]

#include <larder/larder.hpp>

#include "run.hpp"

namespace k_means {

using Points = larder::PagedView<const double**>;
using Table = Kokkos::View<double**, Kokkos::LayoutRight>;
using HostTable = Kokkos::View<double**, Kokkos::LayoutRight, Kokkos::HostSpace>;
using Sums = Kokkos::View<double*, Kokkos::HostSpace>;

/// Adds each point to the sums of its nearest centre: a row of coordinates, and then a count.
template <class View>
struct Assign {
  using value_type = double[];

  View points;
  Table centres;
  unsigned value_count = static_cast<unsigned>(centres.extent(0) * (centres.extent(1) + 1));

  KOKKOS_FUNCTION void operator()(std::size_t i, double* sums) const {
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
};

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
    sum(Kokkos::create_mirror_view_and_copy(Kokkos::DefaultExecutionSpace(), centres),
        Sums(sums.data(), sums.size()));
    for (std::size_t c = 0; c < clusters; ++c) {
      for (std::size_t d = 0; d < width && sums(c, width) > 0; ++d)
        centres(c, d) = sums(c, d) / sums(c, width);
    }
  }
  return centres;
}

bool run(const example::Arguments& arguments) {
  const larder::FileOptions as_doubles{.convert = true, .as_column = true};
  const auto points = Points::open_file(
      arguments.text(0), {.page_bytes = 64 << 10, .cache_bytes = 1 << 20}, as_doubles);
  if (points.size() == 0) throw std::invalid_argument("there are no points");
  const std::size_t clusters = arguments.number(1, 4);
  const std::size_t rounds = arguments.number(2, 10);

  const HostTable found =
      cluster(points, clusters, rounds, [&](const Table& centres, const Sums& sums) {
        larder::parallel_reduce("assign", points.extent(0),
                                larder::uses(larder::reads(points).along(0, larder::all)),
                                Assign<Points>{points, centres}, sums);
      });
  for (std::size_t c = 0; c < clusters; ++c) {
    std::cout << "centre";
    for (std::size_t d = 0; d < found.extent(1); ++d) std::cout << ' ' << found(c, d);
    std::cout << '\n';
  }
  std::cout << points.stats().evictions << " evictions\n";

  const Table all("points", points.extent(0), points.extent(1));
  larder::deep_copy(all, points);
  const HostTable expected =
      cluster(points, clusters, rounds, [&](const Table& centres, const Sums& sums) {
        Kokkos::parallel_reduce("assign", all.extent(0), Assign<Table>{all, centres}, sums);
      });
  return std::equal(found.data(), found.data() + found.size(), expected.data(),
                    [](double a, double b) { return std::abs(a - b) <= 1e-9 * (1 + std::abs(b)); });
}

}  // namespace k_means

int main(int argc, char** argv) {
  return example::run(argc, argv, "POINTS.npy [CLUSTERS [ROUNDS]]", k_means::run);
}
