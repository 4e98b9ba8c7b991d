#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "cli/check/outcome.hpp"
#include "cli/check/watched_program.hpp"

namespace larder::cli {

/// Runs the trials in a program of their own, under deadlines. After one that hangs or crashes, it
/// starts that program again for the rest.
class Examiner {
 public:
  using Clock = WatchedProgram::Clock;

  struct Plan {
    std::filesystem::path program;
    std::filesystem::path folder;  ///< Empty, and for the trials' files.
    bool is_short = false;
    std::chrono::seconds for_each{};
    std::chrono::seconds for_all{};
  };

  /// `on_result` hears of each trial as it ends. `is_interrupted` is asked after every wait.
  Examiner(Plan plan, CheckOutcome& outcome,
           std::function<void(const CheckOutcome::Trial&)> on_result,
           std::function<bool()> is_interrupted);

  void run();

 private:
  /// Returns whether another start could get further.
  bool run_once();
  void take_news(const std::vector<std::string_view>& fields);
  void keep_output(std::string_view line);
  void end_trial(std::string result, std::string detail);

  Plan plan_;
  CheckOutcome& outcome_;
  std::function<void(const CheckOutcome::Trial&)> on_result_;
  std::function<bool()> is_interrupted_;
  Clock::time_point end_of_all_;
  Clock::time_point begun_;  ///< The present trial, or the wait for the next.
  std::size_t next_ = 0;
  bool is_in_trial_ = false;
};

}  // namespace larder::cli
