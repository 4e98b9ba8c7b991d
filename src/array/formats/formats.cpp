// Recognises a file's format by its content.

#include <map>
#include <mutex>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/formats/dtype.hpp"
#include "array/formats/hdf5.hpp"
#include "array/formats/netcdf.hpp"
#include "array/formats/npy.hpp"
#include "array/zarr/zarr_array.hpp"
#include "core/immortal.hpp"
#include "core/system/fork.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "store/home/keys.hpp"
#include "store/home/s3_module.hpp"

namespace larder {
namespace detail {
namespace {

namespace fs = std::filesystem;

enum class Format : std::uint8_t { npy, netcdf, hdf5 };

struct OwnFormats {
  Mutex mutex;
  std::map<std::string, FormatOpener> openers;
};

std::string text_at(const Object& file, std::size_t offset) {
  std::string text(std::min<std::size_t>(file.size() - offset, 8), '\0');
  file.read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

Format recognise(const Object& file) {
  const std::string start = text_at(file, 0);
  if (start.empty()) throw FormatError("it is empty");
  if (start.starts_with(npy_magic) || npy_magic.starts_with(start)) return Format::npy;
  if (start.starts_with(netcdf_magic)) return Format::netcdf;
  // HDF5 may follow a block of the user's own, as it does in MATLAB's files.
  for (std::size_t at = 0; at < file.size(); at = std::max<std::size_t>(2 * at, 512)) {
    if (text_at(file, at) == "\x89HDF\r\n\x1a\n") return Format::hdf5;
  }
  if (start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06")) {
    throw FormatError(
        "it is a zip archive, such as a .npz, not an array file; unpack it with unzip and open "
        "one of the arrays in it");
  }
  if (start.starts_with("\x1f\x8b")) throw FormatError("it is compressed; unpack it with gunzip");
  throw FormatError(
      "it is not a .npy file, nor HDF5 or netCDF; if it is raw binary, give its type and shape");
}

FlatLayout raw_layout(const Object& file, const FileOptions& options) {
  if (options.type.bytes == 0)
    throw FormatError("a raw file needs its element type as well as its shape");
  FlatLayout layout{{options.type, options.shape},
                    options.offset,
                    options.big_endian == is_little_endian,
                    options.fortran_order};
  const std::size_t rest = file.size() - std::min(file.size(), options.offset);
  if (options.shape.empty()) {
    if (rest % options.type.bytes != 0 || options.offset > file.size()) {
      throw FormatError(concat("its ", file.size(), " bytes, less an offset of ", options.offset,
                               ", are not a whole number of ", options.type.name(), " elements"));
    }
    layout.info.shape = {rest / options.type.bytes};
  }
  check_readable(layout.info);
  const std::size_t bytes = Axes(layout.info.shape).product() * options.type.bytes;
  if (bytes > rest) {
    throw FormatError(concat("it is shorter than its type and shape say: expected ", bytes,
                             " bytes from offset ", options.offset, ", found ", rest));
  }
  return layout;
}

template <class Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& each : map) keys.push_back(each.first);
  return keys;
}

std::shared_ptr<Reader> open_zarr(const std::shared_ptr<Home>& home, const std::string& dataset) {
  const std::string_view wanted =
      std::string_view(dataset).substr(dataset.starts_with('/') ? 1 : 0);
  std::shared_ptr<ZarrArray> array = open_listed_array(home, std::string(wanted));
  if (!array) {
    const std::vector<std::string> names = list_zarr_arrays(*home);
    if (names.empty()) throw FormatError("it is a folder with no Zarr array in it");
    array = open_listed_array(home, choose_dataset(names, wanted));
  }
  if (!array) throw FormatError("its array has just been removed");
  return make_zarr_reader(std::move(array));
}

// A user may name the metadata file instead of its folder.
bool is_metadata(const fs::path& path) {
  return path.filename() == metadata_name || path.filename() == ".zarray";
}

// Without the right to list, an absent key is refused, so a folder is known by its metadata.
std::shared_ptr<Home> s3_home_at(S3Address address) {
  if (is_metadata(address.key)) address.key = fs::path(address.key).parent_path();
  std::shared_ptr<Home> home = make_s3_home(address, Listing::optional);
  try {
    if (home->has(std::string(metadata_name)) || !home->list("").empty()) return home;
  } catch (const StoreError&) {
    if (!address.key.empty() && home->has("")) return nullptr;
    throw;
  }
  return address.key.empty() ? home : nullptr;
}

std::shared_ptr<Reader> open_any(const fs::path& path, const FileOptions& options,
                                 Reading reading) {
  const bool is_raw = options.type.bytes != 0 || !options.shape.empty();
  auto& own = immortal<OwnFormats>();
  std::unique_lock lock(own.mutex);
  const std::map<std::string, FormatOpener> openers = own.openers;
  lock.unlock();
  for (const auto& [name, opener] : openers) {
    if (auto reader = is_raw ? nullptr : opener(path, options)) {
      return adapt_reader(std::move(reader), quote(path.native()));
    }
  }
  if (!is_raw && options.offset != 0)
    throw FormatError("an offset is for a raw file, which needs a type too");
  if (const auto home = is_raw ? nullptr : home_at(path)) return open_zarr(home, options.dataset);
  std::unique_ptr<Object> file = open_object(path);
  const Format format = is_raw ? Format::npy : recognise(*file);
  if (format == Format::hdf5) {
    const bool by_chunks = reading == Reading::once_by_units;
    auto reader = options.dataset.empty() ? nullptr : open_hdf5(path, options.dataset, by_chunks);
    if (!reader)
      reader = open_hdf5(path, choose_dataset(list_hdf5(path), options.dataset), by_chunks);
    if (!reader) throw FormatError("its dataset has just been removed");
    return adapt_reader(std::move(reader), quote(path.native()));
  }
  if (format == Format::netcdf) {
    const auto variables = read_netcdf_header(*file);
    return make_flat_reader(std::move(file),
                            variables.at(choose_dataset(keys_of(variables), options.dataset)));
  }
  if (!options.dataset.empty() && options.dataset != "/") {
    throw FormatError("it holds one unnamed array, and no dataset " + quote(options.dataset));
  }
  const FlatLayout layout = is_raw ? raw_layout(*file, options) : read_npy_header(*file);
  return make_flat_reader(std::move(file), layout);
}

template <class Action>
auto naming(const fs::path& path, const Action& action) {
  refuse_passwords(path.native());
  const ForkDelay delay;
  try {
    return action();
  } catch (const FormatError& error) {
    throw FormatError(concat("cannot read ", quote(path.native()), ": ", printable(error.what())));
  }
}

}  // namespace

std::shared_ptr<Home> home_at(const fs::path& path) {
  refuse_passwords(path.native());
  if (is_s3_url(path.native())) return s3_home_at(S3Address::parse(path.native()));
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return make_dir_home(path);
  const bool is_in_array = is_metadata(path) && fs::exists(path, ignored);
  return is_in_array ? make_dir_home(fs::absolute(path).parent_path()) : nullptr;
}

std::unique_ptr<Object> open_object(const fs::path& path) {
  if (!is_s3_url(path.native())) return std::make_unique<FileObject>(File::open_to_read(path));
  const S3Address address = S3Address::parse(path.native());
  auto object =
      address.key.empty() ? nullptr : make_s3_home(address, Listing::optional)->open_in_parts("");
  if (object) return object;
  throw StoreError(
      concat("cannot open ", quote(address.url()), ": no object or folder has that name"));
}

std::string choose_dataset(const std::vector<std::string>& names, std::string_view wanted) {
  constexpr std::size_t most_listed = 20;
  if (wanted.starts_with('/')) wanted.remove_prefix(1);
  if (wanted.empty() && names.size() == 1) return names[0];
  for (const std::string& name : names) {
    // netCDF-4 prefixes a variable that shares its name with a dimension.
    if (name == wanted || name == concat("_nc4_non_coord_", wanted)) return name;
  }
  if (names.empty()) throw FormatError("it holds no array");
  std::string listed;
  for (std::size_t i = 0; i < std::min(names.size(), most_listed); ++i) {
    listed += concat(i == 0 ? "" : ", ", quote(names[i]));
  }
  throw FormatError(concat(
      wanted.empty() ? "it holds several arrays" : "it has no dataset " + quote(wanted),
      "; name as the dataset one of ", listed,
      names.size() > most_listed ? concat(" and ", names.size() - most_listed, " more") : ""));
}

std::shared_ptr<Reader> open_reader(const fs::path& path, const FileOptions& options,
                                    Reading reading) {
  return naming(path, [&] { return open_any(path, options, reading); });
}

}  // namespace detail

ArrayInfo describe_file(const std::filesystem::path& path) { return describe_file(path, {}); }

ArrayInfo describe_file(const std::filesystem::path& path, const FileOptions& options) {
  return detail::open_reader(path, options)->info();
}

std::vector<std::string> list_datasets(const std::filesystem::path& path) {
  using namespace detail;
  std::vector<std::string> names = naming(path, [&]() -> std::vector<std::string> {
    if (const auto home = home_at(path)) return list_zarr_arrays(*home);
    const std::unique_ptr<Object> file = open_object(path);
    const Format format = recognise(*file);
    if (format == Format::npy) return {""};
    return format == Format::hdf5 ? list_hdf5(path) : keys_of(read_netcdf_header(*file));
  });
  std::ranges::sort(names);
  return names;
}

void register_format(const std::string& name, FormatOpener opener) {
  auto& own = detail::immortal<detail::OwnFormats>();
  const std::scoped_lock lock(own.mutex);
  own.openers.erase(name);
  if (opener) own.openers.emplace(name, std::move(opener));
}

}  // namespace larder
