// Paged Views in a durable home: reopening, boxes, snapshots, checkpoints and readers.

#include <numeric>
#include <random>

#include "paged/protocol/script.hpp"

namespace larder::test {

using testing::Each;
using testing::ElementsAre;
using Cube = PagedView<Number***>;
using LeftCube = PagedView<Number***, Kokkos::LayoutLeft>;

/// Team t adds 100 i + 10 j + k + 1 to each element of the t-th box.
void add_in_boxes(const LeftCube& cube, const std::vector<Box<3>>& all) {
  const Kokkos::View<Box<3>*> boxes("boxes", all.size());
  Kokkos::deep_copy(boxes, Kokkos::View<const Box<3>*, Kokkos::HostSpace>(all.data(), all.size()));
  Kokkos::parallel_for(
      "test::boxes", Kokkos::TeamPolicy<>(static_cast<int>(all.size()), 1),
      KOKKOS_LAMBDA(const Team& team) {
        Pager pager(team, cube.pins(1));
        for (std::size_t page = 0; page < cube.page_count(); ++page) {
          const Box<3> box = cube.page_box(page).within(boxes(team.league_rank()));
          if (box.size() == 0) continue;
          if (!pager.fetch(cube, box, update)) return;
          const auto held = pager.hold(cube, box);
          for (std::size_t n = 0; n < held.size(); ++n) {
            const std::size_t i = n % held.extent(0);
            const std::size_t j = n / held.extent(0) % held.extent(1);
            const std::size_t k = n / held.extent(0) / held.extent(1);
            Kokkos::atomic_add(&held(i, j, k), 100 * (box.begin[0] + i) + 10 * (box.begin[1] + j) +
                                                   box.begin[2] + k + 1);
          }
          if (page % 2 == 0) pager.flush(cube, box);
          pager.unpin(cube, box);
        }
      });
}

class Keeping : public testing::Test {
 protected:
  Store open() const { return Store::open("ram:1KiB, dir:" + folder.path().string()); }

  static std::vector<Number> counting(std::size_t size) {
    std::vector<Number> values(size);
    std::iota(values.begin(), values.end(), 1);
    return values;
  }

  std::size_t links_to(const char* file) const {
    return std::filesystem::hard_link_count(folder.path() / file);
  }

