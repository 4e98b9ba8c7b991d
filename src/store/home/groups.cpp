#include "store/home/groups.hpp"

#include <larder/core/messages.hpp>

#include "core/json_text.hpp"
#include "core/text.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

std::string folder_above(const std::string& folder) {
  const std::size_t slash = folder.rfind('/');
  return folder.substr(0, slash == std::string::npos ? 0 : slash);
}

// Zero if it is no group.
int group_version(Home& home, const std::string& folder) {
  if (const auto metadata = home.open(join(folder, metadata_name)))
    return is_group(*metadata) ? 3 : 0;
  return home.has(join(folder, ".zgroup")) ? 2 : 0;
}

bool drop_from(const ZarrGroup& group) {
  Home& home = *group.place.home;
  if (group.version == 2) {
    const std::string key = join(group.place.folder, consolidated_name);
    return home.has(key) && home.remove(key);
  }
  const std::string key = join(group.place.folder, metadata_name);
  const auto metadata = home.open(key);
  const auto plain =
      metadata ? without_member(text_of(metadata->read_all()), consolidated_key) : std::nullopt;
  if (plain) home.put_unlocked(key, {bytes_of(*plain)});
  return plain.has_value();
}

}  // namespace

bool is_zarr_node(Home& home, const std::string& folder) {
  return home.has(join(folder, metadata_name)) || home.has(join(folder, ".zarray")) ||
         home.has(join(folder, ".zgroup"));
}

std::vector<ZarrGroup> groups_above(const Place& place) {
  std::vector<ZarrGroup> groups;
  for (std::string folder = place.folder; !folder.empty();) {
    folder = folder_above(folder);
    if (const int version = group_version(*place.home, folder))
      groups.push_back({{place.home, folder}, version});
  }
  try {
    for (Place outer = place.home->whereabouts(); outer.home && !outer.folder.empty();) {
      outer.folder = folder_above(outer.folder);
      const int version = group_version(*outer.home, outer.folder);
      if (version == 0) break;
      groups.push_back({outer, version});
    }
  } catch (const StoreError&) {  // NOLINT(bugprone-empty-catch)
    // A folder above may not be the user's to read.
  }
  return groups;
}

int version_among(const std::vector<ZarrGroup>& groups) {
  return groups.empty() ? 3 : groups.front().version;
}

void make_zarr_groups(Home& home, const std::string& folder, int version) {
  const std::string_view group =
      version == 2
          ? version2_group
          : "{\n  \"attributes\": {},\n  \"node_type\": \"group\",\n  \"zarr_format\": 3\n}\n";
  for (std::size_t end = 0; end != std::string::npos; end = folder.find('/', end + 1)) {
    const std::string above = folder.substr(0, end);
    if (is_zarr_node(home, above) || holds_array(home, above)) continue;
    home.put_new(join(above, version == 2 ? ".zgroup" : metadata_name), {bytes_of(group)});
  }
}

std::vector<ZarrGroup> drop_consolidated(const std::vector<ZarrGroup>& groups) {
  std::vector<ZarrGroup> changed;
  for (const ZarrGroup& group : groups) {
    if (!drop_from(group)) continue;
    group.place.home->flush();
    changed.push_back(group);
  }
  return changed;
}

void abandon_consolidated(const std::vector<ZarrGroup>& groups) {
  for (const ZarrGroup& group : drop_consolidated(groups)) {
    say(concat("removed the consolidated metadata of ",
               quote(join(group.place.home->name(), group.place.folder)),
               ", which would be stale; zarr.consolidate_metadata writes it again"));
  }
}

}  // namespace larder::detail
