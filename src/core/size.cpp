#include <larder/core/size.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iomanip>
#include <optional>

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder {
namespace {

std::optional<std::size_t> unit_bytes(std::string_view unit) {
  if (unit.empty() || unit == "b" || unit == "byte" || unit == "bytes") return 1;
  const std::size_t power = std::string_view("kmgtpe").find(unit[0]);
  unit.remove_prefix(1);
  const bool binary = unit.empty() || unit == "i" || unit == "ib";
  if (power == std::string_view::npos || (!binary && unit != "b")) return std::nullopt;
  std::size_t bytes = 1;
  for (std::size_t step = 0; step <= power; ++step) bytes *= binary ? 1024 : 1000;
  return bytes;
}

}  // namespace

std::size_t parse_size(std::string_view text) {
  const std::string lower = detail::lowercase(detail::strip(text));
  const char* const first = lower.data();
  const char* const last = first + lower.size();
  double number = 0;
  const auto [number_end, status] = std::from_chars(first, last, number);
  const auto unit = unit_bytes(detail::strip({number_end, last}));
  if (status == std::errc::invalid_argument || !unit || !std::isfinite(number) || *first == '-') {
    throw UsageError(detail::quote(text) +
                     " is not a size: write one such as 1048576, 1e9, 512M, 1.5 GiB or 2GB");
  }
  const double bytes = number * static_cast<double>(*unit);
  if (status != std::errc{} || bytes > static_cast<double>(detail::largest_size)) {
    throw UsageError("the size " + detail::quote(text) + " overflows: the largest is 4 EiB");
  }
  std::size_t whole = 0;  // A double cannot hold every whole number.
  if (std::from_chars(first, last, whole).ptr == number_end) return whole * *unit;
  // Scripts print large sizes with decimals, but a small one is a share, or has lost its unit.
  const bool has_decimals = number != std::floor(number) || lower.find('.') != std::string::npos;
  if (number_end == last && has_decimals && number > 0 && number < 1000) {
    throw UsageError(detail::concat(detail::quote(text),
                                    " is not a size, as it has no unit: write one such as ", lower,
                                    "GiB"));
  }
  return static_cast<std::size_t>(std::llround(bytes));
}

std::string format_size(std::size_t bytes) {
  if (bytes < detail::KiB) return detail::concat(bytes, " B");
  auto value = static_cast<double>(bytes) / 1024;
  std::size_t power = 0;
  for (; value >= 1024; ++power) value /= 1024;
  const int decimals = value < 10 ? 2 : value < 100 ? 1 : 0;
  return detail::concat(std::fixed, std::setprecision(decimals), value, ' ', "KMGTPE"[power], "iB");
}

std::size_t detail::array_bytes(std::string_view label, std::span<const std::size_t> extents,
                                std::size_t element_bytes) {
  // Zero extents are left out of the test, so that no part of the product can overflow either.
  std::size_t bytes = element_bytes;
  for (const std::size_t extent : extents) {
    if (__builtin_mul_overflow(bytes, std::max<std::size_t>(extent, 1), &bytes) ||
        bytes > largest_size) {
      throw UsageError(concat("the size of ", quote(label), " overflows: ", format_extents(extents),
                              " elements of ", element_bytes,
                              " bytes; look for a negative or uninitialised extent"));
    }
  }
  return std::ranges::count(extents, 0) != 0 ? 0 : bytes;
}

std::string detail::format_extents(std::span<const std::size_t> extents) {
  std::string text;
  for (const std::size_t extent : extents) text += concat(text.empty() ? "" : " x ", extent);
  return text;
}

}  // namespace larder
