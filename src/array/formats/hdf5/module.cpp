#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/formats/hdf5/library.hpp"
#include "array/formats/hdf5_module.hpp"
#include "array/formats/numbers.hpp"
#include "array/geometry/grid.hpp"
#include "ledger/buffers.hpp"

namespace larder::detail::hdf5 {
namespace {

std::vector<std::size_t> chunk_of(hid_t creation) {
  if (H5Pget_layout(creation) != H5D_CHUNKED) return {};
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  return {extents.begin(),
          extents.begin() + checked(H5Pget_chunk(creation, H5S_MAX_RANK, extents.data()))};
}

// Pages of whole rows cross a band of chunks, each of which would be inflated once for every page
// if the band did not fit the cache.
Id access_for(hid_t dataset, Reading reading) {
  const std::vector<std::size_t> chunk = chunk_of(Id(H5Dget_create_plist(dataset)));
  const std::vector<std::size_t> shape = extents_of(Id(H5Dget_space(dataset)));
  auto one = static_cast<double>(H5Tget_size(Id(H5Dget_type(dataset))));
  double band = one;
  for (std::size_t axis = 0; axis < std::min(chunk.size(), shape.size()); ++axis) {
    const bool is_crossed = axis != 0 && reading == Reading::in_any_order;
    one *= static_cast<double>(chunk[axis]);
    band *= static_cast<double>(chunk[axis] + (is_crossed ? shape[axis] : 0));
  }
  if (one > GiB) throw FormatError("its chunks are over the limit of 1 GiB");
  const double room = std::max(one, static_cast<double>(room_for_buffers(0)));
  Id access(H5Pcreate(H5P_DATASET_ACCESS));
  H5Pset_chunk_cache(
      access, 65521,
      static_cast<std::size_t>(std::min(std::clamp<double>(2 * band, MiB, GiB), room)), 1);
  return access;
}

// What netCDF gives where nothing was written, unless the variable says otherwise.
std::vector<std::byte> default_netcdf_fill(ElementType type) {
  std::vector<std::byte> fill(type.bytes);
  constexpr double real = 9.9692099683868690e36;
  if (type.kind == ElementType::Kind::real && is_plain_number(type)) {
    cast_numbers(element_type_of<double>(), std::as_bytes(std::span(&real, 1)), type, fill);
  } else if (is_integer(type)) {
    const std::uint64_t spare = type.bytes == 8 ? 1 : 0;
    const std::uint64_t lowest = std::uint64_t{1} << (8 * type.bytes - 1);
    const bool is_signed = type.kind == ElementType::Kind::signed_integer;
    write_little_endian(fill, is_signed ? lowest + 1 + spare : UINT64_MAX - spare);
  }
  return fill;
}

/// An element that is an array is opaque here.
class DatasetReader final : public Reader {
 public:
  DatasetReader(Id dataset, MemoryType type, const std::vector<std::size_t>& shape,
                Annotations annotations)
      : Reader({type.shape.empty() ? type.number
                                   : ElementType{ElementType::Kind::opaque, H5Tget_size(type.id)},
                shape}),
        dataset_(std::move(dataset)),
        type_(std::move(type.id)),
        annotations_(std::move(annotations)) {
    H5D_fill_value_t defined = H5D_FILL_VALUE_UNDEFINED;
    H5Pfill_value_defined(creation_, &defined);
    if (defined == H5D_FILL_VALUE_USER_DEFINED) {
      fill_.resize(info().type.bytes);
      checked(H5Pget_fill_value(creation_, type_, fill_.data()));
    } else if (stored_.end != Axes(shape)) {
      fill_ = default_netcdf_fill(info().type);
    }
    fill_ = without_zeros(std::move(fill_));
  }

  bool has_chunks() const override { return !chunk_.empty(); }
  Axes unit() const override { return has_chunks() ? Axes(chunk_) : Reader::unit(); }
  Annotations annotations() const override { return annotations_; }
  std::vector<std::byte> fill_value() const override { return fill_; }

