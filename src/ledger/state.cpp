#include "ledger/state.hpp"

#include <cstdlib>

#include <larder/core/messages.hpp>

#include "core/immortal.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "ledger/failure.hpp"
#include "ledger/findings/watch.hpp"
#include "ledger/run.hpp"

namespace larder::detail {
namespace {

std::map<Tally*, std::size_t> budgets_in(LedgerState& state, const Settings& from) {
  std::vector<Budget> budgets = from.budgets;
  budgets.push_back({"", from.limit_host, Where::host});
  budgets.push_back({"", from.limit_device, Where::device});
  std::map<Tally*, std::size_t> limits;
  for (const Budget& budget : budgets) {
    if (budget.bytes == unlimited) continue;
    ShelfNode& shelf = state.descend(state.root(), budget.shelf, unlimited);
    for (const Where where : all_places) {
      if (budget.where.value_or(where) == where) limits[&shelf.tally[where]] = budget.bytes;
    }
  }
  return limits;
}

// A budget that the settings leave as it was keeps what the program has made of it since.
void change_budgets(LedgerState& state, const Settings& before, const Settings& wanted) {
  auto old = budgets_in(state, before);
  for (const auto& [tally, bytes] : budgets_in(state, wanted)) {
    const auto same = old.extract(tally);
    if (same.empty() || same.mapped() != bytes) state.set_budget(*tally, bytes);
  }
  for (const auto& [tally, bytes] : old) state.set_budget(*tally, unlimited);
}

void apply(LedgerState& state, const Settings& wanted) {
  const std::scoped_lock lock(state.mutex);
  const Settings* const before = state.applied.load();
  if (before == &wanted) return;
  state.journal.configure(wanted);
  state.is_tracing = state.journal.is_tracing();
  state.seeks_findings = wants_findings(wanted);
  if (!wanted.report.empty()) report_on_crash();
  if (before == nullptr) {
    state.resident_at_start = resident_bytes();
    (void)std::atexit(begin_exit);
  }
  const Drained drained(state);
  change_budgets(state, before != nullptr ? *before : Settings(), wanted);
  state.watch_from = 0;
  state.applied = &wanted;
}

// Removes the first name of a path, and the separator after it. Spaces around a name do not count.
std::string_view take_name(std::string_view& path) {
  const std::string_view before_slash = path.substr(0, path.find('/'));
  const std::string_view name = before_slash.substr(0, before_slash.find("::"));
  path.remove_prefix(std::min(path.size(), name.size() + (name == before_slash ? 1 : 2)));
  return strip(name);
}

}  // namespace

std::string ShelfNode::path() const {
  std::string path = name;
  for (const ShelfNode* above = parent; above != nullptr && above->depth > 0;
       above = above->parent) {
    path.insert(0, above->name + '/');
  }
  return path;
}

ShelfNode& LedgerState::descend(ShelfNode& from, std::string_view path, std::size_t limit) {
  ShelfNode* shelf = &from;
  while (!path.empty() && shelf->depth < deepest_shelf) {
    const std::string_view word = take_name(path);
    if (word.empty()) continue;
    const std::string name = shorten(word);
    auto child = shelf->children.find(name);
    if (child == shelf->children.end()) {
      if (shelves.size() >= limit) break;
      if (shelves.size() >= most_shelves) ++late_shelves;
      shelves.push_back({.name = name, .parent = shelf, .depth = shelf->depth + 1});
      child = shelf->children.emplace(name, &shelves.back()).first;
    }
    shelf = child->second;
  }
  return *shelf;
}

ShelfNode& LedgerState::descend_without_repeats(ShelfNode& from, std::string_view path,
                                                std::size_t limit) {
  for (std::string_view rest = path; !rest.empty(); path = rest) {
    const std::string_view name = take_name(rest);
    const ShelfNode* above = &from;
    while (above != nullptr && above->name != name) above = above->parent;
    if (above == nullptr) break;
  }
  return descend(from, path, limit);
}

void LedgerState::set_budget(Tally& tally, std::size_t bytes) {
  tally.budget = bytes;
  any_budget = true;
  note_if_overdrawn(tally);
}

LedgerState& ledger_state_unchecked() noexcept { return immortal<LedgerState>(); }

LedgerState& ledger_state() {
  LedgerState& state = ledger_state_unchecked();
  const Settings& wanted = settings();
  if (state.applied.load(std::memory_order_acquire) != &wanted) [[unlikely]] {
    apply(state, wanted);
  }
  return state;
}

void add_to_trace(const TraceRecord& record) noexcept {
  if (!is_tracing()) return;
  LedgerState& state = ledger_state_unchecked();
  const std::scoped_lock lock(state.mutex);
  state.journal.trace(state, record);
}

Drained::Drained(LedgerState& state) noexcept : state_(state) {
  for (Shard& shard : state_.shards) {
    shard.lock.lock();
    for (Account* const account : shard.undrained) {
      for (const Where where : all_places) {
        Account::Line& line = account->lines[where];
        if (line.credit == 0 && line.count_change == 0) continue;
        for (ShelfNode* shelf = account->shelf; shelf != nullptr; shelf = shelf->parent) {
          shelf->tally[where].granted -= line.credit;
          shelf->tally[where].count += line.count_change;
        }
        line.credit = line.count_change = 0;
      }
      state_.ranking.note_change(*account->shelf);
      account->undrained = false;
    }
    shard.undrained.clear();
  }
}

Drained::~Drained() {
  for (Shard& shard : state_.shards) shard.lock.unlock();
}

}  // namespace larder::detail
