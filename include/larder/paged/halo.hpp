#pragma once

#include <array>
#include <concepts>
#include <cstdint>

namespace larder {

/// What a halo holds beyond the edge of its View.
enum class Edge : std::uint8_t {
  clamped,   ///< The nearest element.
  periodic,  ///< The elements at the other end.
  constant   ///< The halo's `value`. In a corner it wins over the other two.
};

inline constexpr Edge clamped = Edge::clamped;
inline constexpr Edge periodic = Edge::periodic;
inline constexpr Edge constant = Edge::constant;

namespace detail {

/// One value for all axes, or one for each in braces.
template <class Value, std::size_t rank>
struct PerAxis {
  PerAxis() = default;

  template <std::convertible_to<Value>... Values>
    requires(sizeof...(Values) == 1 || sizeof...(Values) == rank)
  PerAxis(Values... given)
      : values{static_cast<Value>(given)...} {  // NOLINT(google-explicit-constructor)
    if (sizeof...(Values) == 1) values.fill(Value(values[0]));
  }
  PerAxis(const std::array<Value, rank>& all)
      : values(all) {}  // NOLINT(google-explicit-constructor)

  std::array<Value, rank> values{};
};

}  // namespace detail

/// The elements around a tile that its body reads too, corners included: `{1, periodic}`,
/// `{2, constant, 300.0}` or `{{1, 1, 0}, {periodic, clamped, clamped}}`.
template <class T, std::size_t rank>
struct Halo {
  detail::PerAxis<std::int64_t, rank> width{};
  detail::PerAxis<Edge, rank> edge{};
  T value{};
};

}  // namespace larder
