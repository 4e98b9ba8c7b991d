#pragma once

#include <filesystem>
#include <string>

#include "core/system/system.hpp"

namespace larder::tool {

/// The pattern of a report or a trace. Without `%r`, ranks after the first put theirs before the
/// ending, so that they do not write over each other.
inline std::string apart_from_other_ranks(const std::string& pattern) {
  if (pattern.empty() || detail::process_rank() == 0) return pattern;
  for (std::size_t at = pattern.find('%'); at != pattern.npos; at = pattern.find('%', at + 1)) {
    if (pattern[at + 1] == 'r') return pattern;
    if (pattern[at + 1] == '%') ++at;
  }
  const std::string ending = std::filesystem::path(pattern).extension();
  return pattern.substr(0, pattern.size() - ending.size()) + ".%r" + ending;
}

}  // namespace larder::tool
