#pragma once

// Runs a program as a child, and stands in for it towards whoever started this process.

#include <string>
#include <vector>

#include <larder/core/error.hpp>

namespace larder::cli {

/// The program could not be started. `code` is the system's.
struct StartError : Error {
  StartError(const std::string& message, int error_code) : Error(message), code(error_code) {}
  int code;
};

/// Runs `words`, found as a shell would, with this process's environment, files and signal state.
/// Each signal that this process alone receives is passed on, and the program is killed if this
/// process is. Returns the status as `waitpid` gives it, with all signals still blocked.
/// The process must have one thread.
int supervise(const std::vector<std::string>& words);

/// Returns the program's exit code, or dies of the signal that it died of.
int end_like(int status);

}  // namespace larder::cli
