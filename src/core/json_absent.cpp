// For a build without nlohmann/json.

#include <larder/core/error.hpp>

#include "core/json_text.hpp"
#include "core/text.hpp"

namespace larder::detail {

void throw_lacks_json(std::string_view purpose) {
  throw UsageError(concat(purpose, " needs nlohmann/json, which this Larder was built without"));
}

std::optional<std::string> string_member(std::string_view /*json*/, const std::string& /*key*/) {
  throw_lacks_json("a folder that holds Zarr");
}

std::optional<std::int64_t> integer_member(std::string_view /*json*/, const std::string& /*key*/) {
  throw_lacks_json("an AWS credential_process");
}

std::optional<std::string> without_member(std::string_view /*json*/, const std::string& /*key*/) {
  throw_lacks_json("a folder that holds Zarr");
}

// No text has come from JSON, so none has to match it.
std::string as_in_json(const std::string& text) { return text; }

}  // namespace larder::detail
