#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace larder::cli {

class Arguments;

struct Option {
  std::string_view name;   ///< Without its dashes.
  std::string_view value;  ///< What the help calls its value. Empty for a flag.
  std::string_view help;
};

/// One verb of the `larder` program.
struct Command {
  std::string_view name;
  std::string_view summary;   ///< One line for the list of commands.
  std::string_view operands;  ///< As the usage line shows them: `TRACE`, `FILE [NAME]`.
  std::size_t least_operands = 0;
  std::size_t most_operands = 0;
  std::vector<Option> options{};
  std::string_view details{};  ///< Ends the command's help.
  /// Whether all that follows the first operand is an operand, as a program's own options are.
  bool options_come_first = false;
  /// Returns the exit status. A `UsageError` gives status 2.
  int (*run)(const Arguments&) = nullptr;
  int failure_status = 1;  ///< For any other exception.
};

std::string usage_of(const Command& command);
std::string help_of(const Command& command);

}  // namespace larder::cli
