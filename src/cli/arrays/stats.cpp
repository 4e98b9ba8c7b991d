#include <iostream>

#include <larder/core/messages.hpp>
#include <larder/core/size.hpp>

#include "cli/arrays/contents.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "ledger/report/render.hpp"

namespace larder::cli {
namespace {

detail::Row use_row(const std::string& name, const DiskUse& use) {
  return {name, format_size(use.bytes), std::to_string(use.pages), std::to_string(use.files),
          format_size(use.stored_bytes)};
}

DiskUse disk_use_of(const Content& content) {
  DiskUse found;
  if (content.file)
    found.bytes = Axes(content.file->info().shape).product() * content.file->info().type.bytes;
  if (content.blobs) {
    for (const detail::BlobName& name : content.blobs->list()) {
      found.bytes += content.blobs->size_of(name).value_or(0);
      found.pages = ++found.files;
    }
    found.stored_bytes = found.bytes + 4 * found.files;
  }
  if (const auto& zarr = content.zarr) {
    found = {zarr->grid().whole().size() * zarr->grid().element(), zarr->grid().page_count()};
    const std::vector<std::size_t> pages = zarr->stored();
    std::mutex mutex;
    detail::in_parallel(
        pages.size(),
        [&](std::size_t i) {
          const auto object = zarr->home()->open_in_parts(zarr->key_of(pages[i]));
          const std::scoped_lock lock(mutex);
          found.files += object ? 1 : 0;
          found.stored_bytes += object ? object->size() : 0;
        },
        zarr->threads(0));
  }
  return found;
}

int measure_arrays(const Arguments& arguments) {
  const Contents contents = find_contents(arguments);
  std::vector<detail::Row> rows{{"name", "size", "pages", "files", "stored"}};
  std::vector<DiskUse> uses;
  DiskUse total;
  int status = 0;
  for (const Content& content : contents.all) {
    DiskUse each = disk_use_of(content);
    if (!contents.home && contents.all.size() == 1) {
      each.files = 1;
      each.stored_bytes = contents.file_bytes;
    }
    rows.push_back(use_row(shown_name(content), each));
    uses.push_back(each);
    total = {total.bytes + each.bytes, total.pages + each.pages, total.files + each.files,
             total.stored_bytes + each.stored_bytes};
    if (content.problem.empty()) continue;
    detail::say(shown_name(content) + ": " + content.problem);
    status = 1;
  }
  if (!contents.home) {
    total.files = 1;
    total.stored_bytes = contents.file_bytes;
  }
  rows.push_back(use_row("total", total));
  std::cout << (arguments.has("json") ? disk_use_json(contents.all, uses, total) + '\n'
                                      : detail::table(rows));
  return status;
}

}  // namespace

Command stats_command() {
  return {.name = "stats",
          .summary = "Show the sizes of the arrays in a store or a file",
          .operands = "PATH [NAME...]",
          .least_operands = 1,
          .most_operands = SIZE_MAX,
          .options = {{"json", "", "print JSON"}},
          .details = "A file that snapshots or checkpoints share is counted for each of them.",
          .run = measure_arrays};
}

}  // namespace larder::cli
