#pragma once

#include <string>
#include <string_view>

#include "array/io/reader.hpp"

// The header of NumPy's .npy format, versions 1 to 3.
namespace larder::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Throws `FormatError`.
FlatLayout read_npy_header(const Object& file);

/// The header of an array in C order.
std::string npy_header(const ArrayInfo& info);

}  // namespace larder::detail
