#include "cli/command.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace larder::cli {
namespace {

using detail::concat;

std::string spelling(const Option& option) {
  return concat("--", option.name, option.value.empty() ? "" : " ", option.value);
}

}  // namespace

std::string usage_of(const Command& command) {
  return concat("usage: larder ", command.name, command.options.empty() ? "" : " [OPTION...]",
                command.operands.empty() ? "" : " ", command.operands);
}

std::string help_of(const Command& command) {
  std::size_t width = 0;
  for (const Option& option : command.options) width = std::max(width, spelling(option).size());
  std::string text = concat(usage_of(command), "\n\n", command.summary, '\n');
  if (!command.options.empty()) text += '\n';
  for (const Option& option : command.options) {
    const std::string left = spelling(option);
    text += concat("  ", left, std::string(width + 2 - left.size(), ' '), option.help, '\n');
  }
  return command.details.empty() ? text : concat(text, '\n', command.details, '\n');
}

}  // namespace larder::cli
