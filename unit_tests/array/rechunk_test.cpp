#include "array/io/rechunk.hpp"

#include <map>
#include <numeric>
#include <random>

#include "array/array_fixture.hpp"
#include "array/formats/array_file.hpp"
#include "array/io/export.hpp"

namespace larder::test {
namespace {

using detail::Grid;

/// Each element is its place in the array, but for the chunks that are gaps. It counts the reads of
/// each chunk.
class CountingChunks final : public detail::Reader {
 public:
  static constexpr std::uint32_t gap = 0x01010101;

  CountingChunks(const Grid& chunks, bool is_fixed, std::size_t one_in)
      : Reader({element_type_of<std::uint32_t>(), {chunks.shape().begin(), chunks.shape().end()}}),
        chunks_(chunks),
        is_fixed_(is_fixed),
        one_in_(one_in) {}

  Values values_in(const Section& section) const {
    const auto places = detail::StridedBox::dense(chunks_.whole(), chunks_.order(), 1);
    Values values;
    detail::for_each_index(section, chunks_.order(), [&](const Axes& index) {
      const bool is_written = chunks_.page_at(chunks_.cell_holding(index)) % one_in_ == 0;
      values.push_back(is_written ? static_cast<std::uint32_t>(places.offset_of(index)) : gap);
    });
    return values;
  }

  void read(const detail::StridedSpan& out) const override {
    copy(out, span_on(out.section, values_in(out.section)));
    const std::scoped_lock lock(mutex_);
    for (const std::size_t chunk : chunks_.pages_of(out.section))
      most_reads = std::max(most_reads, ++reads_[chunk]);
  }

  Axes unit() const override { return is_fixed_ ? chunks_.page_shape() : Reader::unit(); }
  bool has_chunks() const override { return is_fixed_; }
  std::vector<std::byte> fill_value() const override { return {4, std::byte{1}}; }
  std::optional<std::vector<Section>> written() const override {
    std::vector<Section> sections;
    for (std::size_t chunk = 0; chunk < chunks_.page_count(); chunk += one_in_)
      sections.push_back(chunks_.section_of(chunk));
    return is_fixed_ ? std::optional(sections) : std::nullopt;
  }

  mutable std::size_t most_reads = 0;

 private:
  Grid chunks_;
  bool is_fixed_;
  std::size_t one_in_;
  mutable std::mutex mutex_;
  mutable std::map<std::size_t, std::size_t> reads_;
};

// First, since the shelf keeps its peak.
TEST(Rechunking, KeepsItsBlocksWithinTheLimit) {
  SKIP_WITHOUT_LEDGER();
  const TemporaryFolder folder;
  const ScopedSettings limited({.limit_host = 256 * KiB});
  const CountingChunks slices(spec_of({64, 64, 64}, {1, 64, 64}).grid, true, 1);
  detail::export_array(slices, folder.path() / "series.zarr", {.page_shape = {64, 8, 8}});
  EXPECT_EQ(slices.most_reads, 1U);
  const std::size_t peak = shelf("larder/rechunking").usage(Where::host).peak;
  EXPECT_GT(peak, 0U);
  const Section all = Section::whole({64, 64, 64});
  const Values found(all.size());
  detail::open_reader(folder.path() / "series.zarr", {})->read(span_on(all, found));
  EXPECT_EQ(found, slices.values_in(all));
  EXPECT_LE(peak, 256 * KiB);
}

TEST(Rechunking, ReadsEachChunkOnceAndWritesEachElementOnce) {
  const TemporaryFolder folder;
  std::mt19937 random(16);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto up_to = [&](std::size_t most) { return 1 + random() % most; };
  for (int trial = 0; trial < 400; ++trial) {
    SCOPED_TRACE(trial);
    const std::size_t rank = up_to(5) - 1;
    Axes shape;
    Axes read;
    Axes written;
    while (shape.size() < rank) {
      shape.push_back(up_to(std::array{1, 900, 70, 23, 11}.at(rank)));
      const std::size_t extent = shape[shape.size() - 1];
      read.push_back(up_to(up_to(extent + 2)));
      written.push_back(up_to(up_to(extent + 2)));
    }
    const Grid target = spec_of(shape, written).grid;
    const CountingChunks source(spec_of(shape, read).grid, up_to(4) != 1,
                                up_to(2) == 1 ? 1 : up_to(30));
    const bool is_fixed = up_to(4) != 1;
    const bool keeps_gaps = up_to(3) != 1;

    Values found(shape.product(), keeps_gaps ? CountingChunks::gap : 0);
    std::atomic<std::size_t> elements{0};
    const auto write = [&](const Section& section, const detail::Reader& from) {
      if (is_fixed) {
        EXPECT_EQ(section, target.section_of(target.nth_page_of(section, 0)));
      }
      from.read(span_on(target.whole(), found).part(section));
      elements += section.size();
    };
    rechunk(source, source.written(), {{written, is_fixed}, write, 3, keeps_gaps, folder.path()},
            {.parallel = up_to(2) == 1, .most_memory = std::size_t{16} << up_to(13)});
    ASSERT_EQ(found, source.values_in(target.whole()));
    EXPECT_TRUE(keeps_gaps ? elements <= found.size() : elements == found.size());
    if (source.has_chunks()) {
      EXPECT_EQ(source.most_reads, 1U);
    }
  }
}

TEST(Rechunking, ASparseArrayStaysSparse) {
  const TemporaryFolder folder;
  const auto array = Array::create(store_at(folder.path() / "home").tiers(), "a",
                                   spec_of({10'000'000, 10'000'000}, {1, 1009}));
  const Section part{{5'000'000, 7}, {5'000'001, 9}};
  set_to(*array, part, 3);
  array->sync();
  detail::export_array(*detail::open_reader(folder.path() / "home/a", {}), folder.path() / "b.zarr",
                       {.page_shape = {10'007, 2}});
  EXPECT_EQ(
      detail::ZarrArray::open(detail::make_dir_home(folder.path()), "b.zarr")->stored().size(), 2U);
  const Values found(2);
  detail::open_reader(folder.path() / "b.zarr", {})->read(span_on(part, found));
  EXPECT_EQ(found, Values(2, 3));
}

}  // namespace
}  // namespace larder::test
