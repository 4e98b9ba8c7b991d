#include <larder/ledger/shelf.hpp>

#include <larder/ledger/track.hpp>

#include "core/text.hpp"
#include "ledger/refusal.hpp"
#include "ledger/state.hpp"
#include "ledger/stock_views.hpp"

namespace larder {
namespace {

thread_local detail::ShelfNode* innermost_scope = nullptr;

template <class Action>
auto with_drained_state(const Action& action) {
  detail::LedgerState& state = detail::ledger_state();
  const std::scoped_lock lock(state.mutex);
  const detail::Drained drained(state);
  return action(state);
}

}  // namespace

std::string Shelf::path() const { return node_->path(); }

Usage Shelf::usage(Where where) const {
  return with_drained_state([&](detail::LedgerState&) {
    const detail::Tally& tally = node_->tally[where];
    return Usage{.live = tally.granted, .peak = tally.peak, .count = tally.count};
  });
}

void Shelf::set_budget(Where where, std::size_t bytes) const {
  with_drained_state(
      [&](detail::LedgerState& state) { state.set_budget(node_->tally[where], bytes); });
}

std::size_t Shelf::budget(Where where) const {
  return with_drained_state([&](detail::LedgerState&) { return node_->tally[where].budget; });
}

Shelf shelf(std::string_view path) {
  detail::LedgerState& state = detail::ledger_state();
  const std::scoped_lock lock(state.mutex);
  return Shelf(&state.descend(state.root(), path, unlimited));
}

ShelfScope::ShelfScope(std::string_view path) : outer_(innermost_scope) {
  if constexpr (detail::ledger_enabled) {
    detail::LedgerState& state = detail::ledger_state();
    const std::scoped_lock lock(state.mutex);
    innermost_scope =
        &state.descend(outer_ != nullptr ? *outer_ : state.root(), path, detail::most_shelves);
  }
}

ShelfScope::~ShelfScope() { innermost_scope = outer_; }

detail::ShelfNode* detail::current_scope() noexcept { return innermost_scope; }

Tracked::Tracked(const detail::Request& request, const void* pointer, detail::Budgets budgets) {
  if constexpr (detail::ledger_enabled) {
    entry_.reset(new detail::Entry());
    detail::retry_on_refusal([&] { open_entry(*entry_, request, pointer, budgets); });
  }
}

void Tracked::Close::operator()(detail::Entry* entry) const noexcept {
  close_entry(*entry);
  delete entry;
}

Tracked track(std::string_view label, const void* pointer, std::size_t bytes, Where where) {
  detail::array_bytes(label, {&bytes, 1}, 1);
  detail::unshelve_stock_view(pointer, bytes);
  return {
      {.label = label, .bytes = bytes, .where = where, .provenance = detail::Provenance::foreign},
      pointer,
      detail::Budgets::enforce};
}

}  // namespace larder
