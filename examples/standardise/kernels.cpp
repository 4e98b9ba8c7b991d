#include "kernels.hpp"

#include <algorithm>

namespace demo {
namespace {

using Plane = Kokkos::MDRangePolicy<Kokkos::Rank<2>, Kokkos::IndexType<std::size_t>>;
using Vector = Kokkos::View<double*, larder::DeviceSpace>;

constexpr bool on_cpu =
    Kokkos::SpaceAccessibility<Kokkos::HostSpace, larder::DeviceSpace>::accessible;

// An iteration takes a few cache lines of each row on a CPU, and one column on a GPU.
constexpr std::size_t block_columns = on_cpu ? 32 : 1;

// Calls `run(first_row, end_row)` over whole pages, in batches that show progress and bound the
// temporaries.
template <class View, class Run>
void in_batches(const View& x, Progress& progress, const Run& run) {
  const std::size_t fitting = (std::size_t{4} << 20) / (sizeof(Moments) * x.extent(1) + 1);
  const std::size_t batch =
      std::max<std::size_t>(std::min(fitting, x.page_count() / 4), 1) * x.page_rows();
  for (std::size_t first = 0; first < x.extent(0) && x.size() != 0; first += batch) {
    const std::size_t end = std::min(first + batch, x.extent(0));
    run(first, end);
    progress.show(static_cast<double>(end) / static_cast<double>(x.extent(0)));
  }
}

void make_up_rows(const Output& x, std::size_t first, std::size_t end) {
  const std::size_t columns = x.extent(1);
  larder::parallel_for(
      "demo::make_up", Plane({first, std::size_t{0}}, {end, columns}),
      larder::uses(larder::overwrites(x)), KOKKOS_LAMBDA(std::size_t i, std::size_t j) {
        const std::uint64_t bits = (i * columns + j) * 0x9E3779B97F4A7C15;
        const double noise = static_cast<double>((bits ^ (bits >> 29)) * bits >> 11) * 0x1p-53;
        const auto column = static_cast<double>(j);
        x(i, j) = j == columns - 1 ? 0.1 : 100 * column + (1 + column) * noise;
      });
}

// Distances are taken from the block's first row, so a constant column gives exactly zero.
KOKKOS_FUNCTION void measure_block(const Input& x, const larder::Box<2>& block, Moments* out) {
  const std::size_t top = block.begin[0];
  const std::size_t left = block.begin[1];
  const std::size_t width = block.extent(1);
  const auto rows = static_cast<double>(block.extent(0));
  Kokkos::Array<double, block_columns> mean{};
  Kokkos::Array<double, block_columns> squares{};
  for (std::size_t i = top; i < block.end[0]; ++i) {
    for (std::size_t j = 0; j < width; ++j) mean[j] += x(i, left + j) - x(top, left + j);
  }
  for (std::size_t j = 0; j < width; ++j) mean[j] = x(top, left + j) + mean[j] / rows;
  for (std::size_t i = top; i < block.end[0]; ++i) {
    for (std::size_t j = 0; j < width; ++j)
      squares[j] += (x(i, left + j) - mean[j]) * (x(i, left + j) - mean[j]);
  }
  for (std::size_t j = 0; j < width; ++j) out[j] = {rows, mean[j], squares[j]};
}

// The elements of some blocks, which are counted from row `first`.
struct Blocks {
  std::size_t first, rows;
  larder::Box<2> array;

  KOKKOS_FUNCTION larder::Box<2> operator()(const larder::Box<2>& blocks) const {
    return array.within({{first + blocks.begin[0] * rows, blocks.begin[1] * block_columns},
                         {first + blocks.end[0] * rows, blocks.end[1] * block_columns}});
  }
};

void measure_rows(const Input& x, std::size_t first, std::size_t end,
                  const ColumnMoments& columns) {
  const Blocks blocks{first, x.page_rows(), x.box()};
  const std::size_t down = (end - first + blocks.rows - 1) / blocks.rows;
  const std::size_t across = (x.extent(1) + block_columns - 1) / block_columns;
  const auto of_block =
      larder::make_view<Kokkos::View<Moments**, Kokkos::LayoutRight, larder::DeviceSpace>>(
          Kokkos::view_alloc(Kokkos::WithoutInitializing, "temporaries/block moments"), down,
          x.extent(1));
  larder::parallel_for(
      "demo::measure", Plane({0, 0}, {down, across}), larder::uses(larder::reads(x).region(blocks)),
      KOKKOS_LAMBDA(std::size_t i, std::size_t j) {
        measure_block(x, blocks({{i, j}, {i + 1, j + 1}}), &of_block(i, j * block_columns));
      });
  Kokkos::parallel_for(
      "demo::merge", x.extent(1), KOKKOS_LAMBDA(std::size_t column) {
        Moments& all = columns(column);
        for (std::size_t block = 0; block < down; ++block) {
          const Moments more = of_block(block, column);
          const double step = more.mean - all.mean;
          const double share = more.rows / (all.rows + more.rows);
          all = {all.rows + more.rows, all.mean + step * share,
                 all.squares + more.squares + step * all.rows * share * step};
        }
      });
}

void standardise_rows(const Input& x, const Output& y, std::size_t first, std::size_t end,
                      const Vector& mean, const Vector& scale) {
  larder::parallel_for(
      "demo::standardise", Plane({first, std::size_t{0}}, {end, x.extent(1)}),
      larder::uses(larder::reads(x), larder::overwrites(y)),
      KOKKOS_LAMBDA(std::size_t i, std::size_t j) { y(i, j) = (x(i, j) - mean(j)) * scale(j); });
}

}  // namespace

void make_up(const Output& x, Progress& progress) {
  in_batches(x, progress, [&](std::size_t first, std::size_t end) { make_up_rows(x, first, end); });
}

ColumnMoments measure_columns(const Input& x, Progress& progress) {
  const auto columns = larder::make_view<ColumnMoments>("columns/moments", x.extent(1));
  in_batches(x, progress,
             [&](std::size_t first, std::size_t end) { measure_rows(x, first, end, columns); });
  return columns;
}

void standardise(const Input& x, const ColumnMoments& columns, const Output& y,
                 Progress& progress) {
  const Vector mean("columns/mean", x.extent(1));
  const Vector scale("columns/scale", x.extent(1));
  Kokkos::parallel_for(
      "demo::scales", x.extent(1), KOKKOS_LAMBDA(std::size_t j) {
        mean(j) = columns(j).mean;
        scale(j) = columns(j).squares == 0 ? 0 : Kokkos::sqrt(columns(j).rows / columns(j).squares);
      });
  in_batches(y, progress, [&](std::size_t first, std::size_t end) {
    standardise_rows(x, y, first, end, mean, scale);
  });
  y.sync();
}

}  // namespace demo
