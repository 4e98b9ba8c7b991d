#include "array/io/export.hpp"

#include <cstring>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/array.hpp"
#include "array/formats/npy.hpp"
#include "array/formats/numbers.hpp"
#include "array/io/export_zarr.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t best_compression = 1000;

void require_room(const fs::path& folder, const std::string& name, std::size_t bytes,
                  Compression compression) {
  std::error_code error;
  const std::uintmax_t room = fs::space(folder, error).available;
  const std::string opening = concat("cannot write ", quote(name), ": ");
  if (error) throw StoreError(opening + error.message());
  if (bytes / (compression == Compression::none ? 1 : best_compression) <= room) return;
  throw StoreError(concat(opening, "the array takes ", format_size(bytes),
                          ", over the limit of the ", format_size(room), " that are free there"));
}

void export_npy(const Reader& from, const fs::path& path, const ExportOptions& options) {
  const std::string opening = concat("cannot write ", quote(path.native()), ": ");
  std::error_code error;
  if (!options.overwrite && fs::exists(fs::symlink_status(path, error)))
    throw UsageError(opening + "it exists already");
  if (options.compression != Compression::none || !options.page_shape.empty() ||
      !options.shard_shape.empty() || options.nested_keys)
    throw UsageError(opening + "pages, shards and compression are for a .zarr target");
  const ArrayInfo& info = from.info();
  const std::size_t rank = info.shape.size();
  const StridedBox stored =
      StridedBox::dense(Section::whole(info.shape), c_order(rank), info.type.bytes);
  const fs::path folder = fs::weakly_canonical(fs::absolute(path), error).parent_path();
  // First, as dead drafts may be what fills the disk.
  remove_dead_drafts(folder);
  require_room(folder, path, stored.bytes(), Compression::none);
  Replacement out(path);
  const std::string header = npy_header(info, from.annotations().numpy_dtype);
  out.file().write(0, bytes_of(header));
  const auto write = [&](const Section& section, const Reader& source) {
    const StridedBox dense = StridedBox::dense(section, c_order(rank), info.type.bytes);
    Bytes bytes(dense.bytes());
    source.read({dense, bytes.data()});
    std::size_t done = 0;
    for (const Run run : stored.runs_of(section)) {
      out.file().write(header.size() + run.begin, ByteView(bytes).subspan(done, run.size()));
      done += run.size();
    }
  };
  const Axes run = grow_block(info.shape, Axes::all(rank, 1), info.type.bytes, 16 * KiB);
  rechunk(from, std::nullopt, {.grain = {run}, .write = write, .folder = folder}, options.copying);
  out.commit(options.overwrite);
}

// A source's chunks may be larger than is wise to hold.
Axes default_page_shape(const Reader& from) {
  const ArrayInfo& info = from.info();
  const Axes page = grow_block(info.shape, from.unit(), info.type.bytes, MiB);
  return page.product() * info.type.bytes <= largest_page
             ? page
             : grow_block(info.shape, Axes::all(page.size(), 1), info.type.bytes, MiB);
}

// In version 2, xarray masks the fill value, so that must be the mark of a missing value.
std::vector<std::byte> fill_for(const Reader& from, const Annotations& annotations, int version) {
  if (version == 3) return from.fill_value();
  const auto mark = annotations.attributes.find("_FillValue");
  const ElementType type = from.info().type;
  const std::vector<double> numbers =
      mark != annotations.attributes.end() ? numbers_in(mark->second) : std::vector<double>();
  if (numbers.size() != 1 || !is_plain_number(type) || (is_integer(type) && type.bytes == 8))
    return {};
  std::vector<std::byte> fill(type.bytes);
  cast_numbers(element_type_of<double>(), std::as_bytes(std::span(numbers)), type, fill);
  return without_zeros(std::move(fill));
}

bool is_all(ByteView bytes, ByteView value) {
  const std::size_t first = std::max<std::size_t>(value.size(), 1);
  return (value.empty() ? bytes[0] == std::byte{0}
                        : std::ranges::equal(bytes.first(first), value)) &&
         std::memcmp(bytes.data(), bytes.data() + first, bytes.size() - first) == 0;
}

