#pragma once

#include <larder/array/file.hpp>

// HDF5 files, for any thread. Both throw `FormatError`, with the cause alone.
namespace larder::detail {

std::vector<std::string> list_hdf5(const std::filesystem::path& path);

/// Null if the name is not a dataset's. `by_chunks` promises that each chunk is read once.
std::unique_ptr<ArrayReader> open_hdf5(const std::filesystem::path& path,
                                       const std::string& dataset, bool by_chunks);

}  // namespace larder::detail
