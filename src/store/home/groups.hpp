#pragma once

#include "store/home/home.hpp"

// The Zarr groups around a folder of a home, which other programs may have made.
namespace larder::detail {

/// Whether the folder has the metadata of an array or a group, of either version.
bool is_zarr_node(Home& home, const std::string& folder);

struct ZarrGroup {
  Place place;
  int version = 3;
};

/// The nearest first: those in the home, and then those that enclose it.
std::vector<ZarrGroup> groups_above(const Place& place);
/// The version of Zarr that a new node among them must have to be seen.
int version_among(const std::vector<ZarrGroup>& groups);

/// Makes each folder above `folder` a group, unless it is a node already.
void make_zarr_groups(Home& home, const std::string& folder, int version);

/// Consolidated metadata is a copy of all that lies below a group, so it goes before any of that
/// changes. Returns the groups that had it.
std::vector<ZarrGroup> drop_consolidated(const std::vector<ZarrGroup>& groups);
/// The same with a note to the user, for changes after which it is not written again.
void abandon_consolidated(const std::vector<ZarrGroup>& groups);

inline constexpr std::string_view version2_group = "{\n  \"zarr_format\": 2\n}\n";
inline constexpr std::string_view consolidated_name = ".zmetadata";
inline constexpr const char* consolidated_key = "consolidated_metadata";

}  // namespace larder::detail
