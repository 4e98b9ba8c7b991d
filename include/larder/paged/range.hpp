#pragma once

#include <Kokkos_Macros.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>

namespace larder {

/// The elements from `begin` up to `end`, counted in storage order.
struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  Range() = default;

  /// Takes integers of any type. A negative one is out of every View's bounds.
  template <class Begin, class End>
  KOKKOS_FUNCTION constexpr Range(Begin first, End last)
      : begin(static_cast<std::uint64_t>(first)), end(static_cast<std::uint64_t>(last)) {}

  KOKKOS_FUNCTION constexpr std::uint64_t size() const { return end - begin; }
  KOKKOS_FUNCTION constexpr bool operator==(const Range& other) const {
    return begin == other.begin && end == other.end;
  }
};

/// A version of a range, counted by its producer from 1 up. Zero is no generation.
struct Generation {
  std::uint64_t number = 0;

  Generation() = default;
  template <std::integral Number>
  KOKKOS_FUNCTION constexpr Generation(Number value)  // NOLINT(google-explicit-constructor)
      : number(static_cast<std::uint64_t>(value)) {}
};

/// What a fetch is for.
enum class Access : std::uint8_t {
  read,      ///< Nothing is written through the held View.
  update,    ///< What is held may be read and written.
  overwrite  ///< All that is held will be written. A whole page is not loaded first.
};

inline constexpr Access read = Access::read;
inline constexpr Access update = Access::update;
inline constexpr Access overwrite = Access::overwrite;

}  // namespace larder
