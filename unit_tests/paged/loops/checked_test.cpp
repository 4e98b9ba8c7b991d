// Compiled with LARDER_CHECK_FOOTPRINTS. Every View here fits its cache, unless it says otherwise.

#include <numeric>

#include <larder/larder.hpp>

#include "support/support.hpp"

namespace larder::test {

using Field = PagedView<double**>;
using Square = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;

std::vector<double> values_of(const Field& field) {
  std::vector<double> values(field.size());
  field.read(field.box(), values.data());
  return values;
}

struct Neighbours {
  Field u{"u", 9, 8};
  Field next{"next", 9, 8};
  int down = 0;
  int up = 0;

  KOKKOS_FUNCTION void operator()(int i, int j) const {
    next(i, j) = u(i + down, j) + u(i + up, j) + 1;
  }

  template <class Input>
  void run(const Input& input, int border = 2) const {
    larder::parallel_for("neighbours", Square({border, 0}, {9 - border, 8}),
                         uses(input, overwrites(next)), *this);
  }
};

TEST(Checked, AStrayReadIsNamedWithADeclarationThatCoversIt) {
  const Neighbours wide{.down = -2, .up = 2};
  EXPECT_THAT(thrown<UsageError>([&] { wide.run(reads(wide.u, {1})); }),
              mentions("'neighbours'", "'u'", "iteration (", "reads(u, {{2, 1}})"));
  EXPECT_THAT(values_of(wide.next), testing::Each(0));
  wide.run(reads(wide.u, {{2, 1}}));
  EXPECT_EQ(values_of(wide.next)[20], 1);

  const Neighbours upwind{.up = 1};
  EXPECT_THAT(thrown<UsageError>([&] { upwind.run(reads(upwind.u), 4); }),
              mentions("touches 'u' at (5, ", "reads(u).reach({0, 0}, {1, 0})"));
  EXPECT_THAT(thrown<UsageError>([&] { upwind.run(reads(upwind.u).reach({0, 0}, {1, 0}), 0); }),
              mentions("at (9, ", "reads(u, {{1, 0}})"));
}

TEST(Checked, AChainNamesTheLoopThatStrays) {
  const Neighbours wide{.down = -2, .up = 2};
  Chain chain;
  for (const int halo : {2, 1}) {
    chain.parallel_for("neighbours", Square({2, 0}, {7, 8}),
                       uses(reads(wide.u, {halo}), overwrites(wide.next)), wide);
  }
  EXPECT_THAT(chain.plan(), mentions("runs alone, since its footprints are being checked"));
  EXPECT_THAT(thrown<UsageError>([&] { chain.run(); }), mentions("loop 2", "reads(u, {{2, 1}})"));
}

TEST(Checked, ARegionIsHeldToEachIteration) {
  const Neighbours upwind{.up = 1};
  const auto same = [](const Box<2>& box) { return box; };
  EXPECT_THAT(thrown<UsageError>([&] { upwind.run(reads(upwind.u).region(same)); }),
              mentions("region"));
  upwind.run(reads(upwind.u).region([](Box<2> box) {
    ++box.end[0];
    return box;
  }));
  EXPECT_EQ(values_of(upwind.next)[20], 1);
}

template <class T>
struct Sparse {
  PagedView<T*> x{"x", 50};
  bool adds = false;

  KOKKOS_FUNCTION void operator()(int i) const {
    if (adds) x(i) += 1;
    if (!adds && i != 31) x(i) = 1;
  }
};

TEST(Checked, WritesThatTheDeclarationDoesNotAllow) {
  const Sparse<double> skips;
  EXPECT_THAT(thrown<UsageError>([&] { larder::parallel_for(50, uses(reads(skips.x)), skips); }),
              mentions("writes 'x' at (0)", "updates"));
  EXPECT_THAT(
      thrown<UsageError>([&] { larder::parallel_for(50, uses(overwrites(skips.x)), skips); }),
      mentions("(31) unwritten", "updates"));
  const Sparse<double> adds{.adds = true};
  EXPECT_THAT(thrown<UsageError>([&] { larder::parallel_for(50, uses(overwrites(adds.x)), adds); }),
              mentions("reads it first"));
  const Sparse<char> bytes;
  EXPECT_THAT(
      thrown<UsageError>([&] { larder::parallel_for(50, uses(overwrites(bytes.x)), bytes); }),
      mentions("(31) unwritten"));
  larder::parallel_for(31, uses(overwrites(bytes.x)), bytes);
}

TEST(Checked, ViewsThatStreamAreCheckedToo) {
  const Paging small{.cache_bytes = 5 * 8 * sizeof(double), .page_shape = {1, 8}};
  const Store store = Store::open("ram:1MiB");
  const Neighbours wide{Field::create(store, "u", {9, 8}, small, 2),
                        Field::create(store, "next", {9, 8}, small), -2, 2};
  EXPECT_THAT(thrown<UsageError>([&] { wide.run(reads(wide.u, {{1, 0}}), 0); }),
              mentions("reads(u, {{2, 0}})"));
  wide.run(reads(wide.u, {{2, 0}, periodic}), 0);
  EXPECT_THAT(values_of(wide.next), testing::Each(5));
  EXPECT_GT(wide.next.stats().evictions, 0U);
}

TEST(Checked, IndexingOutsideALoop) {
  const Neighbours loop;
  EXPECT_THAT(thrown<UsageError>([&] { loop.u(3, 4) = 1; }),
              mentions("'u'", "(3, 4)", "outside a loop"));
  if (detail::has_device) return;
  Kokkos::parallel_for(Square({0, 0}, {9, 8}), loop);
  EXPECT_THAT(thrown<PagingError>([&] { loop.u.check(); }), mentions("'u'", "outside a loop"));
  EXPECT_THAT(thrown<PagingError>([&] { loop.next.check(); }), mentions("'next'"));
}

void copy_from_below(const Field& to, const Field& from, int width) {
  for_each_tile(
      "below", TilePolicy(to.box(), reads(from, {width}), overwrites(to)),
      KOKKOS_LAMBDA(const Tile<2>& tile, Field::const_tile_type in, Field::tile_type out) {
        tile.for_each([&](int i, int j) { out(i, j) = in(i + width + 2, j + width) + 1; });
      });
}

TEST(Checked, ATileThatReadsPastItsHalo) {
  const Neighbours views;
  EXPECT_THAT(thrown<UsageError>([&] { copy_from_below(views.next, views.u, 1); }),
              mentions("'below'", "'u'", "reads(u, {{2, 1}})"));
  copy_from_below(views.next, views.u, 2);
  EXPECT_THAT(values_of(views.next), testing::Each(1));
}

template <class Column>
void shift(const Column& to, const Column& from, int by) {
  larder::parallel_for(
      "shift", 4, uses(overwrites(to), reads(from).reach({0}, {1})),
      KOKKOS_LAMBDA(int i) { to(i) = from(i + by); });
}

TEST(Checked, ASubviewKeepsToItsOwnExtents) {
  const Field x("x", 6, 5);
  const auto from = larder::subview(x, std::pair(1, 5), 0);
  const auto to = larder::subview(x, std::pair(2, 6), 3);
  larder::deep_copy(from, 2);
  shift(to, from, 0);
  EXPECT_EQ(values_of(x)[5 * 5 + 3], 2);
  EXPECT_THAT(thrown<UsageError>([&] { shift(to, from, 1); }), mentions("(5, 0)", "subview"));
}

}  // namespace larder::test
