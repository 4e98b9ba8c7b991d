#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace larder::detail {

/// Walks through JSON text. Each call consumes one value, or throws a `FormatError` with the byte
/// at which the text is not what was asked for.
class JsonCursor {
 public:
  /// `name` is how errors refer to the text.
  JsonCursor(std::string_view text, std::string name) : text_(text), name_(std::move(name)) {}

  /// `member` and `element` must each consume one value.
  void object(const std::function<void(const std::string& key)>& member);
  void array(const std::function<void()>& element);
  std::string string();
  std::size_t whole_number();
  void skip(int depth = 0);

  [[noreturn]] void fail(std::string_view expected) const;

 private:
  char peek();
  bool accept(char token);
  void sequence(char opener, char closer, const std::function<void()>& item);
  char32_t code_unit();
  void unescape(std::string& out);

  std::string_view text_;
  std::string name_;
  std::size_t at_ = 0;
};

}  // namespace larder::detail
