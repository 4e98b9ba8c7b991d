#pragma once

#include <charconv>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace larder::detail {

/// Names a blob in its tag. A number and its decimal spelling are one name, so an array finds its
/// pages without making text, and a user still finds page 7 as the blob "7". "07" is another name.
class BlobName {
 public:
  BlobName(std::size_t number) : number_(number) {}  // NOLINT(google-explicit-constructor)
  explicit BlobName(std::string_view text) {
    const char* const end = text.data() + text.size();
    const bool is_padded = text.size() > 1 && text[0] == '0';
    if (!is_padded && std::from_chars(text.data(), end, number_).ptr == end && number_ != none)
      return;
    number_ = none;
    text_ = text;
  }

  std::optional<std::size_t> number() const {
    return number_ != none ? std::optional(number_) : std::nullopt;
  }
  std::string text() const { return number_ != none ? std::to_string(number_) : text_; }

  /// Numbers come first, ascending.
  auto operator<=>(const BlobName&) const = default;

  /// Consecutive numbers have consecutive hashes, so neighbouring pages never share a lock.
  struct Hash {
    std::size_t operator()(const BlobName& name) const noexcept {
      return name.number_ != none ? name.number_ : std::hash<std::string>()(name.text_);
    }
  };

 private:
  static constexpr std::size_t none = SIZE_MAX;

  std::size_t number_ = none;
  std::string text_;
};

}  // namespace larder::detail