  TemporaryFolder folder;
};

TEST_F(Keeping, AnyPagingAndLayoutSeesTheSameData) {
  const std::vector<Number> values = counting(105);
  Cube::create(
      open(), "c", {3, 5, 7},
      {.page_shape = {2, 2, 4}, .compression = Compression::zstd, .shard_shape = {2, 4, 8}})
      .write({0, 105}, values.data());
  EXPECT_EQ(Cube::open(open(), "c").page_extent(1), 2U);
  const auto rows = Cube::open(open(), "c", {.page_bytes = 24});
  EXPECT_EQ(read_all(rows), values);
  std::vector<Number> part(60);
  rows.read({17, 77}, part.data());
  EXPECT_TRUE(std::equal(part.begin(), part.end(), values.begin() + 17));
  LeftCube::open(open(), "c", {.page_shape = {3, 1, 3}}).read({{1, 4, 0}, {3, 5, 2}}, part.data());
  EXPECT_THAT(std::span(part).first(4), ElementsAre(64, 99, 65, 100));
  EXPECT_THAT(thrown<FormatError>([&] { PagedView<float***>::open(open(), "c"); }),
              mentions("float32", "uint64"));
  EXPECT_THAT(thrown<UsageError>([&] { Cube::open(open(), "d"); }), mentions("no array 'd'"));
  EXPECT_THAT(thrown<UsageError>([&] {
                Cube::create(open(), "d", {9, 9, 9},
                             {.page_shape = {2, 2, 2}, .shard_shape = {3, 4, 4}});
              }),
              mentions("whole number of its pages"));
}

// The two stores stand for processes, each of which has stale copies of the other's elements.
TEST_F(Keeping, WritesToBoxesNeverSpread) {
  std::mt19937 random(8);
  for (const Transport transport : {Transport::direct, Transport::mailbox}) {
    const Paging paging{
        .cache_bytes = 2 * 60 * sizeof(Number), .page_shape = {4, 5, 3}, .transport = transport};
    const std::string name = transport == Transport::direct ? "direct" : "mailbox";
    const std::array cubes{LeftCube::create(open(), name, {7, 5, 5}, paging),
                           LeftCube::open(open(), name, paging)};
    std::vector<Number> expected(175);
    for (std::size_t side = 0; side < 2; ++side) {
      std::vector<Box<3>> boxes(30);
      for (Box<3>& box : boxes) {
        box.begin = {random() % 7, 2 * side + random() % 2, random() % 5};
        box.end = {box.begin[0] + 1 + random() % (7 - box.begin[0]), 2 * side + 2,
                   box.begin[2] + 1 + random() % (5 - box.begin[2])};
        detail::for_each_index(detail::section_of(box), {0, 1, 2}, [&](const Axes& at) {
          expected[at[0] + 7 * at[1] + 35 * at[2]] += 100 * at[0] + 10 * at[1] + at[2] + 1;
        });
      }
      add_in_boxes(cubes[side], boxes);
    }
    for (const LeftCube& cube : cubes) cube.sync();
    EXPECT_GT(cubes[0].stats().evictions, 0U);
    EXPECT_EQ(read_all(LeftCube::open(open(), name)), expected);
  }
}

TEST_F(Keeping, AHostPagerHoldsBoxes) {
  const auto cube = Cube::create(Store::temporary(), "c", {2, 3, 4}, {.page_shape = {2, 2, 4}}, 9);
  {
    HostPager pager(cube.pins(2));
    const Box<3> box{{0, 1, 1}, {2, 3, 3}};
    pager.fetch(cube, box, update);
    const auto held = pager.hold(cube, box);
    EXPECT_THAT((std::array{held.extent(0), held.extent(1), held.extent(2)}), ElementsAre(2, 1, 2));
    Kokkos::subview(held, 1, 0, Kokkos::ALL)(1) = held(0, 0, 0) + 1;
    EXPECT_THAT(thrown<PagingError>([&] { pager.fetch(cube, {{0, 0, 0}, {2, 4, 1}}, read); }),
                mentions("[0, 4)", "out of bounds"));
  }
  std::vector<Number> expected(24, 9);
  expected[12 + 4 + 2] = 10;
  EXPECT_EQ(read_all(cube), expected);
}

TEST_F(Keeping, ASnapshotHasWhatKernelsLeftInTheCache) {
  for (const Store& store : {open(), Store::temporary()}) {
    const auto y = Numbers::create(store, "y", {3 * page_elements}, {.page_bytes = page_bytes});
    add_everywhere({3, 1}, y, 1);
    const Numbers before = y.snapshot("before");
    add_everywhere({3, 1}, y, 1);
    y.sync();
    EXPECT_THAT(read_all(before), Each(1));
    EXPECT_THAT(read_all(Numbers::open(store, "y")), Each(2));
  }
}

TEST_F(Keeping, ADamagedPageIsNamedByAKernel) {
  add_everywhere({3, 1},
                 Numbers::create(open(), "y", {3 * page_elements}, {.page_bytes = page_bytes}), 1);
  folder.write("y/1", "\x02" + contents(folder.path() / "y/1").substr(1));
  const auto y = Numbers::open(open(), "y");
  add_everywhere({3, 1}, y, 1);
  EXPECT_THAT(thrown<PagingError>([&] { y.check(); }),
              mentions("page 1 of 'y'", "dir:", "checksum"));
}

TEST_F(Keeping, ACheckpointRestoresEveryKindOfFieldAcrossLayouts) {
  const Store store = open();
  const std::vector<Number> values = counting(24);
  const auto cube = Cube::create(Store::temporary(), "c", {2, 3, 4}, {.page_shape = {1, 3, 4}});
  cube.write({0, 24}, values.data());
  const Kokkos::View<Number***, Kokkos::LayoutLeft> plain("plain", 2, 3, 4);
  double time = 0.25;
  EXPECT_EQ(restore(store, "run", {{"time", time}}), std::nullopt);
  checkpoint(store, "run", 10, {{"c", cube}, {"p", plain}, {"time", time}, {"count", 3}});
  cube.write({0, 1}, &values[9]);
  cube.publish(cube.box(), 6);
  checkpoint(store, "run", 20, {{"c", cube}, {"p", plain}, {"time", 0.5}});
  EXPECT_THAT((std::array{links_to("run/step-20/c/0.0.0"), links_to("run/step-20/c/1.0.0"),
                          links_to("run/step-20/p/0.0.0")}),
              ElementsAre(1, 2, 2));

  const auto left = LeftCube::create(store, "left", {2, 3, 4}, {.page_shape = {2, 2, 2}});
  add_in_boxes(left, {left.box()});
  EXPECT_EQ(restore(store, "run", {{"c", left}, {"p", cube}, {"time", time}}), 20);
  EXPECT_EQ(time, 0.5);
  EXPECT_EQ(left.generation(left.box()), 6U);
  add_in_boxes(left, {{{0, 0, 0}, {1, 1, 1}}});
  EXPECT_THAT(std::span(static_cast<const std::vector<Number>&>(read_all(left))).first(3),
              ElementsAre(11, 13, 5));
  EXPECT_THAT(read_all(cube), Each(0));
  EXPECT_EQ(restore(store, "run", {{"c", plain}}, 10), 10);
  EXPECT_EQ(Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), plain)(1, 0, 2), 15U);
  checkpoint(store, "run", 30, {{"c", left}});
  EXPECT_THAT(checkpoint_steps(store, "run"), ElementsAre(20, 30));
}

