#include "array/formats/hdf5/library.hpp"

#include <cerrno>

#include <larder/core/error.hpp>

namespace larder::detail::hdf5 {

void throw_last_error() {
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
      throw FormatError("it is too new for the installed " H5_VERS_INFO ", or damaged (" + cause +
                        "); build Larder with a later HDF5 (2.0 for its complex type), or write "
                        "the file with libver='earliest'");
    }
    if (cause.find("required filter") != std::string::npos) {
      throw FormatError("HDF5: " + cause + "; name its plug-in's folder in HDF5_PLUGIN_PATH");
    }
  }
  throw FormatError("HDF5: " + (causes.empty() ? "an unknown error" : causes.front()));
}

std::vector<std::size_t> extents_of(hid_t space) {
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  return {extents.begin(),
          extents.begin() + checked(H5Sget_simple_extent_dims(space, extents.data(), nullptr))};
}

std::vector<std::string> links_in(hid_t file) {
  std::vector<std::string> names;
  const auto note = [](hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* all) {
    static_cast<std::vector<std::string>*>(all)->emplace_back(name);
    return 0;
  };
  checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, note, &names));
  return names;
}

std::optional<Id> open_as(H5I_type_t kind, hid_t file, const std::string& name) {
  const hid_t opened = H5Oopen(file, name.c_str(), H5P_DEFAULT);
  if (opened < 0) return std::nullopt;
  Id object(opened);
  return H5Iget_type(object) == kind ? std::optional(std::move(object)) : std::nullopt;
}

std::string text_from(const std::function<ssize_t(char*, std::size_t)>& call) {
  std::string text(static_cast<std::size_t>(checked(call(nullptr, 0))), '\0');
  checked(call(text.data(), text.size() + 1));
  return text;
}

}  // namespace larder::detail::hdf5
