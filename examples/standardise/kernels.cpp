#include "kernels.hpp"

#include <algorithm>

namespace demo {
namespace {

using Kokkos::TeamVectorRange;
using Policy = Kokkos::TeamPolicy<>;

constexpr bool on_cpu =
    Kokkos::SpaceAccessibility<Kokkos::HostSpace, larder::DeviceSpace>::accessible;

// A lane takes a few cache lines of each row on a CPU, and one column on a GPU.
constexpr std::size_t columns_per_lane = on_cpu ? 32 : 1;

// Kokkos::AUTO makes teams of thousands on SYCL, far more than it takes to fill the bus.
Policy a_team_for_each(int pages) { return {pages, on_cpu ? 1 : 128}; }

// Runs `launch(first_page, pages)` over batches, which bounds the temporaries and shows progress.
template <class View, class Launch>
void in_batches(const View& x, Progress& progress, const Launch& launch) {
  const std::size_t fitting = (std::size_t{4} << 20) / (sizeof(Moments) * x.extent(1) + 1);
  const std::size_t batch = std::clamp<std::size_t>(fitting, 1, 128);
  for (std::size_t first = 0; first < x.page_count(); first += batch) {
    const std::size_t pages = std::min(batch, x.page_count() - first);
    launch(first, static_cast<int>(pages));
    x.check();
    progress.show(static_cast<double>(first + pages) / static_cast<double>(x.page_count()));
  }
}

void make_up_pages(const Output& x, std::size_t first, int pages) {
  Kokkos::parallel_for(
      "demo::make_up", a_team_for_each(pages), KOKKOS_LAMBDA(const larder::Team& team) {
        larder::Pager pager(team, x.pins(1));
        const larder::Range range = x.page_range(first + team.league_rank());
        if (!pager.fetch(x, range, larder::overwrite)) return;
        const auto page = pager.hold(x, range);
        const std::size_t columns = page.extent(1);
        Kokkos::parallel_for(TeamVectorRange(team, page.size()), [&](std::size_t i) {
          const std::uint64_t bits = (range.begin + i) * 0x9E3779B97F4A7C15;
          const double noise = static_cast<double>((bits ^ (bits >> 29)) * bits >> 11) * 0x1p-53;
          const auto column = static_cast<double>(i % columns);
          page.data()[i] = i % columns == columns - 1 ? 0.1 : 100 * column + (1 + column) * noise;
        });
      });
}

// Distances are taken from the page's first row, so a constant column gives exactly zero.
template <class Page>
KOKKOS_FUNCTION void measure_block(const Page& page, std::size_t first, Moments* out) {
  const std::size_t width = Kokkos::min(std::size_t{columns_per_lane}, page.extent(1) - first);
  const auto rows = static_cast<double>(page.extent(0));
  Kokkos::Array<double, columns_per_lane> mean{};
  Kokkos::Array<double, columns_per_lane> squares{};
  for (std::size_t i = 0; i < page.extent(0); ++i) {
    for (std::size_t j = 0; j < width; ++j) mean[j] += page(i, first + j) - page(0, first + j);
  }
  for (std::size_t j = 0; j < width; ++j) mean[j] = page(0, first + j) + mean[j] / rows;
  for (std::size_t i = 0; i < page.extent(0); ++i) {
    for (std::size_t j = 0; j < width; ++j) {
      squares[j] += (page(i, first + j) - mean[j]) * (page(i, first + j) - mean[j]);
    }
  }
  for (std::size_t j = 0; j < width; ++j) out[j] = {rows, mean[j], squares[j]};
}

void measure_pages(const Input& x, std::size_t first, int pages, const ColumnMoments& columns) {
  const auto of_page =
      larder::make_view<Kokkos::View<Moments**, Kokkos::LayoutRight, larder::DeviceSpace>>(
          Kokkos::view_alloc(Kokkos::WithoutInitializing, "temporaries/page moments"), pages,
          x.extent(1));
  Kokkos::parallel_for(
      "demo::measure", a_team_for_each(pages), KOKKOS_LAMBDA(const larder::Team& team) {
        larder::Pager pager(team, x.pins(1));
        const larder::Range range = x.page_range(first + team.league_rank());
        if (!pager.fetch(x, range, larder::read)) return;
        const auto page = pager.hold(x, range);
        const std::size_t blocks = (page.extent(1) + columns_per_lane - 1) / columns_per_lane;
        Kokkos::parallel_for(TeamVectorRange(team, blocks), [&](std::size_t block) {
          const std::size_t column = block * columns_per_lane;
          measure_block(page, column, &of_page(team.league_rank(), column));
        });
      });
  Kokkos::parallel_for(
      "demo::merge", x.extent(1), KOKKOS_LAMBDA(std::size_t column) {
        Moments& all = columns(column);
        for (int page = 0; page < pages; ++page) {
          const Moments more = of_page(page, column);
          const double step = more.mean - all.mean;
          const double share = more.rows / (all.rows + more.rows);
          all = {all.rows + more.rows, all.mean + step * share,
                 all.squares + more.squares + step * all.rows * share * step};
        }
      });
}

using Vector = Kokkos::View<double*, larder::DeviceSpace>;

void standardise_pages(const Input& x, const Output& y, std::size_t first, int pages,
                       const Vector& mean, const Vector& scale) {
  Kokkos::parallel_for(
      "demo::standardise", a_team_for_each(pages), KOKKOS_LAMBDA(const larder::Team& team) {
        larder::Pager pager(team, x.pins(1), y.pins(1));
        const larder::Range range = x.page_range(first + team.league_rank());
        if (!pager.fetch(x, range, larder::read) || !pager.fetch(y, range, larder::overwrite))
          return;
        const auto in = pager.hold(x, range);
        const auto out = pager.hold(y, range);
        Kokkos::parallel_for(Kokkos::TeamThreadRange(team, in.extent(0)), [&](std::size_t i) {
          Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, in.extent(1)),
                               [&](std::size_t j) { out(i, j) = (in(i, j) - mean(j)) * scale(j); });
        });
        pager.flush(y, range);
      });
}

}  // namespace

void make_up(const Output& x, Progress& progress) {
  in_batches(x, progress, [&](std::size_t first, int pages) { make_up_pages(x, first, pages); });
}

ColumnMoments measure_columns(const Input& x, Progress& progress) {
  const auto columns = larder::make_view<ColumnMoments>("columns/moments", x.extent(1));
  in_batches(x, progress,
             [&](std::size_t first, int pages) { measure_pages(x, first, pages, columns); });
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
  in_batches(y, progress, [&](std::size_t first, int pages) {
    standardise_pages(x, y, first, pages, mean, scale);
  });
  y.sync();
}

}  // namespace demo
