#pragma once

#include <larder/array/file.hpp>

// HDF5 is read by a module that is loaded with the first such file. So a program that reads none
// does not load the library, and one that links an HDF5 of its own starts with that alone.
namespace larder::detail {

struct Hdf5Caching {
  bool by_chunks = false;  ///< A promise that each chunk is read once.
  std::size_t most_bytes = 0;
};

/// Its functions throw `FormatError`, with the cause alone. The module takes no lock: they, and the
/// readers that they return, are for one thread at a time.
struct Hdf5Module {
  std::vector<std::string> (*list)(const std::string& path);
  /// Null if the name is not a dataset's.
  std::unique_ptr<ArrayReader> (*open)(const std::string& path, const std::string& dataset,
                                       const Hdf5Caching& caching);
  /// An address in the HDF5 library that it is bound to, or null if that is thread-safe.
  const void* (*unsafe_library)();
};

inline constexpr const char* hdf5_module_symbol = "larder_hdf5_module";

}  // namespace larder::detail
