#include "ledger/unused_budgets.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "ledger/state.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t most_near_matches = 3;

bool was_used(const ShelfNode& shelf, std::optional<Where> place = std::nullopt) {
  return std::ranges::any_of(all_places, [&](Where where) {
    const Tally& tally = shelf.tally[where];
    return place.value_or(where) == where && (tally.peak > 0 || tally.has_been_refused);
  });
}

// A shelf is near if its path is, or if its own name is: a scope or a region may stand above it.
std::string near_matches(const LedgerState& state, const ShelfNode& wanted) {
  const std::string path = lowercase(wanted.path());
  const std::string name = lowercase(wanted.name);
  std::vector<std::pair<std::size_t, std::string>> near;
  for (const ShelfNode& shelf : state.shelves) {
    if (shelf.depth == 0 || !was_used(shelf)) continue;
    const std::size_t by_path = edit_distance(path, lowercase(shelf.path()));
    const std::size_t by_name = edit_distance(name, lowercase(shelf.name)) + 1;
    const std::size_t distance = std::min(by_path, by_name);
    if (distance <= 1 + name.size() / 3) near.emplace_back(distance, shelf.path());
  }
  std::ranges::sort(near);
  near.resize(std::min(near.size(), most_near_matches));
  std::string listed;
  for (const auto& [distance, match] : near)
    listed += (listed.empty() ? "" : " or ") + quote(match);
  return listed;
}

std::string advice_on(const LedgerState& state, const ShelfNode& shelf) {
  std::string places;
  for (const Where where : all_places) {
    if (was_used(shelf, where)) places += concat(places.empty() ? "" : " and ", name_of(where));
  }
  if (!places.empty()) return concat("that shelf was used only in ", places, " memory");
  const std::string matches = near_matches(state, shelf);
  if (!matches.empty()) return concat("did you mean ", matches, '?');
  return "a View's shelf is its label up to the last / or ::, and a report lists the shelves";
}

}  // namespace

std::vector<std::string> unused_budgets() {
  LedgerState& state = ledger_state_unchecked();
  const std::scoped_lock lock(state.mutex);
  if (state.applied.load() == nullptr) return {};
  const Settings& applied = *state.applied;
  std::vector<std::string> warnings;
  for (const Budget& budget : applied.budgets) {
    if (budget.bytes == unlimited) continue;
    const ShelfNode& shelf = state.descend(state.root(), budget.shelf, unlimited);
    if (was_used(shelf, budget.where)) continue;
    warnings.push_back(
        concat("the budget in LARDER_BUDGETS for ",
               shelf.depth == 0 ? "the root shelf" : "the shelf " + quote(budget.shelf),
               budget.where ? concat(" in ", name_of(*budget.where), " memory") : "",
               " was never used; ", advice_on(state, shelf)));
  }
  if (applied.limit_device_percent && applied.limit_device == unlimited &&
      was_used(state.root(), Where::device)) {
    warnings.emplace_back(
        "the percentage in LARDER_LIMIT_DEVICE was never applied, as only Larder's own spaces and "
        "pool can ask the device for its size; give a size");
  }
  return warnings;
}

}  // namespace larder::detail
