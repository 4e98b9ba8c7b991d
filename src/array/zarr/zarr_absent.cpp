// Stands in for Zarr's metadata in a build with Larder_ENABLE_JSON off.

#include <larder/core/error.hpp>

#include "array/zarr/zarr_metadata.hpp"

namespace larder::detail {
namespace {

constexpr const char* lacks_json = "Zarr needs nlohmann/json, which this Larder was built without";

}  // namespace

std::optional<ZarrMetadata> parse_zarr_metadata(std::string /*text*/) {
  throw FormatError(lacks_json);
}
ZarrMetadata make_zarr_metadata(const ArraySpec& /*spec*/) { throw UsageError(lacks_json); }
std::string manifest_text(const Manifest& /*manifest*/) { throw UsageError(lacks_json); }
std::optional<Manifest> parse_manifest(std::string_view /*text*/) { throw FormatError(lacks_json); }

}  // namespace larder::detail
