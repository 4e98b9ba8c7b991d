#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace larder::cli {

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};

/// A map that is searched by `std::string_view`, without a copy.
template <class Value>
using ByText = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

}  // namespace larder::cli
