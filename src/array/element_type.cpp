#include <larder/array/element_type.hpp>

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

}  // namespace larder
