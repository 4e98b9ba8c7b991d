#pragma once

#include <concepts>
#include <iomanip>
#include <string>

#include "core/text.hpp"

// Writes the JSON of reports.
namespace larder::detail::json_writer {

/// Text that is JSON already.
struct Json {
  std::string text;
};

inline Json to_json(Json value) { return value; }
inline Json to_json(std::string_view text) { return {json_string(text)}; }
inline Json to_json(double seconds) { return {concat(std::fixed, std::setprecision(9), seconds)}; }
Json to_json(std::integral auto number) { return {std::to_string(number)}; }

class Object {
 public:
  template <class T>
  Object& add(std::string_view key, const T& value) {
    text_ += (text_.empty() ? "" : ",") + json_string(key) + ':' + to_json(value).text;
    return *this;
  }
  Json done() const { return {'{' + text_ + '}'}; }

 private:
  std::string text_;
};

template <class Range, class Convert>
Json array(const Range& items, const Convert& convert) {
  std::string text;
  for (const auto& item : items) text += (text.empty() ? "" : ",") + to_json(convert(item)).text;
  return {'[' + text + ']'};
}

}  // namespace larder::detail::json_writer
