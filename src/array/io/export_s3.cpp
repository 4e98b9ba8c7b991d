// S3 has no renaming. An array that is replaced stays until the new one is whole under a hidden
// name, since it may be what the source reads from, and that one is then copied into its place.

#include "array/array.hpp"
#include "array/io/export_zarr.hpp"
#include "array/zarr/editions.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

// What a dead process of this machine has left is cleared.
void require_no_writer(Home& home) {
  const auto writer = read_metadata(home, std::string(unfinished_name));
  if (!writer || home.has(std::string(metadata_name))) return;
  if (has_ended(*writer)) return remove_array_folder(home, "");
  throw UsageError(concat("cannot write ", home.name(), ": the process ", quote(*writer),
                          " has begun to; if that has ended, remove everything under that prefix"));
}

// The array is finished, or else removed.
void make_whole(const ZarrArray& array, const std::function<void()>& fill) {
  const std::string name = array.home()->url_of(array.folder());
  if (!array.claim()) throw_name_taken(name);
  try {
    fill();
  } catch (const std::exception&) {
    try {
      remove_array_folder(*array.home(), array.folder());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure is the cause.
    }
    throw;
  }
  if (read_metadata(*array.home(), join(array.folder(), unfinished_name)) != this_process())
    throw StoreError(concat("cannot write ", quote(name), ": it was removed meanwhile"));
  if (!array.finish(ZarrArray::Groups::leave)) throw_name_taken(name);
}

// A whole one stays, since the array that it was to replace may be gone.
void remove_unfinished_drafts(Home& home) {
  for (const auto& [name, is_folder] : home.list("")) {
    if (is_folder && is_dead_draft(name) && !home.has(join(name, metadata_name)))
      remove_array_folder(home, name);
  }
}

void replace_array(const Reader& from, const S3Address& address, const ZarrMetadata& metadata,
                   const ExportOptions& options) {
  const std::filesystem::path key = address.key;
  const std::shared_ptr<Home> above =
      make_s3_home({address.bucket, key.parent_path()}, Listing::required);
  remove_unfinished_drafts(*above);
  const ZarrArray draft(above, draft_beside(key).filename(), metadata);
  const ZarrArray target(above, key.filename(), metadata);
  make_whole(draft, [&] {
    write_chunks(from, draft, options);
    // A service that cannot copy says so while the old array is still there.
    above->copy(join(draft.folder(), unfinished_name),
                join(draft.folder(), concat(private_name, "-trial")));
  });
  try {
    note_replacement(*above, target.folder());
    remove_array_folder(*above, target.folder());
    make_whole(target, [&] { draft.share_with(target, draft.grid().whole()); });
  } catch (const Error& error) {
    throw StoreError(
        concat(error.what(), "; the new array is whole at ", quote(above->url_of(draft.folder()))));
  }
  remove_array_folder(*above, draft.folder());
}

}  // namespace

void export_to_s3(const Reader& from, const S3Address& address, const ExportOptions& options) {
  const std::shared_ptr<Home> home = make_s3_home(address, Listing::required);
  const ZarrArray array(home, "", metadata_for(from, address.url(), options));
  require_no_writer(*home);
  if (!is_zarr_array(*home)) {
    if (is_occupied(*home, "")) refuse_to_replace(address.url());
    return make_whole(array, [&] { write_chunks(from, array, options); });
  }
  if (!options.overwrite)
    throw UsageError(concat("cannot write ", quote(address.url()), ": it exists already"));
  replace_array(from, address, array.metadata(), options);
}

}  // namespace larder::detail
