#include "array/formats/numbers.hpp"

#include <functional>

#include "array/formats/dtype.hpp"

namespace larder::detail {
namespace {

constexpr ElementType half_type{ElementType::Kind::real, 2};

template <class To>
void cast_to(ElementType from, ByteView in, std::span<std::byte> out) {
  if (from == half_type) return map_numbers<std::uint16_t, To>(in, out, from_float16);
  const bool is_boolean = from.kind == ElementType::Kind::boolean;
  visit_number(is_boolean ? element_type_of<std::uint8_t>() : from,
               [&]<class From>(From) { map_numbers<From, To>(in, out, std::identity()); });
}

std::uint64_t whole_part(double real) {
  if (!(real >= -0x1p63 && real < 0x1p64)) return 0;
  return real < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(real))
                  : static_cast<std::uint64_t>(real);
}

}  // namespace

bool is_plain_number(ElementType type) {
  return is_standard(type) && type.kind != ElementType::Kind::complex;
}

void cast_numbers(ElementType from, ByteView in, ElementType to, std::span<std::byte> out) {
  if (from == to) return static_cast<void>(std::ranges::copy(in, out.begin()));
  if (to == element_type_of<double>()) return cast_to<double>(from, in, out);
  if (to == element_type_of<float>()) return cast_to<float>(from, in, out);
  Bytes wide(in.size() / from.bytes * 8);
  if (is_integer(from) && is_integer(to)) {
    visit_number(from, [&]<class From>(From) {
      if constexpr (std::is_integral_v<From>)
        map_numbers<From, std::uint64_t>(in, wide, std::identity());
    });
  } else {
    cast_to<double>(from, in, wide);
    if (to == half_type) return map_numbers<double, std::uint16_t>(wide, out, to_float16);
    if (!is_integer(to)) return map_numbers<double, bool>(wide, out, std::identity());
    map_numbers<double, std::uint64_t>(wide, wide, whole_part);
  }
  visit_number({ElementType::Kind::unsigned_integer, to.bytes}, [&]<class To>(To) {
    if constexpr (std::is_unsigned_v<To>)
      map_numbers<std::uint64_t, To>(wide, out, std::identity());
  });
}

Attribute attribute_of_numbers(ElementType type, ByteView numbers) {
  const auto all_as = [&]<class Number>(Number) {
    std::vector<Number> all(numbers.size() / type.bytes);
    cast_numbers(type, numbers, element_type_of<Number>(), std::as_writable_bytes(std::span(all)));
    return all;
  };
  const bool is_real = type.kind == ElementType::Kind::real;
  if (numbers.size() != type.bytes)
    return is_real ? Attribute(all_as(0.0)) : Attribute(all_as(std::int64_t{}));
  if (is_real) return type.bytes <= 4 ? Attribute(all_as(0.0F)[0]) : Attribute(all_as(0.0)[0]);
  if (type.kind == ElementType::Kind::boolean) return numbers[0] != std::byte{0};
  return type.kind == ElementType::Kind::signed_integer ? Attribute(all_as(std::int64_t{})[0])
                                                        : Attribute(all_as(std::uint64_t{})[0]);
}

}  // namespace larder::detail
