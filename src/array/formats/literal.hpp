#pragma once

#include <charconv>
#include <utility>

#include <larder/array/section.hpp>
#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {

/// Reads the Python literals of a .npy header. What fails is a `FormatError`.
class Literal {
 public:
  explicit Literal(std::string_view text) : rest_(text) {}

  bool skip(std::string_view token) {
    rest_ = strip(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!skip(token)) fail(quote(token));
  }

  std::string_view string() {
    const char mark = skip("'") ? '\'' : skip("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(mark);
    if (mark == '\0' || end == std::string_view::npos) fail("a string");
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  bool boolean() {
    if (skip("True")) return true;
    if (!skip("False")) fail("True or False");
    return false;
  }

  std::vector<std::size_t> shape() {
    std::vector<std::size_t> extents;
    expect("(");
    list(")", [&] {
      if (extents.size() == most_header_axes) fail(concat("at most ", most_axes, " axes"));
      extents.push_back(number());
    });
    return extents;
  }

  // Items between commas, up to `close`.
  template <class Item>
  void list(std::string_view close, const Item& item) {
    while (!skip(close)) {
      item();
      if (skip(",")) continue;
      expect(close);
      return;
    }
  }

 private:
  static constexpr std::size_t most_header_axes = 64;

  std::size_t number() {
    rest_ = strip(rest_);
    std::size_t value = 0;
    const char* const first = std::to_address(rest_.begin());
    const auto [end, status] = std::from_chars(first, first + rest_.size(), value);
    if (status == std::errc::result_out_of_range) throw FormatError("an extent of it overflows");
    if (status != std::errc{}) fail("an extent");
    rest_.remove_prefix(static_cast<std::size_t>(end - first));
    skip("L");  // Python 2 wrote it after long integers.
    return value;
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw FormatError(
        concat("its header is damaged: expected ", expected, " at ", quote(rest_.substr(0, 24))));
  }

  std::string_view rest_;
};

/// As Python writes a tuple.
inline std::string shape_literal(const std::vector<std::size_t>& shape) {
  std::string text = "(";
  for (const std::size_t extent : shape) text += concat(text.size() > 1 ? ", " : "", extent);
  return text + (shape.size() == 1 ? ",)" : ")");
}

}  // namespace larder::detail
