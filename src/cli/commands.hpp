#pragma once

#include "cli/command.hpp"

// The commands, each defined in the file of its name.
namespace larder::cli {

Command run_command();
Command report_command();
Command diff_command();
Command replay_command();

}  // namespace larder::cli
