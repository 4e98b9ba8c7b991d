#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace larder::cli {

/// What `larder check` found.
struct CheckOutcome {
  struct Trial {
    std::string name;
    /// "right", "wrong", "hung", "crashed" or "not run".
    std::string result = "not run";
    std::string detail{};
    double seconds = 0;
  };

  struct Timing {
    std::string name;
    std::string peer;
    double seconds = 0;
    double peer_seconds = 0;
  };

  std::vector<std::pair<std::string, std::string>> facts;
  std::vector<Trial> trials;
  std::vector<Timing> timings;
  /// What went wrong outside any trial.
  std::string problem;
  /// The end of what Kokkos, the driver and Larder printed.
  std::string output;

  bool is_right() const {
    return problem.empty() &&
           std::ranges::all_of(trials, [](const Trial& each) { return each.result == "right"; });
  }
};

}  // namespace larder::cli
