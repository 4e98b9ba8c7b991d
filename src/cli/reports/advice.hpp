#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/replay/simulation.hpp"

namespace larder::cli {

struct Recommendation {
  std::string variable;
  std::string value;
  std::string reason;
};

/// Settings that suit a trace, given its `simulation` under `settings`. A setting that would change
/// the outcome is tried on the trace before it is recommended.
std::vector<Recommendation> recommend(const std::filesystem::path& trace, const Settings& settings,
                                      const SimulatedMachine& machine, Simulation simulation);

}  // namespace larder::cli
