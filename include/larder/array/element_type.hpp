#pragma once

#include <complex>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

namespace larder {

/// The type of an array's elements, as files name it.
struct ElementType {
  /// The letters are NumPy's.
  enum class Kind : char {
    boolean = 'b',
    signed_integer = 'i',
    unsigned_integer = 'u',
    real = 'f',
    complex = 'c',
    opaque = 'V'  ///< Any other trivially copyable type.
  };

  Kind kind = Kind::opaque;
  std::size_t bytes = 0;

  bool operator==(const ElementType&) const = default;

  /// `float64`, `uint8`, `bool`, `complex128` and so on.
  std::string name() const;
};

/// The type that `ElementType::name` calls so. Throws a `UsageError` that lists the names.
ElementType parse_element_type(std::string_view name);

namespace detail {

template <class T>
inline constexpr bool is_complex = false;
template <class T>
inline constexpr bool is_complex<std::complex<T>> = true;

}  // namespace detail

template <class T>
constexpr ElementType element_type_of() {
  using Kind = ElementType::Kind;
  using Plain = std::remove_cv_t<T>;
  if (std::is_same_v<Plain, bool>) return {Kind::boolean, sizeof(T)};
  if (std::is_floating_point_v<Plain>) return {Kind::real, sizeof(T)};
  if (std::is_integral_v<Plain>) {
    return {std::is_signed_v<Plain> ? Kind::signed_integer : Kind::unsigned_integer, sizeof(T)};
  }
  return {detail::is_complex<Plain> ? Kind::complex : Kind::opaque, sizeof(T)};
}

}  // namespace larder
