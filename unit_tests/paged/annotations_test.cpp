#include <fstream>

#include <larder/paged/checkpoint.hpp>

#include "paged/paged_fixture.hpp"

namespace larder::test {

struct Particle {
  float mass, charge;
};
struct Link {
  std::int32_t from, to;
};
struct Nameless {
  std::int64_t bits;
};

}  // namespace larder::test

template <>
inline constexpr std::string_view larder::element_name<larder::test::Particle> = "particle";
template <>
inline constexpr std::string_view larder::element_name<larder::test::Link> = "link";

namespace larder::test {
namespace {

using Field = PagedView<double**>;
using Names = std::vector<std::string>;

class Annotating : public testing::Test {
 protected:
  Store at_home() const { return Store::open("dir:" + folder.path().native()); }

  static Field annotated(const Field& field) {
    for (const auto& [name, value] : attributes()) field.set_attribute(name, value);
    field.set_dimension_names({"y", ""});
    return field;
  }

  static Attributes attributes() {
    return {{"units", "K \"</"},
            {"_FillValue", -9.5},
            {"runs", 3},
            {"seed", UINT64_MAX},
            {"top", std::vector{1.5, std::numeric_limits<double>::infinity()}},
            {"more", Attribute::Json{R"({"a":[null]})"}}};
  }

  template <class View>
  static void expect_annotated(const View& view) {
    EXPECT_EQ(view.attributes(), attributes());
    EXPECT_EQ(view.dimension_names(), (Names{"y", "dim1_5"}));
  }

  void write(const std::string& key, const std::string& text) const {
    std::filesystem::create_directories((folder.path() / key).parent_path());
    std::ofstream(folder.path() / key, std::ios::binary) << text;
  }

