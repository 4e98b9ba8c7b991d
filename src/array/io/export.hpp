#pragma once

#include "array/formats/array_file.hpp"
#include "array/io/rechunk.hpp"
#include "array/zarr/zarr_metadata.hpp"

namespace larder::detail {

struct ExportOptions {
  bool overwrite = false;
  /// For Zarr. Without a page shape, it follows the source's chunks, at about 1 MiB.
  std::vector<std::size_t> page_shape{};
  std::vector<std::size_t> shard_shape{};
  Compression compression = Compression::none;
  bool nested_keys = false;
  RechunkOptions copying{};
};

/// Streams an array to a `.npy` file, a `.zarr` folder or a name in one, which appears whole or not
/// at all.
void export_array(const Reader& from, const std::filesystem::path& path,
                  const ExportOptions& options);

struct GroupExport {
  struct Written {
    std::string name;
    std::optional<ArrayInfo> numbers;
  };
  std::vector<Written> written;
  /// The arrays that could not be opened, and why.
  std::map<std::string, std::string> left_out;
};

/// The same for all that lies in a file, or in its group `within`. The shapes of the options are
/// for the arrays of their rank.
GroupExport export_group(const std::filesystem::path& source, const std::string& within,
                         bool decode, const std::filesystem::path& path,
                         const ExportOptions& options);

/// Throws `UsageError` unless each extent of a shard is a whole number of pages. Empty stays empty.
Axes checked_shard_shape(const std::vector<std::size_t>& shard, const Grid& grid,
                         const std::string& name);

}  // namespace larder::detail
