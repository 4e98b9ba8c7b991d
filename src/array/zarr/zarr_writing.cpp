// Writes the metadata of Larder's own arrays and checkpoints.

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/formats/dtype.hpp"
#include "array/io/reader.hpp"
#include "array/zarr/fill_value.hpp"
#include "array/zarr/structured.hpp"
#include "array/zarr/zarr_attributes.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

static_assert(is_little_endian,
              "pages are stored as they lie in memory, and said to be little-endian");

Json list_of(const Axes& axes) { return std::vector<std::size_t>(axes.begin(), axes.end()); }

Json extension(const char* name, const Json& configuration) {
  return {{"name", name}, {"configuration", configuration}};
}

Json type_of(const ArraySpec& spec, int version) {
  const RecordType record = parse_record(spec.annotations.numpy_dtype);
  if (!record.empty() &&
      spec.type == ElementType{ElementType::Kind::opaque, bytes_of_record(record)})
    return write_structure(record, version);
  if (version == 2) return dtype_code(spec.type);
  return is_standard(spec.type) ? Json(spec.type.name())
                                : extension("raw_bytes", {{"length_bytes", spec.type.bytes}});
}

Json version3_of(const ArraySpec& spec) {
  const Grid& grid = spec.grid;
  const Json bytes = extension("bytes", {{"endian", "little"}});
  const Json checksum = {{"name", "crc32c"}};
  Json codecs = Json::array();
  if (grid.order() != c_order(grid.rank()))
    codecs.push_back(extension("transpose", {{"order", list_of(grid.order())}}));
  codecs.push_back(bytes);
  if (spec.compression == Compression::zstd)
    codecs.push_back(extension("zstd", {{"level", 1}, {"checksum", false}}));
  if (spec.compression == Compression::blosc) {
    codecs.push_back(extension("blosc", {{"cname", "zstd"},
                                         {"clevel", 1},
                                         {"shuffle", "shuffle"},
                                         {"typesize", spec.type.bytes},
                                         {"blocksize", 0}}));
  }
  codecs.push_back(checksum);
  const bool sharded = !spec.shard_shape.empty();
  if (sharded) {
    codecs = Json::array(
        {extension("sharding_indexed", {{"chunk_shape", list_of(grid.page_shape())},
                                        {"codecs", codecs},
                                        {"index_codecs", Json::array({bytes, checksum})},
                                        {"index_location", "end"}})});
  }
  return {{"zarr_format", 3},
          {"node_type", "array"},
          {"shape", list_of(grid.shape())},
          {"data_type", type_of(spec, 3)},
          {"chunk_grid",
           extension("regular",
                     {{"chunk_shape", list_of(sharded ? spec.shard_shape : grid.page_shape())}})},
          {"chunk_key_encoding", spec.nested_keys ? extension("default", {{"separator", "/"}})
                                                  : extension("v2", {{"separator", "."}})},
          {"fill_value", write_fill(spec.fill, spec.type)},
          {"codecs", codecs}};
}

// xarray masks the fill value of version 2, so zero is left unsaid.
Json version2_of(const ArraySpec& spec) {
  const Grid& grid = spec.grid;
  const Json packer = spec.compression == Compression::blosc ? Json{{"id", "blosc"},
                                                                    {"cname", "zstd"},
                                                                    {"clevel", 1},
                                                                    {"shuffle", 1},
                                                                    {"blocksize", 0}}
                                                             : Json{{"id", "zstd"}, {"level", 1}};
  return {
      {"zarr_format", 2},
      {"shape", list_of(grid.shape())},
      {"chunks", list_of(grid.page_shape())},
      {"dtype", type_of(spec, 2)},
      {"order", grid.order() == c_order(grid.rank()) ? "C" : "F"},
      {"fill_value", without_zeros(spec.fill).empty() ? Json() : write_fill(spec.fill, spec.type)},
      {"filters", spec.compression != Compression::none ? Json::array({packer}) : Json()},
      {"compressor", {{"id", "crc32c"}}},
      {"dimension_separator", spec.nested_keys ? "/" : "."}};
}

// Reading it back shows that it can be read.
ZarrMetadata with_annotations(Json root, const Annotations& annotations, ElementType type,
                              const Lineage& lineage) {
  try {
    const Json attributes = write_annotations(root, annotations, type, lineage);
    std::string text = metadata_text(root);
    std::string beside = attributes.is_null() ? "" : metadata_text(attributes);
    if (text.size() + beside.size() > longest_metadata)
      throw FormatError("its attributes are over the limit of 16 MiB");
    return parse_zarr_metadata(std::move(text), std::move(beside)).value();
  } catch (const FormatError& error) {
    throw UsageError(concat("the array cannot be stored as Zarr: ", error.what()));
  } catch (const Json::exception& error) {
    throw UsageError("an attribute of the array is not JSON: " + cause_of(error));
  }
}

}  // namespace

ZarrMetadata make_zarr_metadata(const ArraySpec& spec, int version) {
  return with_annotations(version == 2 ? version2_of(spec) : version3_of(spec), spec.annotations,
                          spec.type, {});
}

ZarrMetadata annotated(const ZarrMetadata& metadata, const Annotations& annotations,
                       const Lineage& lineage) {
  return reshaped(metadata, metadata.grid.shape(), annotations, lineage);
}

ZarrMetadata reshaped(const ZarrMetadata& metadata, const Axes& shape,
                      const Annotations& annotations, const Lineage& lineage) {
  Json root = parse_json(metadata.text, "its metadata");
  root["shape"] = list_of(shape);
  if (!metadata.has_separator) root["dimension_separator"] = std::string(1, metadata.separator);
  return with_annotations(std::move(root), annotations, metadata.type, lineage);
}

std::string manifest_text(const Manifest& manifest, int version) {
  Json fields = Json::object();
  for (const auto& [name, field] : manifest.fields) {
    fields[name] = {{"generation", field.generation}, {"objects", field.objects}};
  }
  const Json saved = {{"step", manifest.step}, {"sequence", manifest.sequence}, {"fields", fields}};
  const Json attributes = {{"larder", {{"format", array_format}, {"checkpoint", saved}}}};
  const Json root = {{"zarr_format", 3}, {"node_type", "group"}, {"attributes", attributes}};
  try {
    return (version == 2 ? attributes : root).dump(2) + '\n';
  } catch (const Json::exception&) {
    throw UsageError("the name of a checkpoint's field must be UTF-8");
  }
}

}  // namespace larder::detail
