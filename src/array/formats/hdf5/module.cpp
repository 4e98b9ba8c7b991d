#include <hdf5.h>

#include <cerrno>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/formats/hdf5_module.hpp"

namespace larder::detail {
namespace {

using Kind = ElementType::Kind;

// The library prints its errors unless told not to.
class Silence {
 public:
  Silence() {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &argument_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence() { H5Eset_auto2(H5E_DEFAULT, printer_, argument_); }

 private:
  H5E_auto2_t printer_ = nullptr;
  void* argument_ = nullptr;
};

template <class Result>
Result checked(Result result) {
  if (result >= 0) return result;
  std::vector<std::string> causes;
  const auto note = [](unsigned /*depth*/, const H5E_error2_t* error, void* all) -> herr_t {
    if (error->desc != nullptr)
      static_cast<std::vector<std::string>*>(all)->emplace_back(error->desc);
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note, &causes);
  for (const std::string& cause : causes) {
    if (cause.find("lock file") != std::string::npos ||
        cause.find("lock the file") != std::string::npos) {
      const bool is_taken =
          cause.find("errno = " + std::to_string(EWOULDBLOCK) + ',') != std::string::npos;
      throw FormatError(
          "HDF5: " + causes.front() +
          (is_taken
               ? "; a program has it open for writing: close it there, or read it as it is with "
               : "; its file system may have no locks: if nothing is writing it, set ") +
          "HDF5_USE_FILE_LOCKING=FALSE");
    }
    if (cause.find(" version") != std::string::npos || cause.find("unknown datatype class") == 0) {
      throw FormatError(
          "it is too new for the installed " H5_VERS_INFO ", or damaged (" + cause +
          "); build Larder with a later HDF5, or write the file with libver='earliest'");
    }
    if (cause.find("required filter") != std::string::npos) {
      throw FormatError("HDF5: " + cause + "; name its plug-in's folder in HDF5_PLUGIN_PATH");
    }
  }
  throw FormatError("HDF5: " + (causes.empty() ? "an unknown error" : causes.front()));
}

class Id {
 public:
  explicit Id(hid_t id) : id_(checked(id)) {}
  Id(const Id&) = delete;
  Id& operator=(const Id&) = delete;
  ~Id() {
    const Silence silence;
    H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor)

