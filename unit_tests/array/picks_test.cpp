#include "array/geometry/picks.hpp"

#include <gmock/gmock.h>

#include <random>

#include <larder/core/error.hpp>

#include "array/array.hpp"
#include "store/blobs/unsaved_bytes.hpp"

namespace picks_test {

using namespace larder;
using namespace larder::detail;

TEST(UnsavedBytes, AgreeWithAFlagForEachByteAsRunsBecomeBits) {
  std::mt19937 draw(5);
  for (const std::size_t size : {1, 64, 640, 1001}) {
    UnsavedBytes unsaved;
    std::vector<bool> flags(size);
    for (int round = 0; round < 150; ++round) {
      std::vector<detail::Run> added(1 + draw() % 4);
      for (detail::Run& run : added) {
        run.begin = draw() % size;
        run.end = std::min<std::size_t>(run.begin + 1 + draw() % (round < 120 ? 2 : 200), size);
        for (std::size_t at = run.begin; at < run.end; ++at) flags[at] = true;
      }
      unsaved.add(added, size);
      std::vector<detail::Run> expected;
      for (std::size_t at = 0; at < size; ++at) {
        if (flags[at] && (at == 0 || !flags[at - 1])) expected.push_back({at, at});
        if (flags[at]) ++expected.back().end;
      }
      ASSERT_EQ(unsaved.all(), expected);
      ASSERT_TRUE(unsaved.covers(expected.back()));
      ASSERT_EQ(unsaved.covers({0, size}), expected[0].size() == size);
    }
  }
}

TEST(Picks, ReachOnlyTheirElementsInEitherOrderOfPages) {
  constexpr std::size_t rows = 9, columns = 11;
  const std::vector<std::int64_t> listed{8, 0, 3, 8};
  for (const Axes& order : {c_order(2), fortran_order(2)}) {
    const Grid grid({rows, columns}, {4, 5}, order, sizeof(int));
    const auto array =
        Array::create(Store::open("ram:100, spill").tiers(), "a", {element_type_of<int>(), grid});
    // The listed rows of the columns 10, 7, 4 and 1.
    const auto picked = [&](std::vector<int>& values) {
      return PickedElements(grid, {{{0}, 4, {listed}, 0, 1, 16}, {{1}, 4, {}, 1, 3, -4}},
                            {0, sizeof(int)}, reinterpret_cast<std::byte*>(&values[3]));
    };
    std::vector<int> values(16), expected(rows * columns), found(rows * columns);
    for (std::size_t n = 0; n < values.size(); ++n) {
      values[n] = static_cast<int>(n + 1);
      expected[static_cast<std::size_t>(listed[n / 4]) * columns + 10 - 3 * (n % 4)] = values[n];
    }
    array->write(picked(values));
    array->read(StridedSpan(StridedBox::dense(grid.whole(), c_order(2), sizeof(int)),
                            reinterpret_cast<std::byte*>(found.data())));
    EXPECT_EQ(found, expected);
    array->read(picked(values));
    EXPECT_THAT(values,
                testing::ElementsAre(13, 14, 15, 16, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16));
  }
}

TEST(Picks, AreRefusedOutOfBounds) {
  const Grid grid({9}, {4}, c_order(1), 4);
  const std::vector<std::int64_t> listed{3, -1};
  const auto make = [&](const std::vector<Pick>& picks, std::size_t end = 4) {
    return PickedElements(grid, picks, {0, end}, nullptr).part_count();
  };
  EXPECT_EQ(make({{{0}, 3, {}, 0, 4}}), 3U);
  EXPECT_THROW(make({{{0}, 3, {}, 1, 4}}), UsageError);
  EXPECT_THROW(make({{{0}, 3, {}, 0, 4}}, 5), UsageError);
  EXPECT_THROW(make({{{0}, 2, {listed}}}), UsageError);
  EXPECT_THROW(make({{{1}, 1}}), UsageError);
  EXPECT_THROW(make({}), UsageError);
}

}  // namespace picks_test
