#pragma once

// nlohmann/json is slow to compile, so the files that include this share one unit in each target.

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

namespace larder::detail {

/// Keeps its keys sorted, so equal metadata is equal text.
using Json = nlohmann::json;
/// Keeps its keys as they were added, for output that people read too.
using OrderedJson = nlohmann::ordered_json;

/// Reads JSON as Python writes it, with a bare NaN or Infinity taken as that string. Deep nesting
/// is a `FormatError` about `subject`, and any other flaw a `Json::exception`.
Json parse_json(std::string_view text, std::string_view subject);

/// One line that is safe inside an HTML script. Invalid UTF-8 becomes U+FFFD.
std::string dump_json(const OrderedJson& value);

/// What went wrong, without the library's number for it.
std::string cause_of(const Json::exception& error);

template <class Range, class Convert>
OrderedJson json_array(const Range& items, const Convert& convert) {
  OrderedJson array = OrderedJson::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace larder::detail
