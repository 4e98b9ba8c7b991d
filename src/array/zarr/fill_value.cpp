#include "array/zarr/fill_value.hpp"

#include <charconv>
#include <cmath>
#include <cstring>

#include <larder/core/error.hpp>

#include "array/formats/dtype.hpp"
#include "array/io/reader.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

[[noreturn]] void bad_fill(const Json& value) {
  throw FormatError(concat("its fill_value ", quote(value.dump()), " is not of its type"));
}

std::uint64_t real_bits(const Json& value, std::size_t bytes) {
  const std::string text = value.is_string() ? value.get<std::string>() : "";
  if (text.starts_with("0x")) {
    std::uint64_t bits = 0;
    const char* const end = text.data() + text.size();
    if (text.size() > 2 + 2 * bytes || std::from_chars(text.data() + 2, end, bits, 16).ptr != end)
      bad_fill(value);
    return bits;
  }
  if (!value.is_number() && text != "NaN" && text != "Infinity" && text != "-Infinity")
    bad_fill(value);
  const double number = value.is_number() ? value.get<double>() : std::stod(text);
  if (bytes == 2) return to_float16(number);
  return bytes == 4 ? std::bit_cast<std::uint32_t>(static_cast<float>(number))
                    : std::bit_cast<std::uint64_t>(number);
}

Json real_value(ByteView bytes) {
  const std::uint64_t bits = read_little_endian(bytes);
  const double number = bytes.size() == 2   ? from_float16(static_cast<std::uint16_t>(bits))
                        : bytes.size() == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                            : std::bit_cast<double>(bits);
  if (std::isfinite(number)) return number;
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return bits == real_bits("NaN", bytes.size()) ? "NaN" : concat("0x", std::hex, bits);
}

std::uint64_t integer_bits(const Json& value) {
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  if (value.is_number_integer()) return value.get<std::uint64_t>();
  if (!value.is_number() || !(std::abs(value.get<double>()) < 0x1p63)) bad_fill(value);
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(value.get<double>()));
}

}  // namespace

std::vector<std::byte> read_fill(const Json& value, ElementType type) {
  if (value.is_null()) return {};
  if (!is_standard(type) && !value.is_array()) {
    const auto bytes = value.is_string() ? from_base64(value.get<std::string>()) : std::nullopt;
    std::vector<std::byte> fill;
    if (bytes) fill = without_zeros({bytes->begin(), bytes->end()});
    if (!bytes || (!fill.empty() && fill.size() != type.bytes)) bad_fill(value);
    return fill;
  }
  if (!is_standard(type) && value.size() != type.bytes) bad_fill(value);
  std::vector<std::byte> fill(type.bytes);
  const std::span bytes(fill);
  if (!is_standard(type)) {
    for (std::size_t i = 0; i < fill.size(); ++i)
      fill[i] = static_cast<std::byte>(integer_bits(value[i]));
  } else if (type.kind == ElementType::Kind::complex) {
    const std::size_t half = type.bytes / 2;
    if (value.is_array() && value.size() != 2) bad_fill(value);
    write_little_endian(bytes.first(half), real_bits(value.is_array() ? value[0] : value, half));
    write_little_endian(bytes.last(half), value.is_array() ? real_bits(value[1], half) : 0);
  } else {
    const bool is_real = type.kind == ElementType::Kind::real;
    write_little_endian(bytes, is_real ? real_bits(value, type.bytes) : integer_bits(value));
  }
  return without_zeros(std::move(fill));
}

Json write_fill(std::vector<std::byte> fill, ElementType type) {
  fill.resize(type.bytes);
  const ByteView bytes(fill);
  if (!is_standard(type)) return to_base64(bytes);
  switch (type.kind) {
    case ElementType::Kind::boolean:
      return fill[0] != std::byte{0};
    case ElementType::Kind::real:
      return real_value(bytes);
    case ElementType::Kind::complex:
      return Json::array(
          {real_value(bytes.first(type.bytes / 2)), real_value(bytes.last(type.bytes / 2))});
    case ElementType::Kind::signed_integer: {
      const std::size_t unused = 64 - 8 * type.bytes;
      return static_cast<std::int64_t>(read_little_endian(bytes) << unused) >> unused;
    }
    default:
      return read_little_endian(bytes);
  }
}

}  // namespace larder::detail
