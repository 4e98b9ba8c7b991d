// Putting an array or a group in its place, among the groups that may be around it.

#include "array/io/export_zarr.hpp"

#include <fcntl.h>

#include <cstdio>

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>

#include "array/zarr/zarr_groups.hpp"
#include "core/text.hpp"
#include "store/home/file_system.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

namespace fs = std::filesystem;

bool has_zarr_ending(const fs::path& path) {
  return lowercase(path.extension().native()) == ".zarr";
}

// The folders between a target and the nearest `.zarr` above it are groups, or will be.
std::optional<fs::path> zarr_folder_above(const fs::path& target) {
  for (fs::path up = target.parent_path(); up.has_relative_path(); up = up.parent_path()) {
    if (has_zarr_ending(up)) return up;
  }
  return std::nullopt;
}

struct Surroundings {
  explicit Surroundings(const fs::path& given) {
    const bool is_remote = is_s3_url(given.native());
    const S3Address address = is_remote ? S3Address::parse(given.native()) : S3Address();
    std::error_code ignored;
    const fs::path target =
        is_remote ? fs::path(address.key) : fs::weakly_canonical(fs::absolute(given), ignored);
    const std::optional<fs::path> named = zarr_folder_above(target);
    const fs::path root = named.value_or(target.parent_path());
    is_within_zarr = named.has_value();
    place = {
        is_remote ? make_s3_home({address.bucket, root}, Listing::optional) : make_dir_home(root),
        root.empty() ? target : target.lexically_relative(root)};
    try {
      groups = groups_above(place);
    } catch (const StoreError&) {
      if (is_within_zarr) throw;  // Otherwise that folder may not be the user's to read.
    }
  }

  void require_no_array_above(const fs::path& given) const {
    for (fs::path up = place.folder; is_within_zarr && !up.empty();) {
      up = up.parent_path();
      if (!holds_array(*place.home, up)) continue;
      throw UsageError(concat("cannot write ", quote(given.native()),
                              ": it would lie inside an array, not a group"));
    }
  }

  Place place;
  bool is_within_zarr = false;
  std::vector<ZarrGroup> groups;
};

// The folder under a hidden name in which an array is made. Whatever has that name in the end goes.
struct DraftFolder {
  ~DraftFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  fs::path path;
};

// Where the file system cannot exchange two names, the old array steps aside for a moment.
void put_in_place(const fs::path& draft, const fs::path& target, bool replaces) {
  FileSystem files;
  if (!replaces) {
    files.rename(draft, target);
  } else if (::renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, target.c_str(), RENAME_EXCHANGE) != 0) {
    // Not a draft's name, since a kill here leaves it the only copy.
    const fs::path aside = draft_beside(target).replace_extension(".old");
    files.rename(target, aside);
    files.rename(draft, target);
    files.rename(aside, draft);
  }
  files.sync(target.parent_path());
}

void export_to_folder(const ZarrContent& content, const fs::path& path, int version,
                      bool overwrite) {
  std::error_code error;
  const bool replaces = fs::exists(path);
  if (!overwrite && fs::exists(fs::symlink_status(path, error)))
    throw UsageError(concat("cannot write ", quote(path.native()), ": it exists already"));
  if (replaces) require_replaceable(*make_dir_home(path), path, content.is_group);
  const fs::path target = replaces ? fs::canonical(path) : fs::absolute(path);
  if (!fs::is_directory(target.parent_path(), error)) {
    throw StoreError(concat("cannot write ", quote(path.native()), ": ",
                            error ? error.message() : "Not a directory"));
  }
  // First, as dead drafts may be what fills the disk.
  remove_dead_drafts(target.parent_path());
  const DraftFolder draft{draft_beside(target)};
  content.write({make_dir_home(draft.path), ""}, version, target.parent_path())();
  put_in_place(draft.path, target, replaces);
}

bool holds_only_zarr(Home& home, const std::string& folder) {
  if (holds_array(home, folder)) return true;
  return is_zarr_node(home, folder) &&
         std::ranges::all_of(home.list(folder), [&](const Home::Listed& each) {
           if (each.name.starts_with('.') || each.name == metadata_name) return true;
           const std::string below = join(folder, each.name);
           return each.is_folder && (is_empty(home, below) || holds_only_zarr(home, below));
         });
}

}  // namespace

bool is_zarr_target(const fs::path& path) {
  if (has_zarr_ending(path)) return true;
  if (path.has_extension() && !zarr_folder_above(path)) return false;
  const Surroundings around(path);
  return around.is_within_zarr ||
         (!around.groups.empty() && around.groups[0].place.home == around.place.home);
}

void require_replaceable(Home& home, const std::string& name, bool by_group) {
  try {
    if (by_group ? holds_only_zarr(home, "")
                 : list_zarr_arrays(home) == std::vector<std::string>{""})
      return;
  } catch (const FormatError&) {  // NOLINT(bugprone-empty-catch): it is refused.
  }
  throw UsageError(concat("cannot replace ", quote(name), ": it is not ",
                          by_group ? "Zarr alone" : "a single Zarr array"));
}

void export_zarr(const ZarrContent& content, const fs::path& path, bool overwrite) {
  const Surroundings around(path);
  around.require_no_array_above(path);
  const int version = version_among(around.groups);
  if (around.is_within_zarr) make_zarr_groups(*around.place.home, around.place.folder, version);
  around.place.home->flush();
  const std::vector<ZarrGroup> consolidated = drop_consolidated(around.groups);
  FirstError failure;
  failure.attempt([&] {
    is_s3_url(path.native())
        ? export_to_s3(content, S3Address::parse(path.native()), version, overwrite)
        : export_to_folder(content, path, version, overwrite);
  });
  for (const ZarrGroup& group : consolidated) failure.attempt([&] { consolidate(group); });
  failure.rethrow();
}

}  // namespace larder::detail
