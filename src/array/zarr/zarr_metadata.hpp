#pragma once

#include <map>
#include <optional>

#include <larder/array/compression.hpp>
#include <larder/array/file.hpp>

#include "array/annotations.hpp"
#include "array/geometry/grid.hpp"
#include "array/zarr/codecs/codecs.hpp"

// What zarr.json and .zarray say. docs/format.md has what Larder writes, and the limits.
namespace larder::detail {

inline constexpr int array_format = 1;
inline constexpr std::size_t most_chunks_in_a_shard = std::size_t{1} << 20;
inline constexpr std::size_t longest_metadata = std::size_t{16} << 20;

/// How an array is cut and packed.
struct ArraySpec {
  ElementType type;
  Grid grid;
  std::vector<std::byte> fill{};  ///< One element, or empty for zero.
  Compression compression = Compression::none;
  Axes shard_shape{};  ///< In elements; empty for none.
  bool nested_keys = false;
  Annotations annotations{};
};

/// Tells metadata whose annotations were changed from that of another array in the same place.
struct Lineage {
  std::uint64_t origin = 0;  ///< The edition of the array's first metadata.
  std::uint64_t revision = 0;
};

struct ZarrMetadata {
  struct Sharding {
    Axes chunks;  ///< Along each axis of a shard.
    bool index_at_end = true;
    bool index_has_checksum = true;
    bool index_is_big_endian = false;
    Codecs outer{};  ///< Of the whole shard.

    bool operator==(const Sharding&) const = default;
  };

  int version = 3;
  ElementType type;
  Grid grid;  ///< Of chunks, which in a shard are the inner ones.
  std::vector<std::byte> fill;
  bool swap_bytes = false;
  Codecs codecs;
  std::optional<Sharding> sharding;
  bool prefixed_keys = false;  ///< Keys begin with `c`.
  char separator = '.';
  bool has_separator = true;  ///< Otherwise the keys alone can tell.
  Annotations annotations;
  Lineage lineage;
  std::string text;             ///< As it is stored.
  std::string attributes_text;  ///< For version 2.

  /// Whether an object of one is right for the other too.
  bool packs_like(const ZarrMetadata& other) const;

  const char* file_name() const { return version == 3 ? "zarr.json" : ".zarray"; }
  ArrayInfo info() const { return {type, {grid.shape().begin(), grid.shape().end()}}; }
};

ArraySpec spec_of(const ZarrMetadata& metadata);

/// Empty for a group. Throws `FormatError`.
std::optional<ZarrMetadata> parse_zarr_metadata(std::string text, std::string attributes_text = "");

/// These throw `UsageError` for what cannot be stored. Version 2 has no shards.
ZarrMetadata make_zarr_metadata(const ArraySpec& spec, int version = 3);
ZarrMetadata annotated(const ZarrMetadata& metadata, const Annotations& annotations,
                       const Lineage& lineage = {});
ZarrMetadata reshaped(const ZarrMetadata& metadata, const Axes& shape,
                      const Annotations& annotations, const Lineage& lineage = {});

/// The group that completes a checkpoint.
struct Manifest {
  std::int64_t step = 0;
  std::uint64_t sequence = 0;  ///< Higher in each later checkpoint of a name.
  struct Field {
    std::uint64_t generation = 0;  ///< That all of it has.
    std::size_t objects = 0;       ///< So that a lost one is not taken for the fill value.
  };
  std::map<std::string, Field> fields;  ///< By their escaped names.
};

/// The `zarr.json`, or for version 2 the `.zattrs`.
std::string manifest_text(const Manifest& manifest, int version = 3);
/// Empty for any other group or array. Throws `FormatError`.
std::optional<Manifest> parse_manifest(std::string_view text);

}  // namespace larder::detail
