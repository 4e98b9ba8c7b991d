#pragma once

#include <map>

#include "array/io/reader.hpp"

// The header of netCDF's classic formats: CDF-1, CDF-2 and CDF-5.
namespace larder::detail {

inline constexpr std::string_view netcdf_magic = "CDF";

/// Each variable by name. Throws `FormatError`.
std::map<std::string, FlatLayout> read_netcdf_header(const Object& file);

}  // namespace larder::detail
