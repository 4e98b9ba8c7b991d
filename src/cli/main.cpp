// The `larder` program.

#include <algorithm>
#include <iomanip>
#include <iostream>

#include <larder/config.hpp>
#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "core/text.hpp"

namespace larder::cli {
namespace {

std::vector<Command> all_commands() {
  return {
      run_command(),   report_command(), diff_command(),    replay_command(), ls_command(),
      stats_command(), verify_command(), convert_command(), check_command(),
  };
}

void list_commands(std::ostream& out) {
  out << "usage: larder COMMAND [ARGUMENT...]\n\n";
  for (const Command& command : all_commands()) {
    out << "  " << std::left << std::setw(9) << command.name << command.summary << '\n';
  }
  out << "\n'larder COMMAND --help' describes a command, and 'larder --version' names the "
         "release.\n";
}

Command find_command(std::string_view name) {
  const std::vector<Command> commands = all_commands();
  const auto found = std::ranges::find(commands, name, &Command::name);
  if (found != commands.end()) return *found;
  throw UsageError(detail::concat("there is no ", name.starts_with('-') ? "option " : "command ",
                                  detail::quote(name), "; see 'larder --help'"));
}

int dispatch(std::span<char* const> words, int& failure_status) {
  if (words.empty()) {
    list_commands(std::cerr);
    return 2;
  }
  const std::string_view first = words.front();
  if (first == "--version") {
    std::cout << "larder " LARDER_VERSION_STRING "\n";
  } else if (first == "help" && words.size() > 1) {
    std::cout << help_of(find_command(words[1]));
  } else if (first == "help" || first == "--help" || first == "-h") {
    list_commands(std::cout);
  } else {
    const Command command = find_command(first);
    failure_status = command.failure_status;
    const Arguments arguments(command, words.subspan(1));
    if (!arguments.wants_help()) return command.run(arguments);
    std::cout << help_of(command);
  }
  return 0;
}

}  // namespace
}  // namespace larder::cli

int main(int count, char** words) {
  int failure_status = 1;
  try {
    const int status =
        larder::cli::dispatch({words + std::min(count, 1), words + count}, failure_status);
    if (!std::cout.flush()) throw larder::Error("standard output could not be written");
    return status;
  } catch (const std::exception& error) {
    std::cout.flush();
    larder::detail::say(error.what());
    return dynamic_cast<const larder::UsageError*>(&error) != nullptr ? 2 : failure_status;
  }
}
