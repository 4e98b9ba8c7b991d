// S3 has no renaming. What is replaced stays until the new one is whole under a hidden name, since
// it may be what the source reads from, and that one is then copied into its place.

#include "array/array.hpp"
#include "array/io/export_zarr.hpp"
#include "array/zarr/editions.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "store/home/groups.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

bool is_node_file(std::string_view key) {
  return key == metadata_name || key == ".zarray" || key == ".zgroup";
}

void list_keys(Home& home, const std::string& folder, const std::string& path,
               std::vector<std::string>& keys) {
  for (const auto& [name, is_folder] : home.list(join(folder, path))) {
    is_folder ? list_keys(home, folder, join(path, name), keys) : keys.push_back(join(path, name));
  }
}

/// Those below a folder, from there on, but for the mark of its writer.
std::vector<std::string> keys_below(Home& home, const std::string& folder) {
  std::vector<std::string> keys;
  list_keys(home, folder, "", keys);
  std::erase(keys, unfinished_name);
  return keys;
}

void remove_node(Home& home, const std::string& folder, bool is_group) {
  if (is_group) {
    for (const std::string_view file : {metadata_name, {".zgroup"}})
      home.remove(join(folder, file));
    std::vector<std::string> keys = keys_below(home, folder);
    for (std::string& key : keys) key = join(folder, key);
    home.remove_all(keys);
  }
  remove_array_folder(home, folder);
}

// What a dead process of this machine has left is cleared.
void require_no_writer(Home& home, bool is_group) {
  const auto writer = read_metadata(home, std::string(unfinished_name));
  if (!writer || is_zarr_node(home, "")) return;
  if (has_ended(*writer)) return remove_node(home, "", is_group);
  throw UsageError(concat("cannot write ", home.name(), ": the process ", quote(*writer),
                          " has begun to; if that has ended, remove everything under that prefix"));
}

// It is finished, or else removed.
void make_whole(const Place& place, bool is_group,
                const std::function<ZarrContent::Finish()>& fill) {
  Home& home = *place.home;
  const std::string name = home.url_of(place.folder);
  if (!claim_folder(home, place.folder)) throw_name_taken(name);
  ZarrContent::Finish finish;
  try {
    finish = fill();
  } catch (const std::exception&) {
    try {
      remove_node(home, place.folder, is_group);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure is the cause.
    }
    throw;
  }
  if (read_metadata(home, join(place.folder, unfinished_name)) != this_process())
    throw StoreError(concat("cannot write ", quote(name), ": it was removed meanwhile"));
  finish();
  home.remove(join(place.folder, unfinished_name));
}

// A whole one stays, since what it was to replace may be gone.
void remove_unfinished_drafts(Home& home) {
  for (const auto& [name, is_folder] : home.list("")) {
    if (is_folder && is_dead_draft(name) && !is_zarr_node(home, name))
      remove_node(home, name, true);
  }
}

ZarrContent::Finish copy_node(Home& home, const std::string& from, const std::string& to) {
  std::vector<std::string> keys = keys_below(home, from);
  const auto last = std::ranges::partition(keys, std::not_fn(is_node_file));
  const std::vector<std::string> own(last.begin(), last.end());
  const auto copy_key = [&home, from, to](const std::string& key) {
    home.copy(join(from, key), join(to, key));
  };
  in_parallel(
      keys.size() - own.size(), [&](std::size_t i) { copy_key(keys[i]); }, home.requests_at_once());
  return [own, copy_key] { std::ranges::for_each(own, copy_key); };
}

void replace_node(const ZarrContent& content, const S3Address& address, int version,
                  const std::vector<std::string>& old_arrays) {
  const std::filesystem::path key = address.key;
  const std::shared_ptr<Home> above =
      make_s3_home({address.bucket, key.parent_path()}, Listing::required);
  remove_unfinished_drafts(*above);
  const Place draft{above, draft_beside(key).filename()};
  const Place target{above, key.filename()};
  make_whole(draft, content.is_group, [&] {
    // A service that cannot copy says so while the old one is still there.
    const std::string trial = join(draft.folder, concat(private_name, "-trial"));
    above->copy(join(draft.folder, unfinished_name), trial);
    above->remove(trial);
    return content.write(draft, version, temporary_folder());
  });
  try {
    for (const std::string& name : old_arrays) note_replacement(*above, join(target.folder, name));
    remove_node(*above, target.folder, content.is_group);
    make_whole(target, content.is_group,
               [&] { return copy_node(*above, draft.folder, target.folder); });
  } catch (const Error& error) {
    throw StoreError(concat(error.what(), "; the new ", content.is_group ? "group" : "array",
                            " is whole at ", quote(above->url_of(draft.folder))));
  }
  remove_node(*above, draft.folder, content.is_group);
}

}  // namespace

void export_to_s3(const ZarrContent& content, const S3Address& address, int version,
                  bool overwrite) {
  const Place place{make_s3_home(address, Listing::required), ""};
  Home& home = *place.home;
  require_no_writer(home, content.is_group);
  if (content.is_group ? is_empty(home, "") : !is_occupied(home, "")) {
    return make_whole(place, content.is_group,
                      [&] { return content.write(place, version, temporary_folder()); });
  }
  require_replaceable(home, address.url(), content.is_group);
  if (!overwrite)
    throw UsageError(concat("cannot write ", quote(address.url()), ": it exists already"));
  replace_node(content, address, version, list_zarr_arrays(home));
}

}  // namespace larder::detail
