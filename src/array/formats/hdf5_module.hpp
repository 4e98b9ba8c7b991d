#pragma once

#include "array/formats/array_file.hpp"

// HDF5 is read by a module that is loaded with the first such file. So a program that reads none
// does not load the library, and one that links an HDF5 of its own starts with that alone.
namespace larder::detail {

/// The module takes no lock: its files, and their readers, are for one thread at a time. They throw
/// `FormatError`, with the cause alone.
struct Hdf5Module {
  std::unique_ptr<ArrayFile> (*open)(const std::string& path);
  /// An address in the HDF5 library that it is bound to, or null if that is thread-safe.
  const void* (*unsafe_library)();
};

inline constexpr const char* hdf5_module_symbol = "larder_hdf5_module";

}  // namespace larder::detail
