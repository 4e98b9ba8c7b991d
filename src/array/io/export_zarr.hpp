#pragma once

#include "array/io/export.hpp"
#include "array/zarr/zarr_array.hpp"
#include "store/home/s3_module.hpp"

// What exports to a folder and to a bucket share.
namespace larder::detail {

/// Whether a home is one array, and nothing else.
bool is_zarr_array(Home& home);
[[noreturn]] void refuse_to_replace(const std::string& name);

ZarrMetadata metadata_for(const Reader& from, const std::string& name,
                          const ExportOptions& options);
void write_chunks(const Reader& from, const ZarrArray& to, const ExportOptions& options);

void export_to_s3(const Reader& from, const S3Address& address, const ExportOptions& options);

}  // namespace larder::detail
