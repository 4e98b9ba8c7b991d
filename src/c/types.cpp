#include "c/types.hpp"

#include <array>
#include <cstdint>

#include "c/status.hpp"

// Names for reports, where C++ has no such type.
namespace fortran {
struct logical16 {};
struct logical32 {};
struct logical64 {};
struct real128 {};
struct complex256 {};
}  // namespace fortran

namespace larder::c {
namespace {

template <class T>
constexpr Type plain(const char* name) {
  return {name, sizeof(T), element_type_of<T>(), &typeid(T),
          std::is_same_v<T, float> || std::is_same_v<T, std::complex<float>>};
}

// In the order of `larder_type`.
constexpr std::array<Type, LARDER_COMPLEX256> all_types{
    plain<std::int8_t>("int8"),
    plain<std::int16_t>("int16"),
    plain<std::int32_t>("int32"),
    plain<std::int64_t>("int64"),
    plain<std::uint8_t>("uint8"),
    plain<std::uint16_t>("uint16"),
    plain<std::uint32_t>("uint32"),
    plain<std::uint64_t>("uint64"),
    plain<float>("float32"),
    plain<double>("float64"),
    plain<std::complex<float>>("complex64"),
    plain<std::complex<double>>("complex128"),
    plain<bool>("bool"),
    Type{"logical16", 2, element_type_of<bool>(), &typeid(fortran::logical16)},
    Type{"logical32", 4, element_type_of<bool>(), &typeid(fortran::logical32)},
    Type{"logical64", 8, element_type_of<bool>(), &typeid(fortran::logical64)},
    Type{"float128", 16, {ElementType::Kind::opaque, 16}, &typeid(fortran::real128)},
    Type{"complex256", 32, {ElementType::Kind::opaque, 32}, &typeid(fortran::complex256)}};

}  // namespace

const Type& type_of(int code) {
  if (code < LARDER_INT8 || code > LARDER_COMPLEX256)
    refuse_code("a type", code, "one such as LARDER_FLOAT64");
  return all_types[static_cast<std::size_t>(code - LARDER_INT8)];
}

int code_of(ElementType stored) {
  for (int code = LARDER_INT8; code <= LARDER_COMPLEX256; ++code) {
    if (type_of(code).stored == stored) return code;
  }
  return 0;
}

}  // namespace larder::c
