#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <string_view>

namespace larder {

/// The value of a limit that is not set.
inline constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

/// Reads `1048576`, `1e9`, `512M`, `4Gi`, `1.5 GiB` or `2gb`, in any case and spacing. `GB` is
/// 10^9; `GiB`, `Gi` and a bare `G` are 2^30. Throws `UsageError` for anything else, such as
/// `0.8` or `1.5` with no unit.
std::size_t parse_size(std::string_view text);

/// Writes a size for people to read: `640 B`, `1.50 GiB`.
std::string format_size(std::size_t bytes);

namespace detail {

inline constexpr std::size_t KiB = std::size_t{1} << 10;
inline constexpr std::size_t MiB = std::size_t{1} << 20;
inline constexpr std::size_t GiB = std::size_t{1} << 30;

/// Larger sizes count as overflows, which leaves room to pad and to add sizes unchecked.
inline constexpr std::size_t largest_size = std::size_t{1} << 62;

constexpr std::size_t divide_up(std::size_t value, std::size_t step) {
  return value / step + (value % step != 0 ? 1 : 0);
}

constexpr std::size_t round_up(std::size_t value, std::size_t step) {
  return divide_up(value, step) * step;
}

/// The bytes of an array. Throws a `UsageError` that names `label` when they overflow.
std::size_t array_bytes(std::string_view label, std::span<const std::size_t> extents,
                        std::size_t element_bytes);

/// Writes extents as `7 x 37`.
std::string format_extents(std::span<const std::size_t> extents);

}  // namespace detail
}  // namespace larder
