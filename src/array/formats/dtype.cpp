#include "array/formats/dtype.hpp"

#include <charconv>
#include <cmath>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"

namespace larder {

std::string ElementType::name() const {
  switch (kind) {
    case Kind::boolean:
      return "bool";
    case Kind::signed_integer:
      return detail::concat("int", 8 * bytes);
    case Kind::unsigned_integer:
      return detail::concat("uint", 8 * bytes);
    case Kind::real:
      return detail::concat("float", 8 * bytes);
    case Kind::complex:
      return detail::concat("complex", 8 * bytes);
    default:
      return detail::concat("opaque ", bytes, "-byte");
  }
}

ElementType parse_element_type(std::string_view name) {
  using Kind = ElementType::Kind;
  const std::string plain = detail::lowercase(detail::strip(name));
  for (const Kind kind :
       {Kind::boolean, Kind::signed_integer, Kind::unsigned_integer, Kind::real, Kind::complex}) {
    for (std::size_t bytes = 1; bytes <= 16; bytes *= 2) {
      const ElementType type{kind, bytes};
      if (detail::is_standard(type) && type.name() == plain) return type;
    }
  }
  throw UsageError(detail::quote(name) +
                   " is not an element type; write bool, int8 to int64, uint8 to uint64, float16 "
                   "to float64, complex64 or complex128");
}

namespace detail {

bool is_standard(ElementType type) {
  const bool whole = std::has_single_bit(type.bytes);
  switch (type.kind) {
    case ElementType::Kind::boolean:
      return type.bytes == 1;
    case ElementType::Kind::signed_integer:
    case ElementType::Kind::unsigned_integer:
      return whole && type.bytes <= 8;
    case ElementType::Kind::real:
      return whole && type.bytes >= 2 && type.bytes <= 8;
    case ElementType::Kind::complex:
      return type.bytes == 8 || type.bytes == 16;
    default:
      return false;
  }
}

bool reads_as(ElementType stored, ElementType wanted) {
  const bool nameless = stored.kind == ElementType::Kind::opaque && !is_standard(wanted);
  return stored == wanted || (nameless && stored.bytes == wanted.bytes);
}

Dtype parse_dtype(std::string_view code) {
  using Kind = ElementType::Kind;
  const bool has_order = code.find_first_of("<>|=") == 0;
  const std::string_view text = code.substr(has_order ? 1 : 0);
  ElementType type;
  if (text.size() >= 2) {
    type.kind = Kind{text[0]};
    const char* const last = text.data() + text.size();
    if (std::from_chars(text.data() + 1, last, type.bytes).ptr != last) type.bytes = 0;
  }
  const bool extended =
      type == ElementType{Kind::real, 16} || type == ElementType{Kind::complex, 32};
  const bool opaque = type.kind == Kind::opaque && type.bytes > 0 && type.bytes <= GiB;
  if (!is_standard(type) && !extended && !opaque) {
    throw FormatError(concat("its dtype ", quote(code),
                             " is not a number type; convert it with astype and save it again"));
  }
  return {type, !opaque && code[0] == (is_little_endian ? '>' : '<')};
}

std::string dtype_code(ElementType type) {
  const bool ordered = type.bytes > 1 && type.kind != ElementType::Kind::opaque;
  const char order = is_little_endian ? '<' : '>';
  return concat(ordered ? order : '|', static_cast<char>(type.kind), type.bytes);
}

float from_float16(std::uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  const float special = fraction == 0 ? INFINITY : NAN;
  const float finite =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  return std::copysign(exponent == 31 ? special : finite, (bits >> 15) != 0 ? -1.0F : 1.0F);
}

std::uint16_t to_float16(double value) {
  if (std::isnan(value)) return 0x7E00;
  const double size = std::min(std::abs(value), 65536.0);
  const int exponent = size == 0 ? -14 : std::max(std::ilogb(size), -14);
  // A fraction that rounds up carries into the exponent, and the largest into infinity.
  const long bits = (exponent + 14) * 1024L + std::lrint(std::ldexp(size, 10 - exponent));
  return static_cast<std::uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
}

}  // namespace detail
}  // namespace larder
