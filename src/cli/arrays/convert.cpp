#include <charconv>
#include <iostream>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/io/export.hpp"
#include "cli/arrays/contents.hpp"
#include "cli/arrays/progress.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "core/text.hpp"

namespace larder::cli {
namespace {

std::vector<std::size_t> extents_option(const Arguments& arguments, std::string_view option) {
  const std::optional<std::string> text = arguments.value(option);
  std::vector<std::size_t> extents;
  if (!text) return extents;
  for (const std::string_view part : detail::split(*text, ",xX")) {
    const char* const end = part.data() + part.size();
    const auto [stop, status] = std::from_chars(part.data(), end, extents.emplace_back());
    if (status == std::errc{} && stop == end) continue;
    throw UsageError(detail::concat("--", option, " takes whole numbers such as 7,37, not ",
                                    detail::quote(*text)));
  }
  return extents;
}

FileOptions source_options(const Arguments& arguments) {
  FileOptions options{.dataset = arguments.value("dataset").value_or(""),
                      .shape = extents_option(arguments, "shape"),
                      .offset = arguments.size("offset").value_or(0),
                      .big_endian = arguments.has("big-endian"),
                      .fortran_order = arguments.has("fortran")};
  if (const auto name = arguments.value("dtype")) options.type = parse_element_type(*name);
  for (const char* const option : {"shape", "offset", "big-endian", "fortran"}) {
    if (arguments.has(option) && !arguments.has("dtype"))
      throw UsageError(
          detail::concat("--", option, " describes a raw file, which needs --dtype too"));
  }
  return options;
}

int convert_array(const Arguments& arguments) {
  const std::string& source = arguments.operands()[0];
  const std::string& target = arguments.operands()[1];
  const std::shared_ptr<detail::Reader> reader =
      detail::open_reader(source, source_options(arguments), detail::Reading::once_by_units);
  std::error_code ignored;
  if (std::filesystem::equivalent(source, target, ignored))
    throw UsageError(detail::quote(target) + " is the source; name another target");
  if (!arguments.has("force") && std::filesystem::exists(target, ignored)) {
    throw Error(detail::quote(target) + " exists already; --force replaces it");
  }
  {
    Progress progress("converting");
    detail::export_array(
        *reader, target,
        {.overwrite = arguments.has("force"),
         .page_shape = extents_option(arguments, "page-shape"),
         .shard_shape = extents_option(arguments, "shard-shape"),
         .compression = arguments.has("zstd") ? Compression::zstd : Compression::none,
         .progress = std::ref(progress)});
  }
  const ArrayInfo& info = reader->info();
  const std::size_t bytes = Axes(info.shape).product() * info.type.bytes;
  if (arguments.has("json")) {
    std::cout << conversion_json(source, target, info, bytes) << '\n';
  } else {
    std::cout << "Wrote " << detail::printable(target) << ": " << info.type.name() << ", "
              << shown_shape(info.shape) << ", " << format_size(bytes) << ".\n";
  }
  return 0;
}

}  // namespace

Command convert_command() {
  return {.name = "convert",
          .summary = "Copy an array to a .npy file or a .zarr folder",
          .operands = "SOURCE TARGET",
          .least_operands = 2,
          .most_operands = 2,
          .options = {{"dataset", "NAME",
                       "which array of an HDF5 or netCDF file, a Zarr group or a store"},
                      {"dtype", "TYPE", "SOURCE is raw elements of this type, such as float32"},
                      {"shape", "A,B", "its extents (one axis that fills the file)"},
                      {"offset", "BYTES", "where its elements begin (0)"},
                      {"big-endian", "", "its byte order"},
                      {"fortran", "", "its first axis is the fastest"},
                      {"page-shape", "A,B", "the chunks of a .zarr target (about 1 MiB)"},
                      {"shard-shape", "A,B", "pack its chunks into files of these extents"},
                      {"zstd", "", "compress its chunks"},
                      {"force", "", "replace TARGET if it exists"},
                      {"json", "", "print JSON"}},
          .details =
              "SOURCE is .npy, Zarr, HDF5, netCDF or raw. The element type is kept, and "
              "TARGET\nappears whole or not at all. Either may be an s3:// address.",
          .run = convert_array};
}

}  // namespace larder::cli
