#pragma once

#include "cli/command.hpp"

// The commands, each defined in the file of its name.
namespace larder::cli {

Command run_command();
Command check_command();
Command report_command();
Command diff_command();
Command replay_command();
Command ls_command();
Command stats_command();
Command verify_command();
Command convert_command();

}  // namespace larder::cli
