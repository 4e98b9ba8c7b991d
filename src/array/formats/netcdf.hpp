#pragma once

#include <map>
#include <set>

#include "array/io/reader.hpp"

// The header of netCDF's classic formats: CDF-1, CDF-2 and CDF-5.
namespace larder::detail {

inline constexpr std::string_view netcdf_magic = "CDF";

struct NetcdfHeader {
  Attributes attributes;
  std::map<std::string, FlatLayout> variables;
  std::set<std::string> of_characters;  ///< These variables read as bytes.
};

/// Throws `FormatError`.
NetcdfHeader read_netcdf_header(const Object& file);

}  // namespace larder::detail