 private:
  hid_t id_;
};

// A number type's twin in this machine's byte order. The caller closes it.
hid_t native_twin(hid_t type, ElementType& element) {
  const std::size_t bytes = H5Tget_size(type);
  switch (H5Tget_class(type)) {
    case H5T_INTEGER: {
      const hid_t native = checked(H5Tget_native_type(type, H5T_DIR_ASCEND));
      element = {H5Tget_sign(type) == H5T_SGN_NONE ? Kind::unsigned_integer : Kind::signed_integer,
                 H5Tget_size(native)};
      return native;
    }
    case H5T_FLOAT: {
      std::size_t exponent_bits = 0;
      H5Tget_fields(type, nullptr, nullptr, &exponent_bits, nullptr, nullptr);
      const bool half = bytes == 2 && exponent_bits == 5;
      const hid_t native = checked(half ? H5Tcopy(type) : H5Tget_native_type(type, H5T_DIR_ASCEND));
      if (half) H5Tset_order(native, H5Tget_order(H5T_NATIVE_FLOAT));
      element = {Kind::real, H5Tget_size(native)};
      return native;
    }
    case H5T_ENUM: {
      const Id base(native_twin(Id(H5Tget_super(type)), element));
      const bool is_bool =
          bytes == 1 && H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, "TRUE") >= 0;
      if (is_bool) element.kind = Kind::boolean;
      return H5Tget_native_type(type, H5T_DIR_ASCEND);
    }
    case H5T_COMPOUND:
      for (const auto& [real, imaginary] : {std::pair("r", "i"), {"real", "imag"}, {"re", "im"}}) {
        const int first = H5Tget_member_index(type, real);
        if (H5Tget_nmembers(type) != 2 || first < 0 || H5Tget_member_index(type, imaginary) < 0)
          continue;
        if (H5Tget_member_class(type, static_cast<unsigned>(first)) != H5T_FLOAT) continue;
        const hid_t part = bytes <= 8 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
        if (bytes > 16) break;
        element = {Kind::complex, 2 * H5Tget_size(part)};
        const hid_t pair = checked(H5Tcreate(H5T_COMPOUND, element.bytes));
        H5Tinsert(pair, real, 0, part);
        H5Tinsert(pair, imaginary, element.bytes / 2, part);
        return pair;
      }
      throw FormatError("it has a structured type; save the fields that you need as a plain array");
    default:
      throw FormatError("its elements are not numbers");
  }
}

std::vector<std::size_t> chunk_of(hid_t dataset) {
  const Id creation(H5Dget_create_plist(dataset));
  if (H5Pget_layout(creation) != H5D_CHUNKED) return {};
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  return {extents.begin(),
          extents.begin() + checked(H5Pget_chunk(creation, H5S_MAX_RANK, extents.data()))};
}

std::vector<std::size_t> shape_of(hid_t dataset) {
  const Id space(H5Dget_space(dataset));
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  return {extents.begin(),
          extents.begin() + checked(H5Sget_simple_extent_dims(space, extents.data(), nullptr))};
}

// Pages of whole rows cross a band of chunks, each of which would be inflated once for every page
// if the band did not fit the cache.
hid_t open_with_cache(hid_t file, const std::string& name, const Hdf5Caching& caching) {
  double band = 0;
  std::size_t one = 0;
  {
    const Id probe(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
    const std::vector<std::size_t> chunk = chunk_of(probe);
    const std::vector<std::size_t> shape = shape_of(probe);
    auto chunk_bytes = static_cast<double>(H5Tget_size(Id(H5Dget_type(probe))));
    band = chunk_bytes;
    for (std::size_t axis = 0; axis < std::min(chunk.size(), shape.size()); ++axis) {
      chunk_bytes *= static_cast<double>(chunk[axis]);
      band *= static_cast<double>(chunk[axis] + (axis == 0 || caching.by_chunks ? 0 : shape[axis]));
    }
    if (chunk_bytes > GiB) throw FormatError("its chunks are over the limit of 1 GiB");
    one = static_cast<std::size_t>(chunk_bytes);
  }
  const Id access(H5Pcreate(H5P_DATASET_ACCESS));
  const auto wanted = static_cast<std::size_t>(std::clamp<double>(2 * band, MiB, GiB));
  H5Pset_chunk_cache(access, 65521, std::min(wanted, std::max(caching.most_bytes, one)), 1);
  return checked(H5Dopen2(file, name.c_str(), access));
}

class Hdf5Reader final : public ArrayReader {
 public:
  Hdf5Reader(const std::string& path, const std::string& name, const Hdf5Caching& caching)
      : file_(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT)),
        dataset_(open_with_cache(file_, name, caching)),
        info_{{}, shape_of(dataset_)},
        chunk_(chunk_of(dataset_)),
        type_(native_twin(Id(H5Dget_type(dataset_)), info_.type)) {}

  ArrayInfo info() const override { return info_; }
  std::vector<std::size_t> chunk_shape() const override { return chunk_; }

  void read(const Section& section, std::span<std::byte> out) const override {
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
    std::ranges::fill(out,
                      std::byte{0});  // A file with no fill value leaves unwritten parts alone.
    checked(H5Dread(dataset_, type_, wanted, stored, H5P_DEFAULT, out.data()));
  }

 private:
  Id file_;
  Id dataset_;
  ArrayInfo info_;
  std::vector<std::size_t> chunk_;
  Id type_;
};

// netCDF-4 keeps each dimension as a dataset, whose values mean nothing unless it is a variable
// too.
bool is_bare_dimension(hid_t dataset) {
  if (H5Aexists(dataset, "NAME") <= 0) return false;
  const Id attribute(H5Aopen(dataset, "NAME", H5P_DEFAULT));
  const Id type(H5Aget_type(attribute));
  std::array<char, 256> text{};
  return H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0 &&
         H5Aget_storage_size(attribute) < text.size() &&
         H5Aread(attribute, type, text.data()) >= 0 &&
         std::string_view(text.data()).starts_with("This is a netCDF dimension but not");
}

std::vector<std::string> list(const std::string& path) {
  const Silence silence;
  const Id file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  std::vector<std::string> names;
  const auto note = [](hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* all) {
    static_cast<std::vector<std::string>*>(all)->emplace_back(name);
    return 0;
  };
  checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, note, &names));
  // What cannot be opened may be too new, which opening it by name will say.
  std::erase_if(names, [&](const std::string& name) {
    const hid_t opened = H5Oopen(file, name.c_str(), H5P_DEFAULT);
    if (opened < 0) return false;
    const Id object(opened);
    return H5Iget_type(object) != H5I_DATASET || is_bare_dimension(object);
  });
  return names;
}

std::unique_ptr<ArrayReader> open(const std::string& path, const std::string& dataset,
                                  const Hdf5Caching& caching) {
  const Silence silence;
  {
    const Id file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
    if (H5Lexists(file, dataset.c_str(), H5P_DEFAULT) <= 0) return nullptr;
    const Id object(H5Oopen(file, dataset.c_str(), H5P_DEFAULT));
    if (H5Iget_type(object) != H5I_DATASET || is_bare_dimension(object)) return nullptr;
  }
  return std::make_unique<Hdf5Reader>(path, dataset, caching);
}

// The header that this was compiled with may be another build's.
const void* unsafe_library() {
  hbool_t is_safe = false;
  H5is_library_threadsafe(&is_safe);
  return is_safe ? nullptr : reinterpret_cast<const void*>(&H5Fopen);
}

}  // namespace
}  // namespace larder::detail

extern "C" __attribute__((visibility("default")))
const larder::detail::Hdf5Module larder_hdf5_module{larder::detail::list, larder::detail::open,
                                                    larder::detail::unsafe_library};