  void read(const StridedSpan& out) const override {
    const Section there = out.section.within(stored_);
    if (there != out.section) fill(out, fill_);
    if (there.empty()) return;
    const StridedBox dense = StridedBox::dense(there, c_order(there.rank()), out.element);
    Bytes buffer(out.matches(dense) ? 0 : dense.bytes());
    read_dense(there, {buffer.empty() ? out.data : buffer.data(), dense.bytes()});
    if (!buffer.empty()) copy(out.part(there), {dense, buffer.data()});
  }

  // The library takes time in proportion to the chunks for each that it is asked about.
  std::optional<std::vector<Section>> written() const override {
#if H5_VERSION_GE(1, 10, 5)
    const Silence silence;
    const Id space(H5Dget_space(dataset_));
    hsize_t count = 0;
    if (!has_chunks() || H5Dget_num_chunks(dataset_, space, &count) < 0) return std::nullopt;
    const Grid chunks(stored_.end, chunk_, c_order(chunk_.size()), 1);
    if (count > 4096 || count > chunks.page_count() / 2) return std::nullopt;
    std::vector<Section> sections;
    for (hsize_t index = 0; index < count; ++index) {
      std::vector<hsize_t> first(chunk_.size());
      hsize_t bytes = 0;
      haddr_t address = 0;
      unsigned skipped = 0;
      checked(H5Dget_chunk_info(dataset_, space, index, first.data(), nullptr, nullptr, nullptr));
      // Some releases give wrong places in a dataset that can grow.
      if (H5Dget_chunk_info_by_coord(dataset_, first.data(), &skipped, &address, &bytes) < 0 ||
          bytes == 0)
        return std::nullopt;
      const Axes index_of(std::vector<std::size_t>(first.begin(), first.end()));
      sections.push_back(chunks.section_of(chunks.page_at(chunks.cell_holding(index_of))));
    }
    return sections;
#else
    return std::nullopt;
#endif
  }

 private:
  void read_dense(const Section& section, std::span<std::byte> out) const {
    const Silence silence;
    const Axes extents = section.extents();
    const std::vector<hsize_t> start(section.begin.begin(), section.begin.end());
    const std::vector<hsize_t> count(extents.begin(), extents.end());
    const Id stored(H5Dget_space(dataset_));
    if (!count.empty()) {
      checked(H5Sselect_hyperslab(stored, H5S_SELECT_SET, start.data(), nullptr, count.data(),
                                  nullptr));
    }
    const Id wanted(H5Screate_simple(static_cast<int>(count.size()), count.data(), nullptr));
    fill(out, fill_);  // A file may leave the parts that were never written alone.
    const ExpectedChunks chunks(creation_, chunk_bytes_);
    const herr_t status = H5Dread(dataset_, type_, wanted, stored, H5P_DEFAULT, out.data());
    chunks.rethrow();
    checked(status);
    sources_.require_present(section);
  }

  Id dataset_;
  Id type_;
  Annotations annotations_;
  Id creation_{H5Dget_create_plist(dataset_)};
  Section stored_ = Section::whole(extents_of(Id(H5Dget_space(dataset_))));
  std::vector<std::size_t> chunk_ = chunk_of(creation_);
  std::size_t chunk_bytes_ =
      chunk_.empty() ? 0 : Axes(chunk_).product() * H5Tget_size(Id(H5Dget_type(dataset_)));
  Sources sources_{dataset_};
  std::vector<std::byte> fill_;
};

class Hdf5File final : public ArrayFile {
 public:
  explicit Hdf5File(const std::string& path)
      : file_(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT)) {}

  // What cannot be opened may be too new, which opening it by name will say.
  std::vector<std::string> names() const override {
    const Silence silence;
    std::vector<std::string> all = links_in(file_);
    std::erase_if(all, [&](const std::string& name) {
      const hid_t opened = H5Oopen(file_, name.c_str(), H5P_DEFAULT);
      return opened >= 0 && !is_variable(Id(opened));
    });
    return all;
  }

  std::map<std::string, Attributes> groups() const override {
    const Silence silence;
    std::map<std::string, Attributes> all{{"", read_attributes(file_)}};
    for (const std::string& name : links_in(file_)) {
      if (const auto group = open_as(H5I_GROUP, file_, name)) all[name] = read_attributes(*group);
    }
    return all;
  }

