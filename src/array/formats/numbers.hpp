#pragma once

#include <cstring>

#include <larder/array/annotations.hpp>
#include <larder/array/element_type.hpp>

#include "core/bytes.hpp"

// Arithmetic on elements whose type is known at run time, in this machine's byte order.
namespace larder::detail {

constexpr bool is_integer(ElementType type) {
  return type.kind == ElementType::Kind::signed_integer ||
         type.kind == ElementType::Kind::unsigned_integer;
}

/// Booleans, integers, and reals of up to 64 bits.
bool is_plain_number(ElementType type);

/// Between plain numbers, as NumPy's `astype`. A real beyond an integer's range gives zero.
void cast_numbers(ElementType from, ByteView in, ElementType to, std::span<std::byte> out);

/// Plain numbers as a file's attribute. One alone is no list.
Attribute attribute_of_numbers(ElementType type, ByteView numbers);

/// Calls `visit` with a zero of the C++ type of an integer, a `float` or a `double`.
template <class Visit>
void visit_number(ElementType type, const Visit& visit) {
  [&]<class... Number>(Number... zero) {
    ((type == element_type_of<Number>() ? visit(zero) : void()), ...);
  }(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}, std::uint8_t{}, std::uint16_t{},
    std::uint32_t{}, std::uint64_t{}, float{}, double{});
}

/// Sets each element of `out` to what `map` makes of that of `in`, in order. They may be the same
/// memory if the types have one size.
template <class From, class To, class Map>
void map_numbers(ByteView in, std::span<std::byte> out, Map map) {
  for (std::size_t i = 0; i < in.size() / sizeof(From); ++i) {
    From from{};
    std::memcpy(&from, in.data() + i * sizeof(From), sizeof from);
    const auto to = static_cast<To>(map(from));
    std::memcpy(out.data() + i * sizeof(To), &to, sizeof to);
  }
}

}  // namespace larder::detail
