#pragma once

#include "array/formats/records.hpp"
#include "core/json.hpp"

// Records as Zarr's structured data types, in the forms that zarr-python reads and writes.
namespace larder::detail {

/// From an array's metadata. Empty unless its type is structured. Throws `FormatError`.
RecordType read_structure(const Json& root);

/// The `dtype` of version 2, or the `data_type` of version 3. Padding, and a field that zarr-python
/// could not open, become fields of raw bytes: one with a shape, or in version 2 a nested record.
Json write_structure(const RecordType& record, int version);

}  // namespace larder::detail
