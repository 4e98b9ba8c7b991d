#include "core/json.hpp"

#include <larder/core/error.hpp>

#include "core/json_text.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

// The library copies and prints values by recursion.
constexpr int deepest_nesting = 64;

// Null if there is none.
Json member_of(std::string_view json, const std::string& key) {
  try {
    return parse_json(json, "it").at(key);
  } catch (const Json::exception&) {
    return nullptr;
  } catch (const FormatError&) {
    return nullptr;
  }
}

}  // namespace

Json parse_json(std::string_view text, std::string_view subject) {
  std::string strict;
  std::size_t copied = 0;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char each = text[at];
    if (each == '"') {
      for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
    } else if (each == ']' || each == '}') {
      --depth;
    } else if ((each == '[' || each == '{') && ++depth > deepest_nesting) {
      throw FormatError(concat(subject, " has nesting deeper than the limit of ", deepest_nesting));
    }
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (each != word[0] || !text.substr(at).starts_with(word)) continue;
      strict.append(text.substr(copied, at - copied)).append(1, '"').append(word).append(1, '"');
      copied = at + word.size();
      at = copied - 1;
    }
  }
  return Json::parse(strict.append(text.substr(copied)));
}

// Only a string can hold these characters, and there each may be written as its code.
std::string dump_json(const OrderedJson& value) {
  std::string text;
  for (const char each : value.dump(-1, ' ', false, OrderedJson::error_handler_t::replace)) {
    if (each == '<' || each == '>' || each == '&') {
      text += each == '<' ? "\\u003c" : each == '>' ? "\\u003e" : "\\u0026";
    } else {
      text += each;
    }
  }
  return text;
}

std::string cause_of(const Json::exception& error) {
  const std::string_view what = error.what();
  return printable(shorten(what.substr(what.find("] ") + 2)));
}

std::optional<std::string> string_member(std::string_view json, const std::string& key) {
  const Json member = member_of(json, key);
  return member.is_string() ? std::optional(member.get<std::string>()) : std::nullopt;
}

std::optional<std::int64_t> integer_member(std::string_view json, const std::string& key) {
  const Json member = member_of(json, key);
  return member.is_number_integer() ? std::optional(member.get<std::int64_t>()) : std::nullopt;
}

std::optional<std::string> without_member(std::string_view json, const std::string& key) {
  if (json.find(key) == std::string_view::npos || member_of(json, key).is_null())
    return std::nullopt;
  Json object = parse_json(json, "it");
  object.erase(key);
  return object.dump(2) + '\n';
}

std::string as_in_json(const std::string& text) {
  return parse_json(dump_json(text), "it").get<std::string>();
}

}  // namespace larder::detail
