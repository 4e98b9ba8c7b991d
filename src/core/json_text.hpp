#pragma once

// What files need of JSON that do not include its library.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace larder::detail {

/// Empty unless `json` is an object, and has such a value under that key.
std::optional<std::string> string_member(std::string_view json, const std::string& key);
std::optional<std::int64_t> integer_member(std::string_view json, const std::string& key);

/// The object without that member. Empty unless it has one that is not null.
std::optional<std::string> without_member(std::string_view json, const std::string& key);

/// `text` as it is read back from JSON, which cannot hold invalid UTF-8.
std::string as_in_json(const std::string& text);

/// Throws the `UsageError` of a build without nlohmann/json, in which alone it is defined.
[[noreturn]] void throw_lacks_json(std::string_view purpose);

}  // namespace larder::detail
