#include <iostream>

#include <larder/core/messages.hpp>
#include <larder/core/size.hpp>

#include "cli/arrays/contents.hpp"
#include "cli/commands.hpp"
#include "ledger/report/render.hpp"

namespace larder::cli {
namespace {

struct Footprint {
  std::size_t bytes = 0;
  std::size_t pages = 0;
  std::size_t files = 0;
  std::size_t stored_bytes = 0;

  detail::Row row(const std::string& name) const {
    return {name, format_size(bytes), std::to_string(pages), std::to_string(files),
            format_size(stored_bytes)};
  }
  detail::json_writer::Json added_to(detail::json_writer::Object object) const {
    return object.add("bytes", bytes)
        .add("pages", pages)
        .add("files", files)
        .add("stored_bytes", stored_bytes)
        .done();
  }
};

Footprint footprint_of(const Content& content) {
  Footprint found;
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
  std::vector<detail::json_writer::Json> objects;
  Footprint total;
  int status = 0;
  for (const Content& content : contents.all) {
    Footprint each = footprint_of(content);
    if (!contents.home && contents.all.size() == 1) {
      each.files = 1;
      each.stored_bytes = contents.file_bytes;
    }
    rows.push_back(each.row(shown_name(content)));
    objects.push_back(each.added_to(describe(content)));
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
  rows.push_back(total.row("total"));
  detail::json_writer::Object json;
  json.add("arrays", detail::json_writer::array(objects, std::identity()))
      .add("total", total.added_to({}));
  std::cout << (arguments.has("json") ? json.done().text + '\n' : detail::table(rows));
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
