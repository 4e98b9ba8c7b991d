#include <charconv>
#include <iostream>

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>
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
                      .fortran_order = arguments.has("fortran"),
                      .decode = arguments.has("decode"),
                      .field = arguments.value("field").value_or("")};
  if (const auto name = arguments.value("dtype")) options.type = parse_element_type(*name);
  for (const char* const option : {"shape", "offset", "big-endian", "fortran"}) {
    if (arguments.has(option) && !arguments.has("dtype"))
      throw UsageError(
          detail::concat("--", option, " describes a raw file, which needs --dtype too"));
  }
  return options;
}

detail::ExportOptions target_options(const Arguments& arguments, Progress& progress) {
  const std::string& target = arguments.operands()[1];
  std::error_code ignored;
  if (std::filesystem::equivalent(arguments.operands()[0], target, ignored))
    throw UsageError(detail::quote(target) + " is the source; name another target");
  if (!arguments.has("force") && std::filesystem::exists(target, ignored))
    throw Error(detail::quote(target) + " exists already; --force replaces it");
  return {.overwrite = arguments.has("force"),
          .page_shape = extents_option(arguments, "page-shape"),
          .shard_shape = extents_option(arguments, "shard-shape"),
          .compression = arguments.has("zstd") ? Compression::zstd : Compression::none,
          .nested_keys = arguments.has("nested-keys"),
          .copying = {.progress = std::ref(progress)}};
}

int convert_group(const Arguments& arguments) {
  const std::string& source = arguments.operands()[0];
  const std::string& target = arguments.operands()[1];
  const FileOptions options = source_options(arguments);
  if (arguments.has("dtype") || arguments.has("field"))
    throw UsageError("--dtype and --field are for one array, not for --all");
  const auto within = [](const std::string& path) {
    std::error_code ignored;
    return (std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored) / "")
        .native();
  };
  if (within(source).starts_with(within(target)) || within(target).starts_with(within(source)))
    throw UsageError("the source and the target lie in each other; name another target");
  const detail::GroupExport done = [&] {
    Progress progress("converting");
    return detail::export_group(source, options.dataset, options.decode, target,
                                target_options(arguments, progress));
  }();
  if (arguments.has("json")) {
    std::cout << group_conversion_json(source, target, done) << '\n';
  } else {
    std::cout << "Wrote " << detail::printable(target) << ": " << done.written.size()
              << (done.written.size() == 1 ? " array.\n" : " arrays.\n");
  }
  for (const auto& [name, cause] : done.left_out)
    detail::say(detail::concat("left out ", detail::quote(name), ": ", detail::printable(cause)));
  return done.left_out.empty() ? 0 : 1;
}

int convert_array(const Arguments& arguments) {
  if (arguments.has("all")) return convert_group(arguments);
  const std::string& source = arguments.operands()[0];
  const std::string& target = arguments.operands()[1];
  const std::shared_ptr<detail::Reader> reader = detail::open_reader(
      source, source_options(arguments), detail::Reading::once_by_units, detail::warn_once);
  {
    Progress progress("converting");
    detail::export_array(*reader, target, target_options(arguments, progress));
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
  return {
      .name = "convert",
      .summary = "Copy an array, or all in a file, to .npy or Zarr",
      .operands = "SOURCE TARGET",
      .least_operands = 2,
      .most_operands = 2,
      .options = {{"dataset", "NAME",
                   "which array of a file, a Zarr group or a store; with --all, which group"},
                  {"all", "", "copy every array, with its groups and attributes"},
                  {"field", "NAME", "which field of its records"},
                  {"decode", "", "apply scale_factor, add_offset, _FillValue and the like"},
                  {"dtype", "TYPE", "SOURCE is raw elements of this type, such as float32"},
                  {"shape", "A,B", "its extents (one axis that fills the file)"},
                  {"offset", "BYTES", "where its elements begin (0)"},
                  {"big-endian", "", "its byte order"},
                  {"fortran", "", "its first axis is the fastest"},
                  {"page-shape", "A,B", "the chunks of a .zarr target (about 1 MiB)"},
                  {"shard-shape", "A,B", "pack its chunks into files of these extents"},
                  {"zstd", "", "compress its chunks"},
                  {"nested-keys", "", "keep its chunks in a folder for each index"},
                  {"force", "", "replace TARGET if it exists"},
                  {"json", "", "print JSON"}},
      .details =
          "SOURCE is .npy, .npz, Zarr, zipped Zarr, HDF5, netCDF or raw. TARGET is NAME.npy, "
          "NAME.zarr\nor, for xarray, GROUP.zarr/NAME. It appears whole or not at all. Either "
          "may be an s3://\naddress. With --all, the status is 1 if an array had to be left out.",
      .run = convert_array};
}

}  // namespace larder::cli
