#pragma once

#include "array/io/reader.hpp"
#include "array/zarr/zarr_metadata.hpp"

namespace larder::detail {

struct ExportOptions {
  bool overwrite = false;
  /// For Zarr. Without a page shape, it follows the source's chunks, at about 1 MiB.
  std::vector<std::size_t> page_shape{};
  std::vector<std::size_t> shard_shape{};
  Compression compression = Compression::none;
  /// Whether other threads than the caller's may read the source.
  bool parallel = true;
  /// Gets the share that is done, from one thread at a time. What it throws ends the export.
  std::function<void(double)> progress{};
};

/// Streams an array to a `.npy` file or a `.zarr` folder, which appears whole or not at all.
void export_array(const Reader& from, const std::filesystem::path& path,
                  const ExportOptions& options);

/// Throws `UsageError` unless each extent of a shard is a whole number of pages. Empty stays empty.
Axes checked_shard_shape(const std::vector<std::size_t>& shard, const Grid& grid,
                         const std::string& name);

}  // namespace larder::detail