// Chunks that are all the fill value are left out.
void write_object(const ZarrArray& to, const Section& section, const Reader& source) {
  ZarrArray::Pages pages = to.pages_from(to.grid().nth_page_of(section, 0), source);
  const ZarrMetadata& metadata = to.metadata();
  const bool may_be_absent = metadata.version == 3 || !metadata.fill.empty();
  bool has_any = false;
  for (ZarrArray::Write& write : pages.writes) {
    if (may_be_absent && is_all(write.bytes, metadata.fill)) write.bytes = {};
    has_any |= !write.bytes.empty();
  }
  if (has_any) to.write(pages.writes, ZarrArray::Writers::one);
}

}  // namespace

std::shared_ptr<ZarrArray> write_array(const Reader& from, const Place& place, int version,
                                       const fs::path& scratch, const std::string& name,
                                       const ExportOptions& options) {
  const ArrayInfo& info = from.info();
  const std::size_t rank = info.shape.size();
  const Axes page = options.page_shape.empty()
                        ? default_page_shape(from)
                        : checked_extents(options.page_shape, rank, "the page shape");
  ArraySpec spec{.type = info.type,
                 .grid = Grid(info.shape, page, c_order(rank), info.type.bytes),
                 .compression = options.compression,
                 .nested_keys = options.nested_keys,
                 .annotations = from.annotations()};
  spec.fill = fill_for(from, spec.annotations, version);
  spec.shard_shape = checked_shard_shape(options.shard_shape, spec.grid, name);
  if (version == 2 && !spec.shard_shape.empty())
    throw UsageError(concat("cannot write ", quote(name), ": a group of Zarr 2 has no shards"));
  const auto to =
      std::make_shared<ZarrArray>(place.home, place.folder, make_zarr_metadata(spec, version));

  const bool keeps_gaps = spec.fill == from.fill_value();
  const auto written = keeps_gaps ? from.written() : std::nullopt;
  std::size_t elements = written ? 0 : spec.grid.whole().size();
  for (const Section& section : written ? *written : std::vector<Section>())
    elements += section.size();
  if (!place.home->is_remote())
    require_room(scratch, name, elements * info.type.bytes, options.compression);
  rechunk(from, written,
          {.grain = {spec.shard_shape.empty() ? page : spec.shard_shape, true},
           .write = [&](const Section& section,
                        const Reader& source) { write_object(*to, section, source); },
           .requests_at_once = place.home->requests_at_once(),
           .keeps_gaps = keeps_gaps,
           .folder = scratch},
          options.copying);
  return to;
}

Axes checked_shard_shape(const std::vector<std::size_t>& shard, const Grid& grid,
                         const std::string& name) {
  if (shard.empty()) return {};
  const std::string subject = "the shard_shape of " + quote(name);
  Axes shape = checked_extents(shard, grid.rank(), subject);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::size_t page = grid.page_shape()[axis];
    // Beyond the array's edge, the exact extent makes no difference.
    if (shape[axis] >= grid.shape()[axis])
      shape[axis] = std::max<std::size_t>(grid.counts()[axis], 1) * page;
    if (shape[axis] % page == 0) continue;
    throw UsageError(concat(subject, ", ", format_extents(shard),
                            ", must be a whole number of its pages of ",
                            format_extents(grid.page_shape())));
  }
  return shape;
}

void export_array(const Reader& from, const fs::path& given, const ExportOptions& options) {
  refuse_passwords(given.native());
  const fs::path path = given.has_filename() ? given : given.parent_path();
  const bool is_remote = is_s3_url(path.native());
  const bool is_npy = lowercase(path.extension().native()) == ".npy";
  if (is_npy && !is_remote) return export_npy(from, path, options);
  if (is_npy || (is_remote && S3Address::parse(path.native()).key.empty()) ||
      !is_zarr_target(path)) {
    throw UsageError(concat(
        "cannot write ", quote(path.native()), ": ",
        is_remote ? "in S3, the name must end in .zarr" : "the name must end in .npy or .zarr",
        ", or lie in a Zarr group"));
  }
  const auto write = [&](const Place& place, int version, const fs::path& scratch) {
    return [&path, array = write_array(from, place, version, scratch, path, options)] {
      if (!array->finish(ZarrArray::Groups::leave)) throw_name_taken(path);
    };
  };
  export_zarr({false, write}, path, options.overwrite);
}

}  // namespace larder::detail
