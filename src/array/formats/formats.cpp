// Recognises a file's format by its content.

#include <map>
#include <mutex>
#include <set>

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>
#include <larder/core/size.hpp>

#include "array/formats/array_file.hpp"
#include "array/formats/dtype.hpp"
#include "array/formats/netcdf.hpp"
#include "array/formats/npy.hpp"
#include "array/formats/zip_module.hpp"
#include "array/io/decoding.hpp"
#include "array/zarr/zarr_array.hpp"
#include "core/immortal.hpp"
#include "core/system/fork.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "store/home/groups.hpp"
#include "store/home/keys.hpp"
#include "store/home/s3_module.hpp"

namespace larder {
namespace detail {
namespace {

namespace fs = std::filesystem;

enum class Format : std::uint8_t { npy, netcdf, hdf5, zip };

struct OwnFormats {
  Mutex mutex;
  std::map<std::string, FormatOpener> openers;
};

std::string text_at(const Object& file, std::size_t offset) {
  std::string text(std::min<std::size_t>(file.size() - offset, 8), '\0');
  file.read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

bool is_zip(const Object& file) {
  const std::string start = text_at(file, 0);
  return start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06");
}

std::shared_ptr<Home> open_zip([[maybe_unused]] std::shared_ptr<Object> file,
                               [[maybe_unused]] const fs::path& path) {
#ifdef LARDER_ZIP_MODULE
  static const auto* const module =
      static_cast<const ZipModule*>(load_module(LARDER_ZIP_MODULE, zip_module_symbol));
  return module->open(std::move(file), quote(path.native()));
#else
  throw FormatError("it is a zip archive; unzip it, or install libzip-dev and build Larder again");
#endif
}

bool holds_zarr(Home& archive) {
  const std::vector<Home::Listed> top = archive.list("");
  return is_zarr_node(archive, "") || std::ranges::any_of(top, [&](const Home::Listed& each) {
           return each.is_folder && is_zarr_node(archive, each.name);
         });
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
  if (is_zip(file)) return Format::zip;
  if (start.starts_with("\x1f\x8b")) throw FormatError("it is compressed; unpack it with gunzip");
  throw FormatError(
      "it is not a .npy file, nor HDF5, netCDF or a zip archive; if it is raw binary, give its "
      "type and shape");
}

FlatLayout raw_layout(const Object& file, const FileOptions& options, const Warn& warn) {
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
  if (bytes < rest) {
    warn(concat("has ", file.size(), " bytes, of which the type and shape cover only ",
                options.offset + bytes, "; are they right?"));
  }
  return layout;
}

std::string listing_of(const std::vector<std::string>& names) {
  constexpr std::size_t most_listed = 20;
  std::string listed;
  for (std::size_t i = 0; i < std::min(names.size(), most_listed); ++i)
    listed += concat(i == 0 ? "" : ", ", quote(names[i]));
  if (names.size() > most_listed) listed += concat(" and ", names.size() - most_listed, " more");
  return listed;
}

std::string choose_dataset(const std::vector<std::string>& names, const std::string& wanted) {
  if (wanted.empty() && names.size() == 1) return names[0];
  const std::string prefixed = std::string(wanted).insert(wanted.rfind('/') + 1, netcdf_prefix);
  for (const std::string& name : names) {
    if (name == wanted || name == prefixed) return name;
  }
  throw FormatError(
      concat(wanted.empty() ? "it holds several arrays" : "it has no dataset " + quote(wanted),
             "; name as the dataset one of ", listing_of(names)));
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

std::shared_ptr<Home> folder_at(const fs::path& path) {
  refuse_passwords(path.native());
  if (is_s3_url(path.native())) return s3_home_at(S3Address::parse(path.native()));
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return make_dir_home(path);
  const bool is_in_array = is_metadata(path) && fs::exists(path, ignored);
  return is_in_array ? make_dir_home(fs::absolute(path).parent_path()) : nullptr;
}

std::shared_ptr<Reader> open_own_format(const fs::path& path, const FileOptions& options) {
  auto& own = immortal<OwnFormats>();
  std::unique_lock lock(own.mutex);
  const std::map<std::string, FormatOpener> openers = own.openers;
  lock.unlock();
  for (const auto& [name, opener] : openers) {
    if (auto reader = opener(path, options))
      return adapt_reader(std::move(reader), quote(path.native()));
  }
  return nullptr;
}

std::shared_ptr<Reader> open_stored(const fs::path& path, const FileOptions& options,
                                    Reading reading, const Warn& warn) {
  const std::string wanted = options.dataset.substr(options.dataset.starts_with('/') ? 1 : 0);
  if (options.type.bytes != 0 || !options.shape.empty()) {
    const std::shared_ptr<Object> file = open_object(path);
    if (!wanted.empty()) throw FormatError("a raw file has no dataset " + quote(wanted));
    if (!options.field.empty()) throw_no_field(options.field, {});
    return make_flat_reader(file, raw_layout(*file, options, warn));
  }
  if (auto reader = open_own_format(path, options)) return reader;
  if (options.offset != 0) throw FormatError("an offset is for a raw file, which needs a type too");
  const std::unique_ptr<ArrayFile> file = open_array_file(path);
  const auto open = [&](const std::string& name) {
    return options.whole_records && options.field.empty()
               ? file->open_whole(name, reading)
               : file->open(name, options.field, reading);
  };
  if (auto reader = open(wanted)) return reader;
  const std::vector<std::string> names = file->names();
  if (names.empty()) {
    throw FormatError(file->home() != nullptr ? "it is a folder with no Zarr array in it"
                                              : "it holds no array");
  }
  if (auto reader = open(choose_dataset(names, wanted))) return reader;
  throw FormatError("its array has just been removed");
}

void warn_of_packing(const Reader& stored, const std::string& dataset, const Warn& warn) {
  std::string names;
  for (const std::string& name : packing_attributes(stored))
    names += (names.empty() ? "" : ", ") + name;
  if (names.empty()) return;
  warn(concat("gives the values", dataset.empty() ? "" : " of " + quote(dataset),
              " as they are stored, without applying ", names,
              "; ask to decode them for what they stand for"));
}

struct Warnings {
  Mutex mutex;
  std::set<std::string> said;
};

}  // namespace

void naming_file(const fs::path& path, const std::function<void()>& action) {
  refuse_passwords(path.native());
  const ForkDelay delay;
  const std::string opening = concat("cannot read ", quote(path.native()), ": ");
  try {
    action();
  } catch (const FormatError& error) {
    if (std::string_view(error.what()).starts_with(opening)) throw;
    throw FormatError(opening + printable(error.what()));
  }
}

std::unique_ptr<ArrayFile> open_array_file(const fs::path& path) {
  if (auto home = folder_at(path)) return make_zarr_file(std::move(home));
  std::shared_ptr<Object> file = open_object(path);
  switch (recognise(*file)) {
    case Format::npy:
      return make_npy_file(std::move(file));
    case Format::netcdf:
      return make_netcdf_file(std::move(file));
    case Format::hdf5:
      return make_hdf5_file(path);
    default:
      const std::shared_ptr<Home> archive = open_zip(std::move(file), path);
      return holds_zarr(*archive) ? make_zarr_file(archive) : make_npz_file(archive);
  }
}

std::shared_ptr<Home> home_at(const fs::path& path) {
  std::shared_ptr<Home> home = folder_at(path);
  if (home) return home;
  naming_file(path, [&] {
    if (const std::shared_ptr<Object> file = open_object(path); is_zip(*file))
      home = open_zip(file, path);
  });
  return home && holds_zarr(*home) ? home : nullptr;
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

void throw_no_field(const std::string& field, const std::vector<std::string>& fields) {
  if (fields.empty())
    throw FormatError("its elements are no records, with a field " + quote(field));
  throw FormatError(
      concat(field.empty() ? "it has a structured dtype" : "it has no field " + quote(field),
             "; name as the field one of ", listing_of(fields)));
}

void warn_once(const std::string& warning) {
  constexpr std::size_t most_files_remembered = 10'000;
  auto& warnings = immortal<Warnings>();
  std::unique_lock lock(warnings.mutex);
  if (warnings.said.size() == most_files_remembered || !warnings.said.insert(warning).second)
    return;
  lock.unlock();
  say(warning);
}

std::shared_ptr<Reader> open_reader(const fs::path& path, const FileOptions& options,
                                    Reading reading, const Warn& warn) {
  std::vector<std::string> warnings;
  const Warn note = [&](const std::string& text) { warnings.push_back(text); };
  std::shared_ptr<Reader> reader;
  naming_file(path, [&] {
    reader = open_stored(path, options, reading, note);
    if (options.decode) {
      reader = make_decoding_reader(std::move(reader));
    } else {
      warn_of_packing(*reader, options.dataset, note);
    }
  });
  for (const std::string& text : warn ? warnings : std::vector<std::string>())
    warn(concat(quote(path.native()), ' ', text));
  return reader;
}

}  // namespace detail

ArrayInfo describe_file(const std::filesystem::path& path) { return describe_file(path, {}); }

ArrayInfo describe_file(const std::filesystem::path& path, const FileOptions& options) {
  return detail::open_reader(path, options)->info();
}

std::vector<std::string> list_datasets(const std::filesystem::path& path) {
  std::vector<std::string> names;
  detail::naming_file(path, [&] { names = detail::open_array_file(path)->names(); });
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
