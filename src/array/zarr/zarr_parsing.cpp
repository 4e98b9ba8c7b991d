// Reads the metadata of Zarr versions 2 and 3.

#include <charconv>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/formats/dtype.hpp"
#include "array/io/reader.hpp"
#include "array/zarr/codecs/parsing.hpp"
#include "array/zarr/fill_value.hpp"
#include "array/zarr/structured.hpp"
#include "array/zarr/zarr_attributes.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

// An extension point is a name alone, or an object with a name and a configuration.
std::string name_of(const Json& item) {
  return (item.is_string() ? item : item.at("name")).get<std::string>();
}

Json configuration_of(const Json& item) {
  return item.is_object() && item.contains("configuration") ? item["configuration"]
                                                            : Json::object();
}

std::vector<std::size_t> numbers_of(const Json& list, const char* what) {
  const auto is_count = [](const Json& each) { return each.is_number_unsigned(); };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_count)) {
    throw FormatError(concat("its ", what, " is not a list of whole numbers below 2^64"));
  }
  return list.get<std::vector<std::size_t>>();
}

Axes chunk_shape_of(const Json& list, const ArrayInfo& info) {
  const std::vector<std::size_t> extents = numbers_of(list, "chunk shape");
  if (extents.size() != info.shape.size() || std::ranges::count(extents, 0) != 0) {
    throw FormatError(concat("its chunk shape (", format_extents(extents),
                             ") does not suit its shape (", format_extents(info.shape), ')'));
  }
  check_readable({info.type, extents});
  return extents;
}

char separator_of(const Json& value) {
  if (value != "." && value != "/") throw_unsupported("separator", value.dump());
  return value == "." ? '.' : '/';
}

ElementType structured_type_of(const Json& root) {
  const std::size_t bytes = bytes_of_record(read_structure(root));
  if (bytes == 0) throw FormatError("its records have no bytes");
  return {ElementType::Kind::opaque, bytes};
}

ElementType data_type_of(const Json& root) {
  const Json& item = root.at("data_type");
  const std::string name = name_of(item);
  if (name == "structured") return structured_type_of(root);
  std::size_t bits = 0;
  if (name == "raw_bytes") {
    bits = 8 * std::min(configuration_of(item).at("length_bytes").get<std::size_t>(), GiB);
  } else if (name.starts_with('r') &&
             std::from_chars(&name[1], &name[name.size()], bits).ptr != &name[name.size()]) {
    bits = 0;
  }
  if (bits != 0 && bits % 8 == 0) return {ElementType::Kind::opaque, bits / 8};
  try {
    return parse_element_type(name);
  } catch (const UsageError&) {
    throw_unsupported("data type", name);
  }
}

class Version3 {
 public:
  Version3(const Json& root, ZarrMetadata& metadata) : metadata_(metadata) {
    info_ = {data_type_of(root), numbers_of(root.at("shape"), "shape")};
    check_readable(info_);
    check_extensions(root);
    const Json& grid = root.at("chunk_grid");
    if (name_of(grid) != "regular") throw_unsupported("chunk grid", name_of(grid));
    chunk_ = chunk_shape_of(configuration_of(grid).at("chunk_shape"), info_);
    order_ = c_order(chunk_.size());
    read_keys(root.at("chunk_key_encoding"));
    read_codecs(root.at("codecs"), metadata_.codecs);
    if (metadata_.swap_bytes && !read_structure(root).empty())
      throw_unsupported("byte order of records", "big");
    metadata_.type = info_.type;
    metadata_.grid = Grid(info_.shape, chunk_, order_, info_.type.bytes);
  }

 private:
  static void check_extensions(const Json& root) {
    constexpr std::array known{"zarr_format", "node_type",          "shape",      "data_type",
                               "chunk_grid",  "chunk_key_encoding", "fill_value", "codecs",
                               "attributes",  "dimension_names"};
    for (const auto& [key, value] : root.items()) {
      const bool optional = value.is_object() && value.value("must_understand", true) == false;
      if (std::ranges::count(known, key) == 0 && !optional && !value.empty())
        throw_unsupported("extension", key);
    }
  }

  void read_keys(const Json& encoding) {
    const std::string name = name_of(encoding);
    if (name != "default" && name != "v2") throw_unsupported("chunk key encoding", name);
    metadata_.prefixed_keys = name == "default";
    metadata_.separator =
        separator_of(configuration_of(encoding).value("separator", name == "v2" ? "." : "/"));
  }

