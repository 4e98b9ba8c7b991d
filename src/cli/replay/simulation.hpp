#pragma once

// Runs a trace through real pools, one for each place, over memory that is only counted.

#include <cstddef>
#include <filesystem>
#include <string>

#include <larder/core/settings.hpp>

#include "cli/reports/label_counts.hpp"

namespace larder::cli {

struct SimulatedMachine {
  std::size_t capacity = std::size_t{1} << 50;
  /// A trace has no kernels. Either all work has finished by each free, or none until a wait.
  bool busy = false;
};

struct PlaceOutcome {
  std::size_t allocations = 0;
  std::size_t frees = 0;
  std::size_t refusals = 0;
  std::size_t peak_live = 0;
  std::size_t peak_reserved = 0;
  std::size_t slabs = 0;
  std::size_t waits = 0;
  std::size_t most_idle = 0;  ///< Just before an allocation, so not counting the final frees.
  std::size_t largest_request = 0;
  std::size_t largest_reuse = 0;  ///< The largest request that took no new slab.

  std::size_t stock_calls() const { return allocations + frees; }
  /// Each slab is given back in the end.
  std::size_t pooled_calls() const { return 2 * slabs; }
};

struct Simulation {
  std::size_t events = 0;
  PerPlace<PlaceOutcome> places;
  std::string shortfall;  ///< Why the trace ends early. Empty if it is complete.

  std::size_t sum(std::size_t PlaceOutcome::* figure) const;
  std::size_t most(std::size_t PlaceOutcome::* figure) const;
};

/// Also fills `labels`, if given. Throws `FormatError`.
Simulation simulate(const std::filesystem::path& trace, const Settings& settings,
                    const SimulatedMachine& machine, LabelCounts* labels = nullptr);

}  // namespace larder::cli