  std::shared_ptr<Reader> open(const std::string& name, const std::string& field,
                               Reading reading) const override {
    const Silence silence;
    if (name.empty() || H5Lexists(file_, name.c_str(), H5P_DEFAULT) <= 0) return nullptr;
    std::optional<Id> probe(H5Oopen(file_, name.c_str(), H5P_DEFAULT));
    if (!is_variable(*probe)) return nullptr;
    const Id access = access_for(*probe, reading);
    probe.reset();
    Id dataset(H5Dopen2(file_, name.c_str(), access));
    MemoryType type = memory_type_of(Id(H5Dget_type(dataset)), field);
    const Member member{type.number, 0, type.shape};
    auto [shape, annotations] = describe(dataset);
    const auto reader = std::make_shared<DatasetReader>(std::move(dataset), std::move(type), shape,
                                                        std::move(annotations));
    return member.shape.empty() ? reader : make_member_reader(reader, member);
  }

  std::optional<TextArray> read_text(const std::string& name) const override {
    const Silence silence;
    const std::optional<Id> dataset = open_as(H5I_DATASET, file_, name);
    if (!dataset) return std::nullopt;
    const Id type(H5Dget_type(*dataset));
    if (H5Tget_class(type) != H5T_STRING) return std::nullopt;
    const Sources sources(*dataset);
    const Id space(H5Dget_space(*dataset));
    const std::vector<std::string> stored = read_strings(type, space, [&](hid_t as, void* into) {
      return H5Dread(*dataset, as, H5S_ALL, H5S_ALL, H5P_DEFAULT, into);
    });
    auto [shape, annotations] = describe(*dataset);
    check_readable({element_type_of<char>(), shape});
    if (Axes(shape).product() > most_text_bytes / 8)
      throw FormatError("its text is over the limit of 256 MiB");
    TextArray array{shape, std::vector<std::string>(Axes(shape).product()), std::move(annotations)};
    const Axes order = c_order(shape.size());
    const StridedBox places = StridedBox::dense(Section::whole(shape), order, 1);
    auto next = stored.begin();
    for_each_index(Section::whole(extents_of(space)), order,
                   [&](const Axes& index) { array.texts[places.offset_of(index)] = *next++; });
    if (H5Tget_size(type) != 1 || !Dimensions::are_used_by(*dataset)) return array;
    std::string characters;
    for (const std::string& each : array.texts) characters += each.c_str()[0];
    return texts_along_last_axis(shape, characters, array.annotations);
  }

 private:
  static bool is_variable(hid_t object) {
    return H5Iget_type(object) == H5I_DATASET && !is_bare_dimension(object);
  }

  std::pair<std::vector<std::size_t>, Annotations> describe(hid_t dataset) const {
    Annotations annotations{read_attributes(dataset)};
    if (!Dimensions::are_used_by(dataset))
      return {extents_of(Id(H5Dget_space(dataset))), annotations};
    // An external link leads into another file.
    const auto file_of = [](hid_t object) {
      return text_from(
          [&](char* into, std::size_t size) { return H5Fget_name(object, into, size); });
    };
    const Dimensions& dimensions =
        dimensions_.try_emplace(file_of(dataset), Id(H5Iget_file_id(dataset))).first->second;
    std::vector<std::size_t> shape;
    for (const auto& [name, extent] : dimensions.of(dataset)) {
      annotations.dimension_names.push_back(name);
      shape.push_back(extent);
    }
    return {shape, annotations};
  }

  Id file_;
  mutable std::map<std::string, Dimensions> dimensions_;
};

std::unique_ptr<ArrayFile> open_file(const std::string& path) {
  const Silence silence;
  return std::make_unique<Hdf5File>(path);
}

// The header that this was compiled with may be another build's.
const void* unsafe_library() {
  hbool_t is_safe = false;
  H5is_library_threadsafe(&is_safe);
  return is_safe ? nullptr : reinterpret_cast<const void*>(&H5Fopen);
}

}  // namespace
}  // namespace larder::detail::hdf5

extern "C" const larder::detail::Hdf5Module larder_hdf5_module{
    larder::detail::hdf5::open_file, larder::detail::hdf5::unsafe_library};
