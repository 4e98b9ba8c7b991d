#include <numeric>
#include <random>

#include "array/array_fixture.hpp"

namespace larder::test {
namespace {

using testing::Each;
using testing::ElementsAre;

Section random_section(const Axes& shape, std::mt19937& random) {
  Section section = Section::whole(shape);
  for (std::size_t axis = 0; axis < shape.size() && random() % 8 != 0; ++axis) {
    section.begin[axis] = random() % shape[axis];
    section.end[axis] = section.begin[axis] + 1 + random() % (shape[axis] - section.begin[axis]);
  }
  return section;
}

detail::ArraySpec random_spec(std::size_t rank, std::mt19937& random) {
  std::vector<std::size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  Axes shape;
  Axes page;
  Axes shard;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    shape.push_back(1 + random() % (rank < 3 ? 13 : rank < 5 ? 5 : 2));
    page.push_back(1 + random() % shape[axis]);
    shard.push_back(page[axis] * (1 + random() % 3));
  }
  return {element_type_of<std::uint32_t>(),
          {shape, page, order, 4},
          {std::byte{7}, {}, {}, {}},
          random() % 2 == 0 ? Compression::none : Compression::zstd,
          random() % 2 == 0 ? shard : Axes()};
}

// Writes element by element what `Array::write` does by runs.
void write_both(Array& array, Values& model, std::mt19937& random) {
  const Section section = random_section(array.grid().shape(), random);
  Values values;
  detail::for_each_index(section, detail::c_order(section.rank()), [&](const Axes& index) {
    std::size_t flat = 0;
    for (std::size_t axis = 0; axis < index.size(); ++axis)
      flat = flat * array.grid().shape()[axis] + index[axis];
    model[flat] = values.emplace_back(static_cast<std::uint32_t>(random()));
  });
  array.write(span_on(section, values));
}

TEST(Array, MatchesAModelThroughSyncsSnapshotsAndReopening) {
  std::mt19937 random(11);
  for (std::size_t trial = 0; trial < 54; ++trial) {
    SCOPED_TRACE(trial);
    const TemporaryFolder folder;
    const bool has_home = trial % 4 != 0;
    const Store store =
        has_home ? store_at(folder.path(), random() % 200) : Store::open("ram:100, spill");
    auto array = Array::create(store.tiers(), "a", random_spec(trial % 9, random));
    Values model(array->grid().whole().size(), 7);
    std::map<std::string, Values> expected;
    for (int step = 0; step < 12; ++step) {
      write_both(*array, model, random);
      ASSERT_EQ(values_of(*array), model);
      if (random() % 4 == 0) array->sync();
      if (random() % 6 != 0) continue;
      const std::string name = "copy/" + std::to_string(step);
      const auto copy = array->snapshot(name);
      if (random() % 2 == 0) copy->materialize();
      write_both(*copy, expected[name] = model, random);
    }
    expected["a"] = model;
    array.reset();
    const Store later = has_home ? store_at(folder.path()) : store;
    for (const auto& [name, values] : expected)
      ASSERT_EQ(values_of(*Array::open(later.tiers(), name)), values);
  }
}

TEST(Array, APageIsWholeRowsOrElseAThickTile) {
  const auto page = [](const Axes& shape) {
    return detail::choose_page_shape(shape, detail::c_order(shape.size()), 8, MiB);
  };
  EXPECT_THAT(page({1000, 256, 256}), ElementsAre(2, 256, 256));
  EXPECT_THAT(page({1024, 1024, 1024}), ElementsAre(16, 16, 512));
  EXPECT_THAT(page({1024, 1024, 1024, 2}), ElementsAre(40, 40, 40, 2));
  EXPECT_THAT(page({4, MiB}), ElementsAre(4, 32 * KiB));
}

TEST(Array, ASnapshotCopiesNoPageUntilOneIsWritten) {
  const Store store = Store::open("ram:1MiB");
  const auto array = Array::create(store.tiers(), "a", spec_of({100}, {10}));
  set_to(*array, array->grid().whole(), 1);
  const auto copy = array->snapshot("b");
  EXPECT_EQ(store.stats()[0].used, 400U);
  set_to(*array, {{3}, {4}}, 2);
  EXPECT_EQ(store.stats()[0].used, 440U);
  copy->materialize();
  EXPECT_EQ(store.stats()[0].used, 800U);
  EXPECT_THAT(values_of(*copy), Each(1));
  EXPECT_THAT(thrown<UsageError>([&] { array->snapshot("b"); }), mentions("'b' exists"));
}

TEST(Array, DamageIsNeverTheFillValue) {
  for (const bool sharded : {false, true}) {
    const TemporaryFolder folder;
    detail::ArraySpec spec = spec_of({40}, {10});
    if (sharded) spec.shard_shape = {20};
    set_to(*Array::create(store_at(folder.path()).tiers(), "a", spec), {{0}, {40}}, 5);
    const std::string good = contents(folder.path() / "a/1");
    const auto array = Array::open(store_at(folder.path()).tiers(), "a");
    for (std::size_t at = 0; at < good.size(); ++at) {
      std::string flipped = good;
      flipped[at] ^= 4;
      for (const std::string& bad : {flipped, good.substr(0, at)}) {
        folder.write("a/1", bad);
        EXPECT_THAT(thrown<FormatError>([&] { values_of(*array); }),
                    mentions("'a/1'", "dir:", "damaged"));
      }
    }
    std::filesystem::remove(folder.path() / "a/1");
    std::filesystem::create_symlink("unmounted", folder.path() / "a/1");
    EXPECT_THAT(thrown<StoreError>([&] { values_of(*array); }), mentions("a link"));
    std::filesystem::rename(folder.path() / "a", folder.path() / "moved");
    EXPECT_THAT(thrown<StoreError>([&] { values_of(*array); }), mentions("has gone"));
    EXPECT_THAT(thrown<StoreError>([&] { array->sync(); }), mentions("has gone"));
    std::filesystem::rename(folder.path() / "moved", folder.path() / "a");
  }
}

TEST(Array, ANameThatAnotherProcessErasedIsFreeOnceItIsReleased) {
  const TemporaryFolder folder;
  const Store mine = store_at(folder.path());
  const Store other = store_at(folder.path());
  auto array = Array::create(mine.tiers(), "a", spec_of({4}, {2}));
  other.erase("a");
  array.reset();
  Array::create(other.tiers(), "a", spec_of({6}, {2}));
  EXPECT_EQ(Array::open(mine.tiers(), "a")->grid().shape(), Axes{6});
}

TEST(Array, SyncSucceedsOnceTheDiskHasRoom) {
  const TemporaryFolder folder;
  const auto array = Array::create(store_at(folder.path()).tiers(), "a", spec_of({4000}, {2000}));
  set_to(*array, {{1000}, {3000}}, 9);
  const Values expected = values_of(*array);
  std::string complaint;
  {
    const FullDisk full(4 * KiB);
    complaint = thrown<StoreError>([&] { array->sync(); });
  }
  EXPECT_THAT(complaint, mentions("page", "'a'", "dir:", "File too large"));
  array->sync();
  EXPECT_EQ(values_of(*Array::open(store_at(folder.path()).tiers(), "a")), expected);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path() / "a"), {}), 4);
}

