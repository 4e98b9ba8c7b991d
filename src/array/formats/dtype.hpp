#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include <larder/array/element_type.hpp>

// Element types as NumPy and Zarr spell them.
namespace larder::detail {

inline constexpr bool is_little_endian = std::endian::native == std::endian::little;

struct Dtype {
  ElementType type;
  bool swap_bytes = false;

  bool operator==(const Dtype&) const = default;
};

/// Reads a code such as `<f8`. Throws `FormatError`.
Dtype parse_dtype(std::string_view code);
/// In this machine's byte order.
std::string dtype_code(ElementType type);

/// Whether Zarr has a name for it. Others are stored as raw bytes.
bool is_standard(ElementType type);
bool reads_as(ElementType stored, ElementType wanted);

float from_float16(std::uint16_t bits);
std::uint16_t to_float16(double value);

}  // namespace larder::detail
