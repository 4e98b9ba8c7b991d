#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace larder::cli {

/// A child whose output and errors are read line by line. It is killed with this object, or with
/// this process.
class WatchedProgram {
 public:
  using Clock = std::chrono::steady_clock;

  WatchedProgram(std::vector<std::string> words, const std::filesystem::path& folder);
  WatchedProgram(const WatchedProgram&) = delete;
  WatchedProgram& operator=(const WatchedProgram&) = delete;
  ~WatchedProgram();

  /// Nothing once it has ended, at the deadline, or on a signal that has a handler.
  std::optional<std::string> next_line(Clock::time_point deadline);
  /// Its status as `waitpid` gives it, once `next_line` has seen its end.
  std::optional<int> status() const { return status_; }

 private:
  void reap_by(Clock::time_point deadline);

  pid_t child_ = -1;
  int output_ = -1;
  std::string unread_;
  std::optional<int> status_;
};

}  // namespace larder::cli
