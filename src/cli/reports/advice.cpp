#include "cli/reports/advice.hpp"

#include <algorithm>
#include <bit>

#include "core/text.hpp"

namespace larder::cli {
namespace {

using detail::concat;
using detail::MiB;

std::string in_mebibytes(std::size_t bytes) {
  return concat(std::max<std::size_t>(detail::divide_up(bytes, MiB), 1), "MiB");
}

class Adviser {
 public:
  Adviser(const std::filesystem::path& trace, Settings settings, const SimulatedMachine& machine,
          Simulation simulation)
      : trace_(trace),
        settings_(std::move(settings)),
        machine_(machine),
        simulation_(std::move(simulation)) {}

  std::vector<Recommendation> advise() {
    lift_bounds();
    if (simulation_.sum(&PlaceOutcome::refusals) > 0) return advice_;
    if (!choose_places()) return advice_;
    bypass_large_blocks();
    advice_.push_back({"LARDER_POOL_MAX_CACHED",
                       in_mebibytes(simulation_.most(&PlaceOutcome::most_idle)),
                       "the most that a pool held idle between allocations, so it costs no call"});
    return advice_;
  }

 private:
  // The rest of the advice starts from a pool that the settings in force do not hold back.
  void lift_bounds() {
    const Settings defaults;
    const auto limit = [&](const Amount& amount) { return amount.of(machine_.capacity); };
    const bool limited = limit(settings_.pool_limit) < machine_.capacity;
    const bool blocks_bounded = settings_.pool_max_block_size != unlimited;
    const bool all_pooled = settings_.pool.values == defaults.pool.values;
    const bool cache_bounded =
        limit(settings_.pool_max_cached) < simulation_.most(&PlaceOutcome::peak_reserved);
    const bool lift_limit = limited && simulation_.sum(&PlaceOutcome::refusals) > 0;
    if (!lift_limit && !blocks_bounded && all_pooled && !cache_bounded) return;
    if (lift_limit) settings_.pool_limit = defaults.pool_limit;
    settings_.pool = defaults.pool;
    settings_.pool_max_block_size = unlimited;
    settings_.pool_max_cached = Amount();
    simulation_ = simulate(trace_, settings_, machine_);
    restate_places_ = !all_pooled;
    restate_block_size_ = blocks_bounded;
    if (lift_limit && simulation_.sum(&PlaceOutcome::refusals) == 0) {
      advice_.push_back({"LARDER_POOL_LIMIT", "none",
                         "the limit in force refuses allocations; without it a pool reserves " +
                             format_size(simulation_.most(&PlaceOutcome::peak_reserved))});
    }
  }

  // Returns whether any place is worth pooling.
  bool choose_places() {
    std::string worthwhile;
    for (const Where where : all_places) {
      const PlaceOutcome& place = simulation_.places[where];
      if (place.allocations == 0) continue;
      if (place.slabs < place.allocations) {
        worthwhile += concat(worthwhile.empty() ? "" : ",", name_of(where));
      } else {
        restate_places_ = true;
      }
    }
    if (worthwhile.empty()) {
      advice_.push_back({"LARDER_POOL", "none", "the pool would save this run no driver call"});
    } else if (restate_places_) {
      advice_.push_back({"LARDER_POOL", worthwhile, "only there does the pool save driver calls"});
    }
    return !worthwhile.empty();
  }

  void bypass_large_blocks() {
    Settings trial = settings_;
    trial.pool_max_block_size =
        std::bit_ceil(std::max(simulation_.most(&PlaceOutcome::largest_reuse), 2 * MiB));
    if (trial.pool_max_block_size < simulation_.most(&PlaceOutcome::largest_request)) {
      Simulation tried = simulate(trace_, trial, machine_);
      const auto no_worse = [&](auto figure) {
        return tried.sum(figure) <= simulation_.sum(figure);
      };
      if (no_worse(&PlaceOutcome::slabs) && no_worse(&PlaceOutcome::peak_reserved) &&
          no_worse(&PlaceOutcome::refusals)) {
        simulation_ = std::move(tried);
        advice_.push_back({"LARDER_POOL_MAX_BLOCK_SIZE", in_mebibytes(trial.pool_max_block_size),
                           "no larger block is reused, so those may as well go back at once"});
        return;
      }
    }
    if (restate_block_size_) {
      advice_.push_back(
          {"LARDER_POOL_MAX_BLOCK_SIZE", "none", "no block gains by bypassing the pool"});
    }
  }

  const std::filesystem::path& trace_;
  Settings settings_;
  const SimulatedMachine& machine_;
  Simulation simulation_;
  bool restate_places_ = false;
  bool restate_block_size_ = false;
  std::vector<Recommendation> advice_;
};

}  // namespace

std::vector<Recommendation> recommend(const std::filesystem::path& trace, const Settings& settings,
                                      const SimulatedMachine& machine, Simulation simulation) {
  if (simulation.sum(&PlaceOutcome::allocations) == 0) return {};
  return Adviser(trace, settings, machine, std::move(simulation)).advise();
}

}  // namespace larder::cli