TEST(Array, ReachesTheHomeByItselfWhenTheTiersAreFull) {
  const TemporaryFolder folder;
  const Store store = store_at(folder.path(), MiB);
  const auto array = Array::create(store.tiers(), "a", spec_of({20 * MiB}, {MiB / 4}));
  for (std::uint32_t page = 0; page < 80; ++page)
    set_to(*array, array->grid().section_of(page), page);
  store.settle();
  EXPECT_GE(store.stats()[1].bytes_written, 60 * MiB);
  const Values values = values_of(*array);
  for (std::size_t i = 0; i < values.size(); i += 4099) ASSERT_EQ(values[i], i / (MiB / 4));
}

TEST(Array, OverASourceItIsWholeInTheHomeOrNotThere) {
  const TemporaryFolder folder;
  const Values source{1, 2, 3, 4, 5};
  const auto reader =
      detail::make_memory_reader(span_on({{0}, {5}}, source), element_type_of<std::uint32_t>());
  const auto array = Array::create(store_at(folder.path()).tiers(), "a", spec_of({5}, {2}), reader);
  array->sync();
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "a/zarr.json"));
  EXPECT_THAT(thrown<UsageError>(
                  [&] { Array::create(store_at(folder.path()).tiers(), "a", spec_of({1}, {1})); }),
              mentions("unfinished"));
  const auto before = array->snapshot("before");
  set_to(*array, {{2}, {3}}, 9);
  array->sync();
  EXPECT_THAT(values_of(*Array::open(store_at(folder.path()).tiers(), "a")),
              ElementsAre(1, 2, 9, 4, 5));
  EXPECT_EQ(values_of(*Array::open(store_at(folder.path()).tiers(), "before")), source);
}

TEST(Generations, AreKeptForEachElementAndSharedThroughTheHome) {
  const TemporaryFolder folder;
  const auto producer =
      Array::create(store_at(folder.path()).tiers(), "a", spec_of({6, 6}, {4, 4}));
  const auto consumer = Array::open(store_at(folder.path(), MiB).tiers(), "a");
  std::mt19937 random(2);
  Values model(36);
  for (std::uint32_t generation = 1; generation < 40; ++generation) {
    consumer->prefetch(consumer->grid().whole());  // Copies that are about to be stale.
    consumer->tiers()->settle();
    const Section made = random_section({6, 6}, random);
    set_to(*producer, made, generation);
    producer->generations().stamp(made, generation);
    detail::for_each_index(made, {0, 1},
                           [&](const Axes& at) { model[at[0] * 6 + at[1]] = generation; });
    consumer->generations().wait(made, generation);
    ASSERT_EQ(values_of(*consumer), model);
    const Section asked = random_section({6, 6}, random);
    std::uint32_t lowest = generation;
    detail::for_each_index(asked, {0, 1}, [&](const Axes& at) {
      lowest = std::min(lowest, model[at[0] * 6 + at[1]]);
    });
    ASSERT_EQ(consumer->generations().lowest(asked), lowest);
  }
  const ScopedSettings impatient({.generation_timeout = 0.02});
  EXPECT_THAT(thrown<PagingError>([&] { consumer->generations().wait({{5, 5}, {6, 6}}, 99); }),
              mentions("'a'", "page 3", "generation 99",
                       "generation " + std::to_string(model[35]) + " was found"));
}

}  // namespace
}  // namespace larder::test
