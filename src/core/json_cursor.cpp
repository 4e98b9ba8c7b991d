#include "core/json_cursor.hpp"

#include <algorithm>
#include <charconv>

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr int deepest_json = 64;

void append_utf8(std::string& out, char32_t code) {
  const int extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const unsigned lead = extra == 0 ? 0 : 0xFF80U >> extra;
  out += static_cast<char>(lead | code >> (6 * extra));
  for (int i = extra - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

}  // namespace

void JsonCursor::fail(std::string_view expected) const {
  throw FormatError(
      at_ >= text_.size()
          ? detail::concat(name_, " is truncated at byte ", text_.size())
          : detail::concat(name_, " is damaged at byte ", at_, ": expected ", expected));
}

char JsonCursor::peek() {
  at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
  return at_ < text_.size() ? text_[at_] : '\0';
}

bool JsonCursor::accept(char token) {
  const bool found = peek() == token;
  at_ += found ? 1 : 0;
  return found;
}

void JsonCursor::sequence(char opener, char closer, const std::function<void()>& item) {
  if (!accept(opener)) fail(std::string(1, opener));
  if (accept(closer)) return;
  do {
    item();
  } while (accept(','));
  if (!accept(closer)) fail(detail::concat("a comma or ", closer));
}

void JsonCursor::object(const std::function<void(const std::string&)>& member) {
  sequence('{', '}', [&] {
    const std::string key = string();
    if (!accept(':')) fail("a colon");
    member(key);
  });
}

void JsonCursor::array(const std::function<void()>& element) { sequence('[', ']', element); }

char32_t JsonCursor::code_unit() {
  const std::string_view digits = text_.substr(at_, 4);
  unsigned unit = 0;
  const char* const end =
      std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16).ptr;
  at_ += static_cast<std::size_t>(end - digits.data());
  if (end - digits.data() != 4) fail("four hexadecimal digits");
  return unit;
}

void JsonCursor::unescape(std::string& out) {
  constexpr std::string_view letters = "\"\\/bfnrtu";
  const std::size_t which = at_ < text_.size() ? letters.find(text_[at_]) : letters.npos;
  if (which == letters.npos) fail("an escape");
  ++at_;
  if (letters[which] != 'u') {
    out += "\"\\/\b\f\n\r\t"[which];
    return;
  }
  char32_t code = code_unit();
  if ((code & 0xFC00) == 0xD800 && text_.substr(at_).starts_with("\\u")) {
    at_ += 2;
    code = 0x10000 + ((code & 0x3FF) << 10) + (code_unit() & 0x3FF);
  }
  append_utf8(out, code);
}

std::string JsonCursor::string() {
  if (!accept('"')) fail("a string");
  for (std::string out; at_ < text_.size();) {
    const char letter = text_[at_++];
    if (letter == '"') return out;
    if (letter == '\\') {
      unescape(out);
    } else {
      out += letter;
    }
  }
  fail("a quote");
}

std::size_t JsonCursor::whole_number() {
  peek();
  std::size_t number = 0;
  const auto [end, status] =
      std::from_chars(text_.data() + at_, text_.data() + text_.size(), number);
  if (status != std::errc{}) fail("a whole number");
  at_ = static_cast<std::size_t>(end - text_.data());
  return number;
}

void JsonCursor::skip(int depth) {
  if (depth > deepest_json) fail("less nesting");
  const char first = peek();
  if (first == '{') {
    object([&](const std::string&) { skip(depth + 1); });
  } else if (first == '[') {
    array([&] { skip(depth + 1); });
  } else if (first == '"') {
    string();
  } else {
    const std::size_t end = std::min(text_.find_first_of(",]} \t\r\n", at_), text_.size());
    if (end == at_) fail("a value");
    at_ = end;
  }
}

}  // namespace larder::detail
