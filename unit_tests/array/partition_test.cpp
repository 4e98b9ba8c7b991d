#include "array/geometry/partition.hpp"

#include <random>

#include "support/support.hpp"

namespace larder::test {
namespace {

using detail::Partition;

bool holds(const Section& section, const Axes& index) {
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    if (index[axis] < section.begin[axis] || index[axis] >= section.end[axis]) return false;
  }
  return true;
}

bool is_within_reach(const Section& box, const Axes& index, const Axes& shape,
                     const std::vector<detail::Reach>& reach) {
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    const auto size = static_cast<long>(shape[axis]);
    const auto width = static_cast<long>(reach[axis].width);
    bool is_read = false;
    for (long at = static_cast<long>(box.begin[axis]) - width;
         at < static_cast<long>(box.end[axis]) + width; ++at)
      is_read |=
          (reach[axis].wraps ? (at % size + size) % size : at) == static_cast<long>(index[axis]);
    if (!is_read) return false;
  }
  return !box.empty();
}

TEST(Partition, DealsEachElementOnceAndFindsEveryHalo) {
  std::mt19937 random(1);
  for (int round = 0; round < 150; ++round) {
    Axes shape;
    Axes page;
    std::vector<detail::Reach> reach;
    for (std::size_t rank = 1 + random() % 3; shape.size() < rank;) {
      shape.push_back(1 + random() % 9);
      page.push_back(1 + random() % 4);
      reach.push_back({random() % 5, random() % 2 == 0});
    }
    const detail::Grid grid(
        shape, page,
        round % 2 == 0 ? detail::c_order(shape.size()) : detail::fortran_order(shape.size()), 8);
    const std::size_t ranks = 1 + random() % 9;
    const Partition partition(grid, ranks);
    std::size_t elements = 0;
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      const Section box = partition.box_of(rank);
      elements += box.size();
      for (const std::size_t number : grid.pages_of(box))
        ASSERT_EQ(grid.section_of(number).within(box), grid.section_of(number));
      const std::vector<Partition::Piece> halo = partition.halo_of(rank, reach);
      detail::for_each_index(grid.whole(), grid.order(), [&](const Axes& index) {
        const auto has_it = [&](const Partition::Piece& piece) {
          return holds(piece.section, index) && holds(partition.box_of(piece.owner), index);
        };
        const bool is_wanted = is_within_reach(box, index, shape, reach) && !holds(box, index);
        ASSERT_EQ(std::ranges::count_if(halo, has_it), is_wanted ? 1 : 0) << "round " << round;
      });
    }
    ASSERT_EQ(elements, grid.whole().size());
  }
}

TEST(Partition, CutsSlowAxesFirstAndGivesManyRanksCubes) {
  const detail::Grid grid({1280, 1280, 1280}, {64, 64, 64}, detail::c_order(3), 8);
  EXPECT_EQ(Partition(grid, 2).box_of(1), (Section{{640, 0, 0}, {1280, 1280, 1280}}));
  EXPECT_EQ(Partition(grid, 8000).box_of(7999).extents(), (Axes{64, 64, 64}));
  EXPECT_EQ(Partition(grid, 1000).box_of(0).size(), 128U * 128 * 128);
  EXPECT_TRUE(Partition(grid, 8001).box_of(8000).empty());
}

}  // namespace
}  // namespace larder::test
