#pragma once

#include <map>
#include <string>
#include <string_view>

#include "array/io/reader.hpp"

// The header of NumPy's .npy format, versions 1 to 3.
namespace larder::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  FlatLayout layout;
  /// Of a record, with dots between nested names. One that is not of numbers has none.
  std::map<std::string, std::optional<Member>> fields{};
};

/// Throws `FormatError`.
NpyHeader read_npy_header(const Object& file);

/// The header of an array in C order.
std::string npy_header(const ArrayInfo& info);

}  // namespace larder::detail
