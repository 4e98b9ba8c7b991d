#include "array/reader.hpp"

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/npy.hpp"
#include "core/text.hpp"

namespace larder {
namespace detail {
namespace {

FlatLayout recognise(const File& file) {
  std::string start(std::min<std::size_t>(file.size(), 8), '\0');
  file.read(0, std::as_writable_bytes(std::span(start)));
  if (start.empty()) throw FormatError("it is empty");
  if (start.starts_with(npy_magic) || npy_magic.starts_with(start)) return read_npy_header(file);
  if (start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06")) {
    throw FormatError(
        "it is a zip archive, such as a .npz, not an array file; unpack it with unzip and open "
        "one of the .npy files in it");
  }
  if (start.starts_with("\x1f\x8b")) throw FormatError("it is compressed; unpack it with gunzip");
  const char* const other = start.starts_with("\x89HDF") ? "an HDF5 or netCDF-4 file, "
                            : start.starts_with("CDF")   ? "a netCDF file, "
                                                         : "";
  throw FormatError(concat("it is ", other, "not a .npy file; write one with numpy.save"));
}

}  // namespace

std::unique_ptr<Reader> open_reader(const std::filesystem::path& path) {
  File file = File::open_to_read(path);
  try {
    FlatLayout layout = recognise(file);
    return make_flat_reader(std::move(file), std::move(layout));
  } catch (const FormatError& error) {
    throw FormatError(concat("cannot read ", quote(path.native()), ": ", error.what()));
  }
}

std::unique_ptr<Reader> open_reader(const std::filesystem::path& path, ElementType type,
                                    std::size_t rank, const FileOptions& options) {
  std::unique_ptr<Reader> reader = open_reader(path);
  const ArrayInfo info = reader->info();
  const std::string opening = concat("cannot open ", quote(path.native()), " as ");
  const bool is_column = options.as_column && rank == 2 && info.shape.size() == 1;
  if (info.shape.size() != rank && !is_column) {
    throw FormatError(concat(opening, "a View of rank ", rank, ": it holds an array of rank ",
                             info.shape.size(), ", of shape (", format_extents(info.shape), ')'));
  }
  if (info.type == type) return reader;
  const bool convertible = can_convert(info.type, type);
  if (convertible && options.convert) return make_converting_reader(std::move(reader), type);
  throw FormatError(concat(opening, "a View of ", type.name(), ": its element type is ",
                           info.type.name(), "; use a View of that type",
                           convertible ? ", or FileOptions::convert" : ""));
}

}  // namespace detail

ArrayInfo describe_file(const std::filesystem::path& path) {
  return detail::open_reader(path)->info();
}

}  // namespace larder
