// The formats that Larder reads itself, as files of named arrays.

#include "array/formats/array_file.hpp"

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/formats/netcdf.hpp"
#include "array/formats/npy.hpp"
#include "array/zarr/zarr_array.hpp"
#include "array/zarr/zarr_groups.hpp"
#include "core/text.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

template <class Map>
std::vector<std::string> keys_of(const Map& map) {
  std::vector<std::string> keys;
  keys.reserve(map.size());
  for (const auto& each : map) keys.push_back(each.first);
  return keys;
}

class ZarrFile final : public ArrayFile {
 public:
  explicit ZarrFile(std::shared_ptr<Home> home) : home_(std::move(home)) {}

  std::vector<std::string> names() const override { return list_zarr_arrays(*home_); }
  std::map<std::string, Attributes> groups() const override { return read_groups(*home_); }
  Home* home() const override { return home_.get(); }

  std::shared_ptr<Reader> open(const std::string& name, const std::string& field,
                               Reading /*reading*/) const override {
    std::shared_ptr<ZarrArray> array = open_listed_array(home_, name);
    if (!array) return nullptr;
    if (field.empty()) return make_zarr_reader(array);
    const RecordType record = parse_record(array->metadata().annotations.numpy_dtype);
    return make_member_reader(make_zarr_reader(array), member_of(record, field));
  }

 private:
  std::shared_ptr<Home> home_;
};

class NetcdfFile final : public ArrayFile {
 public:
  explicit NetcdfFile(std::shared_ptr<Object> file)
      : file_(std::move(file)), header_(read_netcdf_header(*file_)) {}

  std::vector<std::string> names() const override { return keys_of(header_.variables); }
  std::map<std::string, Attributes> groups() const override { return {{"", header_.attributes}}; }

  std::shared_ptr<Reader> open(const std::string& name, const std::string& field,
                               Reading /*reading*/) const override {
    if (!header_.variables.contains(name)) return nullptr;
    if (!field.empty()) throw_no_field(field, {});
    return make_flat_reader(file_, header_.variables.at(name));
  }

  std::optional<TextArray> read_text(const std::string& name) const override {
    if (!header_.of_characters.contains(name)) return std::nullopt;
    const std::shared_ptr<Reader> bytes = open(name, "", Reading::once_by_units);
    const Section all = Section::whole(bytes->info().shape);
    if (all.size() > most_text_bytes) throw FormatError("its text is over the limit of 256 MiB");
    Bytes characters(all.size());
    bytes->read({StridedBox::dense(all, c_order(all.rank()), 1), characters.data()});
    return texts_along_last_axis(bytes->info().shape, text_of(characters), bytes->annotations());
  }

 private:
  std::shared_ptr<Object> file_;
  NetcdfHeader header_;
};

// With no field at all, records are read whole.
std::shared_ptr<Reader> open_npy(std::shared_ptr<Object> file, const NpyHeader& header,
                                 const std::optional<std::string>& field) {
  if (field && !(field->empty() && header.record.empty())) {
    const Member member = member_of(header.record, *field);
    return make_member_reader(make_flat_reader(std::move(file), header.layout), member);
  }
  FlatLayout layout = header.layout;
  if (!header.record.empty()) layout.annotations.numpy_dtype = record_text(header.record);
  return make_flat_reader(std::move(file), layout);
}

class NpyFile final : public ArrayFile {
 public:
  explicit NpyFile(std::shared_ptr<Object> file) : file_(std::move(file)) {}

  std::vector<std::string> names() const override { return {""}; }
  std::shared_ptr<Reader> open(const std::string& name, const std::string& field,
                               Reading /*reading*/) const override {
    return open_only(name, field);
  }
  std::shared_ptr<Reader> open_whole(const std::string& name, Reading /*reading*/) const override {
    return open_only(name, std::nullopt);
  }

 private:
  std::shared_ptr<Reader> open_only(const std::string& name,
                                    const std::optional<std::string>& field) const {
    if (name.empty()) return open_npy(file_, read_npy_header(*file_), field);
    throw FormatError("it holds one unnamed array, and no dataset " + quote(name));
  }

  std::shared_ptr<Object> file_;
};

class NpzFile final : public ArrayFile {
 public:
  explicit NpzFile(std::shared_ptr<Home> archive) : archive_(std::move(archive)) {}

  std::vector<std::string> names() const override {
    std::vector<std::string> all;
    for (std::vector<std::string> folders{""}; !folders.empty();) {
      const std::string folder = std::move(folders.back());
      folders.pop_back();
      for (const auto& [name, is_folder] : archive_->list(folder)) {
        if (is_folder) folders.push_back(join(folder, name));
        if (!is_folder && name.ends_with(ending))
          all.push_back(join(folder, name.substr(0, name.size() - ending.size())));
      }
    }
    return all;
  }

  std::shared_ptr<Reader> open(const std::string& name, const std::string& field,
                               Reading reading) const override {
    return open_member(name, field, reading);
  }
  std::shared_ptr<Reader> open_whole(const std::string& name, Reading reading) const override {
    return open_member(name, std::nullopt, reading);
  }

 private:
  std::shared_ptr<Reader> open_member(const std::string& name,
                                      const std::optional<std::string>& field,
                                      Reading reading) const {
    std::shared_ptr<Object> member = archive_->open_in_parts(concat(name, ending));
    if (!member && name.ends_with(ending)) member = archive_->open_in_parts(name);
    if (!member) return nullptr;
    const NpyHeader header = read_npy_header(*member);
    std::shared_ptr<Reader> reader = open_npy(member, header, field);
    const ArrayInfo& stored = header.layout.info;
    const std::size_t end = header.layout.offset + Axes(stored.shape).product() * stored.type.bytes;
    if (member->size() > end) {
      throw FormatError(concat("its member ", quote(name), " expands to ", member->size(),
                               " bytes, past the ", end, " that its header declares"));
    }
    if (reading == Reading::once_by_units || end <= checked_at_once) member->verify();
    return reader;
  }

  static constexpr std::string_view ending = ".npy";
  static constexpr std::size_t checked_at_once = 16 * MiB;

  std::shared_ptr<Home> archive_;
};

}  // namespace

TextArray texts_along_last_axis(std::vector<std::size_t> shape, std::string_view characters,
                                Annotations annotations) {
  const std::size_t width = shape.empty() ? 1 : shape.back();
  if (!shape.empty()) shape.pop_back();
  annotations.dimension_names.resize(shape.size());
  annotations.attributes.erase("_Encoding");
  TextArray array{std::move(shape), {}, std::move(annotations)};
  for (std::size_t at = 0; at < characters.size(); at += width) {
    const std::string_view padded = characters.substr(at, width);
    array.texts.emplace_back(padded.substr(0, padded.find('\0')));
  }
  return array;
}

std::unique_ptr<ArrayFile> make_zarr_file(std::shared_ptr<Home> home) {
  return std::make_unique<ZarrFile>(std::move(home));
}

std::unique_ptr<ArrayFile> make_netcdf_file(std::shared_ptr<Object> file) {
  return std::make_unique<NetcdfFile>(std::move(file));
}

std::unique_ptr<ArrayFile> make_npy_file(std::shared_ptr<Object> file) {
  return std::make_unique<NpyFile>(std::move(file));
}

std::unique_ptr<ArrayFile> make_npz_file(std::shared_ptr<Home> archive) {
  return std::make_unique<NpzFile>(std::move(archive));
}

}  // namespace larder::detail