  void transpose(const Json& order) {
    const Axes plain = c_order(chunk_.size());
    std::vector<std::size_t> axes(plain.begin(), plain.end());
    if (order == "F") std::ranges::reverse(axes);
    if (order != "F" && order != "C") axes = numbers_of(order, "transposition");
    if (!std::ranges::is_permutation(axes, plain))
      throw FormatError("its transposition is not an order of its axes");
    for (std::size_t& axis : axes) axis = order_[axis];
    order_ = axes;
  }

  void read_sharding(const Json& options) {
    if (metadata_.sharding) throw_unsupported("codec", "sharding_indexed inside a shard");
    if (order_ != c_order(order_.size())) throw_unsupported("codec", "transpose around a shard");
    ZarrMetadata::Sharding& sharding = metadata_.sharding.emplace(ZarrMetadata::Sharding());
    const Axes inner = chunk_shape_of(options.at("chunk_shape"), info_);
    for (std::size_t axis = 0; axis < inner.size(); ++axis) {
      if (chunk_[axis] % inner[axis] != 0)
        throw FormatError("its shards are not whole numbers of chunks");
      sharding.chunks.push_back(chunk_[axis] / inner[axis]);
    }
    if (sharding.chunks.product() > most_chunks_in_a_shard) {
      throw FormatError(
          concat("its shards have more chunks than the limit of ", most_chunks_in_a_shard));
    }
    chunk_ = inner;
    sharding.index_at_end = options.value("index_location", "end") != "start";
    sharding.index_has_checksum = false;
    for (const Json& codec : options.at("index_codecs")) {
      if (name_of(codec) == "bytes") {
        sharding.index_is_big_endian = configuration_of(codec).value("endian", Json()) == "big";
      } else if (name_of(codec) != "crc32c" || std::exchange(sharding.index_has_checksum, true)) {
        throw_unsupported("index codec", name_of(codec));
      }
    }
    read_codecs(options.at("codecs"), metadata_.codecs);
  }

  // After a filter, the byte order is that of what the filter makes.
  void read_byte_order(const Json& options) {
    const bool swaps = (options.value("endian", Json()) == "big") == is_little_endian;
    if (metadata_.codecs.empty()) {
      metadata_.swap_bytes = swaps;
    } else if (metadata_.codecs.back().kind != Codec::packbits) {
      metadata_.codecs.back().coded.swap_bytes = swaps;
    }
    for (const Codec& filter : metadata_.codecs) {
      const bool is_ordered = filter.kind == Codec::delta || filter.kind == Codec::packbits;
      if (is_ordered && order_ != c_order(order_.size()))
        throw_unsupported("codec", concat(codec_names[filter.kind], " with transpose"));
    }
  }

  void read_codecs(const Json& list, Codecs& first) {
    Codecs* later = nullptr;  // Set once the array has become bytes.
    Dtype elements{info_.type};
    for (const Json& codec : list) {
      const std::string name = name_of(codec);
      const Json options = configuration_of(codec);
      if (later != nullptr) {
        add_codec(*later, name, options, elements);
      } else if (is_array_filter(name)) {
        add_codec(first, name, options, elements);
      } else if (name == "transpose") {
        transpose(options.at("order"));
      } else if (name == "bytes" || name == "endian") {
        read_byte_order(options);
        later = &first;
      } else if (name == "sharding_indexed") {
        if (!first.empty()) throw_unsupported("codec", "a filter around a shard");
        read_sharding(options);
        later = &metadata_.sharding->outer;
      } else {
        throw_unsupported("codec", name);
      }
    }
    if (later == nullptr) throw FormatError("it has no codec that turns its elements into bytes");
  }

  ZarrMetadata& metadata_;
  ArrayInfo info_;
  Axes chunk_;
  Axes order_;
};

