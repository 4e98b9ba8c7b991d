#include "array/geometry/partition.hpp"

#include <cmath>

#include <larder/core/size.hpp>

namespace larder::detail {
namespace {

// An element of a face is packed, sent and unpacked. Across the fastest axis it also costs a
// whole line of the processor's cache.
constexpr double cost_of_a_face = 1;
constexpr double cost_of_a_scattered_face = 4;

double cost_of(const Grid& pages, const Axes& ways) {
  Axes extents;
  for (std::size_t axis = 0; axis < pages.rank(); ++axis) {
    extents.push_back(pages.edge(axis, divide_up(pages.counts()[axis], ways[axis])));
  }
  double faces = 0;
  for (std::size_t axis = 0; axis < pages.rank(); ++axis) {
    const bool is_fastest = axis == pages.order()[pages.rank() - 1];
    if (ways[axis] > 1) {
      faces += (is_fastest ? cost_of_a_scattered_face : cost_of_a_face) /
               static_cast<double>(std::max<std::size_t>(extents[axis], 2));
    }
  }
  return static_cast<double>(extents.product()) * (1 + faces / 4);
}

// Tries, for each axis from `place` on, every number of ways that makes the boxes thinner. Of
// equals, the one that cuts the slower axes wins.
void search(const Grid& pages, std::size_t ranks, std::size_t place, Axes ways,
            std::pair<double, Axes>& best) {
  if (place == pages.rank()) {
    if (const double cost = cost_of(pages, ways); cost <= best.first) best = {cost, ways};
    return;
  }
  const std::size_t axis = pages.order()[place];
  const std::size_t count = pages.counts()[axis];
  for (ways[axis] = 1; ways[axis] <= ranks;) {
    search(pages, ranks / ways[axis], place + 1, ways, best);
    const std::size_t thickness = divide_up(count, ways[axis]);
    if (thickness == 1) break;
    ways[axis] = divide_up(count, thickness - 1);
  }
}

}  // namespace

std::vector<Run> stretches_around(Run run, Reach reach, std::size_t size) {
  const std::size_t width = std::min(reach.width, size);
  RunSet all;
  all.add({run.begin - std::min(width, run.begin), std::min(run.end + width, size)});
  if (reach.wraps && width > run.begin) all.add({size + run.begin - width, size});
  if (reach.wraps && run.end + width > size) all.add({0, run.end + width - size});
  return all.all();
}

Partition::Partition(const Grid& pages, std::size_t ranks) : order_(pages.order()) {
  std::pair<double, Axes> best{INFINITY, Axes::all(pages.rank(), 1)};
  if (pages.page_count() != 0) search(pages, ranks, 0, best.second, best);
  for (std::size_t axis = 0; axis < pages.rank(); ++axis) {
    const std::size_t ways = best.second[axis];
    const std::size_t count = pages.counts()[axis];
    std::vector<std::size_t>& cuts = cuts_.emplace_back();
    for (std::size_t way = 0; way <= ways; ++way) {
      const std::size_t first_page = way * (count / ways) + std::min(way, count % ways);
      cuts.push_back(pages.edge(axis, first_page));
    }
  }
}

Section Partition::box_of(std::size_t rank) const {
  const Section none = Section::whole(Axes::all(cuts_.size(), 0));
  Section box = none;
  for (std::size_t place = order_.size(); place-- > 0;) {
    const std::vector<std::size_t>& cuts = cuts_[order_[place]];
    box.begin[order_[place]] = cuts[rank % (cuts.size() - 1)];
    box.end[order_[place]] = cuts[rank % (cuts.size() - 1) + 1];
    rank /= cuts.size() - 1;
  }
  return rank == 0 ? box : none;
}

std::size_t Partition::rank_at(const Axes& cell) const {
  std::size_t rank = 0;
  for (const std::size_t axis : order_) rank = rank * (cuts_[axis].size() - 1) + cell[axis];
  return rank;
}

std::vector<Partition::Piece> Partition::halo_of(std::size_t rank,
                                                 const std::vector<Reach>& reach) const {
  const Section box = box_of(rank);
  if (box.empty()) return {};
  // For each axis, the stretches that are read, cut where their owners change.
  std::vector<std::vector<std::pair<std::size_t, Run>>> stretches(cuts_.size());
  Axes counts;
  for (std::size_t axis = 0; axis < cuts_.size(); ++axis) {
    const std::vector<std::size_t>& cuts = cuts_[axis];
    for (Run run : stretches_around({box.begin[axis], box.end[axis]}, reach[axis], cuts.back())) {
      for (; run.size() != 0; run.begin = stretches[axis].back().second.end) {
        const auto next = std::ranges::upper_bound(cuts, run.begin);
        stretches[axis].emplace_back(next - cuts.begin() - 1,
                                     Run{run.begin, std::min(run.end, *next)});
      }
    }
    counts.push_back(stretches[axis].size());
  }
  std::vector<Piece> pieces;
  for_each_index(Section::whole(counts), order_, [&](const Axes& choice) {
    Section section;
    Axes cell;
    for (std::size_t axis = 0; axis < choice.size(); ++axis) {
      const auto& [way, run] = stretches[axis][choice[axis]];
      cell.push_back(way);
      section.begin.push_back(run.begin);
      section.end.push_back(run.end);
    }
    if (rank_at(cell) != rank) pieces.push_back({rank_at(cell), section});
  });
  return pieces;
}

}  // namespace larder::detail
