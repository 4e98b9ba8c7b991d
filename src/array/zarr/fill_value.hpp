#pragma once

#include <larder/array/element_type.hpp>

#include "core/json.hpp"

namespace larder::detail {

/// One element from a `fill_value`, or nothing for zero. Throws `FormatError`.
std::vector<std::byte> read_fill(const Json& value, ElementType type);
Json write_fill(std::vector<std::byte> fill, ElementType type);

}  // namespace larder::detail