void read_version2(const Json& root, ZarrMetadata& metadata) {
  const Dtype dtype = root.at("dtype").is_array() ? Dtype{structured_type_of(root)}
                                                  : parse_dtype(root["dtype"].get<std::string>());
  const ArrayInfo info{dtype.type, numbers_of(root.at("shape"), "shape")};
  check_readable(info);
  const std::size_t rank = info.shape.size();
  const Json order = root.value("order", Json("C"));
  if (order != "C" && order != "F") throw_unsupported("order", order.dump());
  metadata.type = dtype.type;
  metadata.swap_bytes = dtype.swap_bytes;
  metadata.grid = Grid(info.shape, chunk_shape_of(root.at("chunks"), info),
                       order == "F" ? fortran_order(rank) : c_order(rank), dtype.type.bytes);
  const Json separator = root.value("dimension_separator", Json());
  metadata.has_separator = !separator.is_null();
  if (metadata.has_separator) metadata.separator = separator_of(separator);
  Json codecs = root.value("filters", Json());
  if (!root.value("compressor", Json()).is_null()) codecs.push_back(root["compressor"]);
  Dtype elements = dtype;
  for (const Json& codec : codecs)
    add_codec(metadata.codecs, codec.at("id").get<std::string>(), codec, elements);
}

// What Larder keeps among a node's attributes, or null.
Json own_attributes(const Json& attributes) {
  if (!attributes.contains("larder") || !attributes["larder"].is_object()) return {};
  const Json format = attributes["larder"].value("format", Json(array_format));
  if (format != array_format) {
    throw FormatError(concat("it is in Larder's format ", shorten(format.dump()),
                             ", and this release reads ", array_format, "; use a later one"));
  }
  return attributes["larder"];
}

Lineage lineage_in(const Json& own) {
  if (!own.contains("revision")) return {};
  return {std::strtoull(own["revision"].at(0).get<std::string>().c_str(), nullptr, 10),
          own["revision"].at(1).get<std::uint64_t>()};
}

void check_chunk_size(const ZarrMetadata& metadata) {
  const bool inflates_whole = metadata.sharding && !metadata.sharding->outer.empty();
  const std::size_t chunks = inflates_whole ? metadata.sharding->chunks.product() : 1;
  if (metadata.grid.page_bytes() <= largest_page / chunks &&
      encoded_limit(metadata.codecs, metadata.grid.page_bytes()) <= encoded_limit(largest_page))
    return;
  throw FormatError(concat("its chunks of ", format_extents(metadata.grid.page_shape()),
                           " elements are over the limit of 1 GiB"));
}

template <class Action>
auto reading_metadata(const Action& action) {
  try {
    return action();
  } catch (const Json::parse_error& error) {
    throw FormatError("its metadata is not JSON: " + cause_of(error));
  } catch (const Json::exception& error) {
    throw FormatError("its metadata is damaged: " + cause_of(error));
  }
}

}  // namespace

std::optional<ZarrMetadata> parse_zarr_metadata(std::string text, std::string attributes_text) {
  return reading_metadata([&]() -> std::optional<ZarrMetadata> {
    const Json root = parse_json(text, "its metadata");
    const Json& version = root.at("zarr_format");
    if (version != 2 && version != 3) throw_unsupported("Zarr version", version.dump());
    if (version == 3 && root.at("node_type") == "group") return std::nullopt;
    const Json attributes = attributes_text.empty() ? root.value("attributes", Json())
                                                    : parse_json(attributes_text, "its .zattrs");
    ZarrMetadata metadata;
    metadata.lineage = lineage_in(own_attributes(attributes));
    metadata.version = version.get<int>();
    if (metadata.version == 3) {
      const Version3 parsed(root, metadata);
    } else {
      read_version2(root, metadata);
    }
    check_chunk_size(metadata);
    metadata.fill = read_fill(root.value("fill_value", Json()), metadata.type);
    metadata.annotations = read_annotations(root, attributes, metadata.type);
    metadata.text = std::move(text);
    metadata.attributes_text = std::move(attributes_text);
    return metadata;
  });
}

std::optional<Manifest> parse_manifest(std::string_view text) {
  return reading_metadata([&]() -> std::optional<Manifest> {
    const Json root = parse_json(text, "its metadata");
    const Json own = own_attributes(root.contains("attributes") ? root["attributes"] : root);
    if (!own.contains("checkpoint")) return std::nullopt;
    const Json& saved = own["checkpoint"];
    Manifest manifest{
        saved.at("step").get<std::int64_t>(), saved.at("sequence").get<std::uint64_t>(), {}};
    for (const auto& [name, field] : saved.at("fields").items()) {
      manifest.fields[name] = {field.at("generation").get<std::uint64_t>(),
                               field.at("objects").get<std::size_t>()};
    }
    return manifest;
  });
}

}  // namespace larder::detail
