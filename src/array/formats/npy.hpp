#pragma once

#include <string>
#include <string_view>

#include "array/formats/records.hpp"

// The header of NumPy's .npy format, versions 1 to 3.
namespace larder::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  FlatLayout layout;
  RecordType record{};  ///< Empty unless its elements are records.
};

/// Throws `FormatError`.
NpyHeader read_npy_header(const Object& file);

/// The header of an array in C order. `numpy_dtype` is as in `Annotations`.
std::string npy_header(const ArrayInfo& info, const std::string& numpy_dtype);

}  // namespace larder::detail
