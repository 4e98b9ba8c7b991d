#include <iostream>

#include <larder/core/messages.hpp>

#include "cli/arrays/contents.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "ledger/report/render.hpp"

namespace larder::cli {
namespace {

detail::Row listing_of(const Content& content) {
  if (content.blobs)
    return {shown_name(content), "blobs", std::to_string(content.blobs->list().size()), ""};
  if (!content.problem.empty()) return {shown_name(content), "?", "", ""};
  const ArrayInfo info = content.zarr ? content.zarr->metadata().info() : content.file->info();
  return {shown_name(content), info.type.name(), shown_shape(info.shape),
          content.zarr ? shown_shape(content.zarr->grid().page_shape()) : ""};
}

int list_arrays(const Arguments& arguments) {
  const Contents contents = find_contents(arguments);
  std::vector<detail::Row> rows{{"name", "type", "shape", "page"}};
  for (const Content& content : contents.all) rows.push_back(listing_of(content));
  if (arguments.has("json")) {
    std::cout << listing_json(contents.all) << '\n';
  } else {
    std::cout << (contents.all.empty() ? "There is no array.\n" : detail::table(rows));
  }
  std::size_t unreadable = 0;
  for (const Content& content : contents.all) {
    if (content.problem.empty()) continue;
    detail::say(shown_name(content) + ": " + content.problem);
    ++unreadable;
  }
  return unreadable != 0 && unreadable == contents.all.size() ? 1 : 0;
}

}  // namespace

Command ls_command() {
  return {.name = "ls",
          .summary = "List the arrays in a store or a file",
          .operands = "PATH [NAME...]",
          .least_operands = 1,
          .most_operands = SIZE_MAX,
          .options = {{"json", "", "print JSON"}},
          .details =
              "PATH is a store's folder, a Zarr array or group, or a .npy, .npz, HDF5 or netCDF "
              "file.\nIt may be an s3:// address.",
          .run = list_arrays};
}

}  // namespace larder::cli
