#pragma once

#include <string>
#include <string_view>

namespace larder::detail {

/// Writes `label` with `#` for each number, so `history_17` and `t=0.25` stand for their like.
inline void write_pattern(std::string& pattern, std::string_view label) {
  const auto is_digit = [&](std::size_t at) {
    return at < label.size() && label[at] >= '0' && label[at] <= '9';
  };
  pattern.clear();
  for (std::size_t at = 0; at < label.size();) {
    if (!is_digit(at)) {
      pattern += label[at++];
      continue;
    }
    pattern += '#';
    while (is_digit(at) || (is_digit(at + 1) && label[at] == '.')) ++at;
  }
}

inline std::string pattern_of(std::string_view label) {
  std::string pattern;
  write_pattern(pattern, label);
  return pattern;
}

}  // namespace larder::detail
