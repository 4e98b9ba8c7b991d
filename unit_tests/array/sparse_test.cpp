// Arrays with too many pages to visit, of which few are stored.

#include <random>

#include "array/array_fixture.hpp"

namespace larder::test {
namespace {

constexpr std::size_t side = 10'000'000;
const Section far_page{{side - 10, side - 10}, {side, side}};

std::shared_ptr<Array> sparse_array(const Store& store) {
  auto array = Array::create(store.tiers(), "a", spec_of({side, side}, {10, 10}));
  set_to(*array, {{0, 0}, {1, 1}}, 1);
  set_to(*array, far_page, 1);
  return array;
}

Values far_values(const Array& array) {
  Values values(far_page.size());
  array.read(span_on(far_page, values));
  return values;
}

TEST(Sparse, HintsMoveThePagesThatAreStored) {
  const TemporaryFolder folder;
  sparse_array(store_at(folder.path()));
  const Store store = store_at(folder.path(), MiB);
  const auto array = Array::open(store.tiers(), "a");
  array->rescore({{10, 0}, {side, side}}, 0.9);
  store.settle();
  EXPECT_EQ(store.stats()[0].blobs, 1U);
  array->prefetch(array->grid().whole());
  store.settle();
  EXPECT_EQ(store.stats()[0].blobs, 2U);

  const auto file = Array::over("a", array->grid(), detail::open_reader(folder.path() / "a", {}));
  file->prefetch(file->grid().whole());
  EXPECT_EQ(far_values(*file), Values(100, 1));
}

TEST(Sparse, GenerationsNeedNoHome) {
  const auto array = sparse_array(Store::open("ram:1MiB"));
  const Section whole = array->grid().whole();
  array->prefetch(whole);
  EXPECT_EQ(array->generations().lowest(whole), 0U);
  array->generations().stamp(whole, 3);
  array->generations().stamp(far_page, 4);
  array->generations().wait(whole, 3);
  EXPECT_EQ(array->generations().lowest(whole), 3U);
  EXPECT_EQ(array->generations().lowest(far_page), 4U);
  EXPECT_EQ(array->generations().lag(whole, 4).value().found, 3U);
  array->generations().forget();
  EXPECT_EQ(array->generations().lowest(whole), 0U);
}

TEST(Sparse, AStampOnAllOfItBringsAnotherProcessTheBytes) {
  const TemporaryFolder folder;
  const auto producer = sparse_array(store_at(folder.path(), MiB));
  const auto consumer = Array::open(store_at(folder.path(), MiB).tiers(), "a");
  const Section whole = producer->grid().whole();
  for (std::uint32_t generation = 1; generation < 4; ++generation) {
    consumer->prefetch(whole);
    consumer->tiers()->settle();
    set_to(*producer, far_page, generation);
    producer->generations().stamp(whole, generation);
    consumer->generations().wait(generation == 2 ? far_page : whole, generation);
    EXPECT_EQ(far_values(*consumer), Values(100, generation));
    EXPECT_EQ(consumer->generations().lowest(whole), generation);
  }
  producer->generations().erase_from_home();
  consumer->generations().forget();
  EXPECT_EQ(consumer->generations().lowest(whole), 0U);
}

TEST(Sparse, WideAndNarrowStampsAgreeWithAModel) {
  constexpr std::size_t extent = 160;
  const TemporaryFolder folder;
  const auto producer =
      Array::create(store_at(folder.path()).tiers(), "a", spec_of({extent, extent}, {2, 2}));
  const auto consumer = Array::open(store_at(folder.path()).tiers(), "a");
  std::mt19937 random(5);
  const auto any_section = [&](bool wide) {
    const Axes begin{random() % 12, random() % 12};
    return wide ? Section{begin, {extent - random() % 3, extent - random() % 3}}
                : Section{begin, {begin[0] + 1 + random() % 6, begin[1] + 1 + random() % 6}};
  };
  std::vector<std::uint64_t> model(extent * extent);
  const auto each_in = [&](const Section& section, const auto& visit) {
    detail::for_each_index(section, {0, 1},
                           [&](const Axes& at) { visit(model[at[0] * extent + at[1]]); });
  };
  for (std::uint64_t round = 0; round < 100; ++round) {
    const Section made = any_section(round % 4 == 3);
    const std::uint64_t generation = 1 + round / 8 + random() % 4;
    producer->generations().stamp(made, generation);
    each_in(made, [&](std::uint64_t& own) { own = std::max(own, generation); });
    const Section asked = any_section(random() % 3 == 0);
    std::uint64_t lowest = UINT64_MAX;
    each_in(asked, [&](std::uint64_t own) { lowest = std::min(lowest, own); });
    for (Array* const array : {producer.get(), consumer.get()}) {
      ASSERT_FALSE(array->generations().lag(asked, lowest));
      ASSERT_EQ(array->generations().lag(asked, lowest + 1).value().found, lowest);
      ASSERT_EQ(array->generations().lowest(asked), lowest);
    }
  }
}

}  // namespace
}  // namespace larder::test