TEST_F(Keeping, ARestoreThatCannotSucceedChangesNothing) {
  const Store store = open();
  const auto y = Numbers::create(store, "y", {4}, {.page_bytes = 16});
  y.write({0, 4}, counting(4).data());
  int first = 1;
  checkpoint(store, "run", 1, {{"first", first}, {"y", y}});
  first = 2;
  const auto shorter = Numbers::create(store, "shorter", {3});
  const auto second = [&](const CheckpointField& field) {
    return [&] { restore(store, "run", {{"first", first}, field}); };
  };
  EXPECT_THAT(thrown<UsageError>(second({"y", shorter})), mentions("'y'", "(4)", "(3)"));
  EXPECT_THAT(thrown<UsageError>(second({"z", y})), mentions("no such field", "'y'"));
  EXPECT_THAT(thrown<UsageError>(second({"first", 5})), mentions("const"));
  std::filesystem::remove(folder.path() / "run/step-1/y/1");
  EXPECT_THAT(thrown<FormatError>(second({"y", y})), mentions("2 chunk files, and has 1"));
  folder.write("run/step-1/y/1", "short");
  EXPECT_THAT(thrown<FormatError>(second({"y", y})), mentions("page 1", "damaged"));
  folder.write("run/step-1/zarr.json", "{");
  EXPECT_THAT(thrown<FormatError>(second({"y", y})), mentions("step-1", "not JSON"));
  EXPECT_EQ(first, 2);
  checkpoint(store, "run", 2, {{"first", 8}});
  EXPECT_EQ(restore(store, "run", {{"first", first}}), 2);
  EXPECT_THAT(thrown<UsageError>([&] { checkpoint(Store::temporary(), "run", 1, {{"y", y}}); }),
              mentions("durable home"));
}

TEST_F(Keeping, AUsersReaderIsAskedOnlyForPagesThatAreTouched) {
  struct Squares : ArrayReader {
    ArrayInfo info() const override { return {element_type_of<Number>(), {MiB * MiB}}; }
    void read(const Section& section, std::span<std::byte> out) const override {
      if (section.begin[0] > 100) throw std::runtime_error("the tape is missing");
      for (Number i = section.begin[0], square = 0; i < section.end[0]; ++i) {
        std::memcpy(&out[(i - section.begin[0]) * sizeof square], &(square = i * i), sizeof square);
      }
    }
  };
  const auto path = folder.write("squares", "SQUARES");
  register_format("squares", [](const std::filesystem::path& file, const FileOptions& /*options*/) {
    return contents(file) == "SQUARES" ? std::make_unique<Squares>() : nullptr;
  });
  const auto y = Numbers::open_file(path, {.page_bytes = page_bytes});
  register_format("squares", nullptr);
  add_everywhere({2, 1}, y, 1);
  std::array<Number, 2> values{};
  y.read({73, 75}, values.data());
  EXPECT_THAT(values, ElementsAre(73 * 73 + 1, 74 * 74));
  EXPECT_THAT(thrown<PagingError>([&] { y.read({500, 502}, values.data()); }),
              mentions("page 13", "the tape is missing"));
}

}  // namespace larder::test
