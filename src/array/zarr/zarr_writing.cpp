// Writes the metadata of Larder's own arrays and checkpoints.

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/formats/dtype.hpp"
#include "array/zarr/fill_value.hpp"
#include "array/zarr/zarr_metadata.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

static_assert(is_little_endian,
              "pages are stored as they lie in memory, and said to be little-endian");

Json list_of(const Axes& axes) { return std::vector<std::size_t>(axes.begin(), axes.end()); }

Json extension(const char* name, const Json& configuration) {
  return {{"name", name}, {"configuration", configuration}};
}

}  // namespace

ZarrMetadata make_zarr_metadata(const ArraySpec& spec) {
  const Grid& grid = spec.grid;
  const Json bytes = extension("bytes", {{"endian", "little"}});
  const Json checksum = {{"name", "crc32c"}};
  Json codecs = Json::array();
  if (grid.order() != c_order(grid.rank()))
    codecs.push_back(extension("transpose", {{"order", list_of(grid.order())}}));
  codecs.push_back(bytes);
  if (spec.compression == Compression::zstd)
    codecs.push_back(extension("zstd", {{"level", 1}, {"checksum", false}}));
  codecs.push_back(checksum);
  const bool sharded = !spec.shard_shape.empty();
  if (sharded) {
    codecs = Json::array(
        {extension("sharding_indexed", {{"chunk_shape", list_of(grid.page_shape())},
                                        {"codecs", codecs},
                                        {"index_codecs", Json::array({bytes, checksum})},
                                        {"index_location", "end"}})});
  }
  const Json root = {
      {"zarr_format", 3},
      {"node_type", "array"},
      {"shape", list_of(grid.shape())},
      {"data_type", is_standard(spec.type) ? spec.type.name() : concat('r', 8 * spec.type.bytes)},
      {"chunk_grid", extension("regular", {{"chunk_shape", list_of(sharded ? spec.shard_shape
                                                                           : grid.page_shape())}})},
      {"chunk_key_encoding", extension("v2", {{"separator", "."}})},
      {"fill_value", write_fill(spec.fill, spec.type)},
      {"codecs", codecs},
      {"attributes", {{"larder", {{"format", array_format}}}}}};
  try {
    return parse_zarr_metadata(root.dump(2) + '\n').value();
  } catch (const FormatError& error) {
    throw UsageError(concat("the array cannot be stored as Zarr: ", error.what()));
  }
}

std::string manifest_text(const Manifest& manifest) {
  Json fields = Json::object();
  for (const auto& [name, field] : manifest.fields) {
    fields[name] = {{"generation", field.generation}, {"objects", field.objects}};
  }
  const Json saved = {{"step", manifest.step}, {"sequence", manifest.sequence}, {"fields", fields}};
  const Json root = {
      {"zarr_format", 3},
      {"node_type", "group"},
      {"attributes", {{"larder", {{"format", array_format}, {"checkpoint", saved}}}}}};
  try {
    return root.dump(2) + '\n';
  } catch (const Json::exception&) {
    throw UsageError("the name of a checkpoint's field must be UTF-8");
  }
}

}  // namespace larder::detail
