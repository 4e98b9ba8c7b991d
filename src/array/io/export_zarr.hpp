#pragma once

#include "array/io/export.hpp"
#include "array/zarr/zarr_array.hpp"
#include "store/home/s3_module.hpp"

// What the exports of arrays and groups, to a folder and to a bucket, share.
namespace larder::detail {

/// An array or a group that is to be written.
struct ZarrContent {
  bool is_group = false;
  /// Fills an empty folder with all but its own metadata, and returns what writes that.
  using Finish = std::function<void()>;
  std::function<Finish(const Place& place, int version, const std::filesystem::path& scratch)>
      write;
};

/// Whether a name is for Zarr: it ends in `.zarr`, or lies in such a folder or in a group.
bool is_zarr_target(const std::filesystem::path& path);
/// It appears whole or not at all, and the groups around it are kept true.
void export_zarr(const ZarrContent& content, const std::filesystem::path& path, bool overwrite);
void export_to_s3(const ZarrContent& content, const S3Address& address, int version,
                  bool overwrite);

/// Throws `UsageError` unless a home is one array or, for a group, holds nothing but Zarr.
void require_replaceable(Home& home, const std::string& name, bool by_group);

/// Returns the array, which is yet to be finished.
std::shared_ptr<ZarrArray> write_array(const Reader& from, const Place& place, int version,
                                       const std::filesystem::path& scratch,
                                       const std::string& name, const ExportOptions& options);

}  // namespace larder::detail
