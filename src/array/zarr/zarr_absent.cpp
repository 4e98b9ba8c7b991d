// Stands in for Zarr's metadata in a build with Larder_ENABLE_JSON off.

#include <larder/core/error.hpp>

#include "array/zarr/zarr_groups.hpp"
#include "array/zarr/zarr_metadata.hpp"

namespace larder::detail {
namespace {

constexpr const char* lacks_json = "Zarr needs nlohmann/json, which this Larder was built without";

}  // namespace

std::optional<ZarrMetadata> parse_zarr_metadata(std::string /*text*/, std::string /*attributes*/) {
  throw FormatError(lacks_json);
}
ZarrMetadata make_zarr_metadata(const ArraySpec& /*spec*/, int /*version*/) {
  throw UsageError(lacks_json);
}
ZarrMetadata annotated(const ZarrMetadata& /*metadata*/, const Annotations& /*annotations*/,
                       const Lineage& /*lineage*/) {
  throw UsageError(lacks_json);
}
ZarrMetadata reshaped(const ZarrMetadata& /*metadata*/, const Axes& /*shape*/,
                      const Annotations& /*annotations*/, const Lineage& /*lineage*/) {
  throw UsageError(lacks_json);
}
Attribute attribute_from_json(std::string_view /*text*/) { throw UsageError(lacks_json); }
std::string json_of(const Attributes& /*attributes*/) { throw UsageError(lacks_json); }
std::map<std::string, Attributes> read_groups(Home& /*home*/) { throw FormatError(lacks_json); }
void write_group(Home& /*home*/, const std::string& /*folder*/, const Attributes& /*attributes*/,
                 int /*version*/) {
  throw UsageError(lacks_json);
}
void consolidate(const ZarrGroup& /*group*/) { throw UsageError(lacks_json); }
void write_text_array(Home& /*home*/, const std::string& /*folder*/, const TextArray& /*array*/,
                      int /*version*/) {
  throw UsageError(lacks_json);
}
bool copy_foreign_array(Home& /*from*/, const std::string& /*source*/, Home& /*to*/,
                        const std::string& /*target*/, int /*version*/) {
  throw UsageError(lacks_json);
}
std::string manifest_text(const Manifest& /*manifest*/, int /*version*/) {
  throw UsageError(lacks_json);
}
std::optional<Manifest> parse_manifest(std::string_view /*text*/) { throw FormatError(lacks_json); }

}  // namespace larder::detail
