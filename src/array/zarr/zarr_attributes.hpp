#pragma once

#include "array/annotations.hpp"
#include "array/zarr/zarr_metadata.hpp"
#include "core/json.hpp"

// Annotations as Zarr's JSON has them, in the way that xarray reads and writes them.
namespace larder::detail {

/// Without those that belong to a format. Anything but an object has none.
Attributes read_attributes(const Json& object);
Json write_attributes(const Attributes& attributes);

/// `attributes` is the object of that name in `root`, or the `.zattrs` beside it.
Annotations read_annotations(const Json& root, const Json& attributes, ElementType type);
/// Puts them in `root`, or for version 2 returns them.
Json write_annotations(Json& root, const Annotations& annotations, ElementType type,
                       const Lineage& lineage = {});

/// As it is stored. Text that is not UTF-8 is mended.
std::string metadata_text(const Json& metadata);

}  // namespace larder::detail
