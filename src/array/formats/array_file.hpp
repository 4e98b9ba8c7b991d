#pragma once

#include <map>

#include "array/io/reader.hpp"

// Users' files, of any format that Larder knows. What fails is a `FormatError` or a `StoreError`.
namespace larder::detail {

/// Names of stations and the like, which are few.
struct TextArray {
  std::vector<std::size_t> shape;
  std::vector<std::string> texts;
  Annotations annotations{};
};

enum class Reading : std::uint8_t { in_any_order, once_by_units };

/// A file or a folder of named arrays. One that is alone and has no name is called "".
class ArrayFile {
 public:
  virtual ~ArrayFile() = default;
  virtual std::vector<std::string> names() const = 0;
  /// Null unless an array has exactly that name.
  virtual std::shared_ptr<Reader> open(const std::string& name, const std::string& field,
                                       Reading reading) const = 0;
  /// The same with no field, but records are read whole where the format allows it.
  virtual std::shared_ptr<Reader> open_whole(const std::string& name, Reading reading) const {
    return open(name, "", reading);
  }
  /// The attributes of each group, by its name. The root is "".
  virtual std::map<std::string, Attributes> groups() const { return {}; }
  /// Empty unless the array is text.
  virtual std::optional<TextArray> read_text(const std::string& /*name*/) const {
    return std::nullopt;
  }
  /// Null unless it is Zarr.
  virtual Home* home() const { return nullptr; }
};

/// Recognises the format by the content. Errors have the cause alone; see `naming_file`.
std::unique_ptr<ArrayFile> open_array_file(const std::filesystem::path& path);
/// Runs `action`, and puts the file's name before a `FormatError`.
void naming_file(const std::filesystem::path& path, const std::function<void()>& action);

/// Hears what the user may not have meant.
using Warn = std::function<void(const std::string&)>;
/// Says each text once in a process.
void warn_once(const std::string& warning);

/// One array of a file, or a raw file if the options say so.
std::shared_ptr<Reader> open_reader(const std::filesystem::path& path, const FileOptions& options,
                                    Reading reading = Reading::in_any_order,
                                    const Warn& warn = nullptr);

/// The home whose root is a Zarr array or group, or a store. Null if the path is another file.
std::shared_ptr<Home> home_at(const std::filesystem::path& path);
/// The file at a path or an `s3://` address.
std::unique_ptr<Object> open_object(const std::filesystem::path& path);

/// An array of characters as one of texts along its last axis.
TextArray texts_along_last_axis(std::vector<std::size_t> shape, std::string_view characters,
                                Annotations annotations);
inline constexpr std::size_t most_text_bytes = std::size_t{256} << 20;

/// For a `field` that is not among `fields`, which may be none.
[[noreturn]] void throw_no_field(const std::string& field, const std::vector<std::string>& fields);

/// netCDF-4 puts it before the name of a variable that shares that with a dimension.
inline constexpr std::string_view netcdf_prefix = "_nc4_non_coord_";

// The formats.
std::unique_ptr<ArrayFile> make_zarr_file(std::shared_ptr<Home> home);
std::unique_ptr<ArrayFile> make_netcdf_file(std::shared_ptr<Object> file);
std::unique_ptr<ArrayFile> make_npy_file(std::shared_ptr<Object> file);
std::unique_ptr<ArrayFile> make_npz_file(std::shared_ptr<Home> archive);
std::unique_ptr<ArrayFile> make_hdf5_file(const std::filesystem::path& path);

}  // namespace larder::detail
