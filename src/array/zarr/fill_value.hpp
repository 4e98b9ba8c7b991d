#pragma once

#include <nlohmann/json.hpp>

#include <larder/array/element_type.hpp>

namespace larder::detail {

using Json = nlohmann::json;

/// Reads metadata as Python writes it, with a bare NaN or Infinity taken as that string. Throws
/// `FormatError`, and refuses deep nesting before it parses.
Json parse_json(std::string_view text);

/// One element from a `fill_value`, or nothing for zero. Throws `FormatError`.
std::vector<std::byte> read_fill(const Json& value, ElementType type);
Json write_fill(std::vector<std::byte> fill, ElementType type);

}  // namespace larder::detail