  TemporaryFolder folder;
};

TEST_F(Annotating, TheyGoWhereverTheArrayGoes) {
  for (const char* const group : {"zarr.json", ".zgroup"}) {
    std::filesystem::remove_all(folder.path());
    write(group, group[0] == 'z' ? R"({"zarr_format": 3, "node_type": "group"})"
                                 : R"({"zarr_format": 2})");
    for (const Field& field :
         {annotated(Field("labelled", 3, 5)), annotated(Field::create(at_home(), "g/u", {3, 5}))}) {
      const double one = 1;
      field.write(Range{7, 8}, &one);
      expect_annotated(field.snapshot("copy"));
      field.save_file(folder.path() / "saved.zarr");
      expect_annotated(PagedView<const double**>::open_file(folder.path() / "saved.zarr", {}, {}));
      checkpoint(at_home(), "run", 1, {{"f", field}});
      const Field restored("restored", 3, 5);
      restored.set_attribute("later", true);
      EXPECT_EQ(restore(at_home(), "run", {{"f", restored}}), 1);
      expect_annotated(restored);
      double found = 0;
      restored.read(Range{7, 8}, &found);
      EXPECT_EQ(found, 1);
    }
    expect_annotated(Field::open(at_home(), "g/u"));
    expect_annotated(Field::open(at_home(), "copy"));
    for (const char* const node :
         {"g", "g/u", "copy", "saved.zarr", "run/step-1.2", "run/step-1.2/f"})
      EXPECT_EQ(std::filesystem::exists(folder.path() / node / "zarr.json"), group[0] == 'z')
          << node;
  }
}

TEST_F(Annotating, AChangeDisturbsNoOtherProcess) {
  const Field mine = Field::create(at_home(), "u", {3, 5});
  const Field theirs = Field::open(at_home(), "u");
  for (const double step : {1.0, 2.0, 3.0}) {
    mine.set_attribute("time", step);
    theirs.set_attribute("seen", theirs.attributes().at("time").number());
    theirs.write(Range{0, 1}, &step);
    theirs.sync();
  }
  mine.erase_attribute("time");
  EXPECT_EQ(mine.attributes(), (Attributes{{"seen", 3.0}}));
  Field("other", 3, 5).save_file(folder.path() / "u");
  Field::open(at_home(), "u").set_attribute("time", 9);
  EXPECT_THAT(thrown<StoreError>([&] { theirs.attributes(); }), mentions("replaced"));
}

TEST_F(Annotating, AChangedAttributeDoesNotStopCheckpointsFromSharingPages) {
  const Field field("u", 3, 5);
  const double one = 1;
  field.write(Range{0, 1}, &one);
  for (const int step : {1, 2}) {
    field.set_attribute("step", step);
    checkpoint(at_home(), "run", step, {{"u", field}});
  }
  EXPECT_EQ(std::filesystem::hard_link_count(folder.path() / "run/step-2/u/0.0"), 2U);
}

TEST_F(Annotating, WhatCannotBeStoredIsRefused) {
  const Field field = annotated(Field::create(at_home(), "u", {3, 5}));
  const auto refusal = [](const auto& action) { return thrown<UsageError>(action); };
  EXPECT_THAT(refusal([&] { field.set_attribute("larder", 1); }), mentions("'larder'"));
  EXPECT_THAT(refusal([&] { field.set_attribute("a", Attribute::Json{"{"}); }), mentions("JSON"));
  EXPECT_THAT(refusal([&] { field.set_attribute("a", std::string(17 * MiB, 'a')); }),
              mentions("16 MiB"));
  EXPECT_THAT(refusal([&] { field.set_dimension_names({"x"}); }), mentions("rank 2"));
  EXPECT_THAT(refusal([&] { field.set_dimension_names({"x", "x"}); }), mentions("3 and 5"));
  EXPECT_THAT(refusal([&] { field.attributes().at("units").number(); }), mentions("no numbers"));
  expect_annotated(field);
}

TEST_F(Annotating, PackedValuesAreDecodedOrWarnedOfOnce) {
  const auto packed = PagedView<std::int16_t*>("packed", 2);
  const std::array<std::int16_t, 2> stored{4, -1};
  packed.write(Range{0, 2}, stored.data());
  packed.set_attribute("scale_factor", 0.5);
  packed.set_attribute("_FillValue", -1);
  const std::filesystem::path path = folder.path() / "a.zarr";
  packed.save_file(path);
  const CapturedMessages messages;
  const auto decoded = PagedView<const float*>::open_file(path, {}, {.decode = true});
  std::array<float, 2> values{};
  decoded.read(Range{0, 2}, values.data());
  EXPECT_THAT(values, testing::ElementsAre(2, testing::IsNan()));
  EXPECT_THAT(decoded.attributes(), testing::IsEmpty());
  EXPECT_THAT(messages.lines, testing::IsEmpty());
  for (int time = 0; time < 2; ++time) PagedView<const std::int16_t*>::open_file(path);
  EXPECT_THAT(messages.lines, testing::ElementsAre(mentions("scale_factor", "_FillValue")));
}

TEST_F(Annotating, ANamedStructOpensOnlyAsItself) {
  const auto particles = PagedView<Particle*>::create(at_home(), "p", {4}, {}, {1, 2});
  particles.save_file(folder.path() / "p.zarr");
  Particle one{3, 4};
  checkpoint(at_home(), "run", 1, {{"many", particles}, {"one", one}});
  PagedView<const Particle*>::open(at_home(), "p").read(Range{3, 4}, &one);
  EXPECT_EQ(one.charge, 2);
  EXPECT_THAT(thrown<FormatError>([&] { PagedView<Link*>::open(at_home(), "p"); }),
              mentions("'particle'", "'link'"));
  EXPECT_THAT(
      thrown<FormatError>([&] { PagedView<Nameless*>::open_file(folder.path() / "p.zarr"); }),
      mentions("'particle'", "element_name"));
  Link link{};
  EXPECT_THAT(thrown<UsageError>([&] { restore(at_home(), "run", {{"one", link}}); }),
              mentions("'particle'"));
  EXPECT_THAT(
      thrown<UsageError>([&] { restore(at_home(), "run", {{"many", PagedView<Link*>("l", 4)}}); }),
      mentions("'particle'"));
}

TEST_F(Annotating, ACheckpointOfRelease02OpensWhole) {
  write("run/step-7/zarr.json", R"({"attributes": {"larder": {"checkpoint": {"fields": {"p":
      {"generation": 0, "objects": 1}}, "sequence": 1, "step": 7}, "format": 1}},
      "node_type": "group", "zarr_format": 3})");
  write("run/step-7/p/zarr.json", R"({"attributes": {"larder": {"format": 1}},
      "chunk_grid": {"configuration": {"chunk_shape": [1]}, "name": "regular"},
      "chunk_key_encoding": {"configuration": {"separator": "."}, "name": "v2"},
      "codecs": [{"configuration": {"endian": "little"}, "name": "bytes"}, {"name": "crc32c"}],
      "data_type": "r64", "fill_value": [5, 0, 0, 0, 6, 0, 0, 0], "node_type": "array",
      "shape": [2], "zarr_format": 3})");
  write("run/step-7/p/1", std::string(8, '\0') + "\x8a\xb2\x28\x8c");
  const PagedView<Link*> links("links", 2);
  links.set_attribute("units", "none");
  EXPECT_EQ(restore(at_home(), "run", {{"p", links}}), 7);
  EXPECT_EQ(links.attributes().at("units").text(), "none");
  for (const PagedView<Link*>& view : {links, PagedView<Link*>::open(at_home(), "run/step-7/p")}) {
    std::array<Link, 2> found{};
    view.read(Range{0, 2}, found.data());
    EXPECT_THAT((std::array{found[0].from, found[0].to, found[1].to}),
                testing::ElementsAre(5, 6, 0));
  }
}

TEST_F(Annotating, AnArrayWithALossyFilterIsOnlyRead) {
  write("a/.zarray", R"({"zarr_format": 2, "shape": [2], "chunks": [2], "dtype": "<f8",
      "filters": [{"id": "fixedscaleoffset", "scale": 2, "offset": 0, "astype": "|u1"}]})");
  write("a/0", "\x03\x05");
  std::array<double, 2> found{};
  PagedView<const double*>::open(at_home(), "a").read(Range{0, 2}, found.data());
  EXPECT_THAT(found, testing::ElementsAre(1.5, 2.5));
  EXPECT_THAT(thrown<UsageError>([&] { PagedView<double*>::open(at_home(), "a"); }),
              mentions("fixedscaleoffset", "only reads"));
}

}  // namespace
}  // namespace larder::test
