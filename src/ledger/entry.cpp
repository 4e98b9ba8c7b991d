// Opens and closes entries: the ledger's hot path. state.hpp has the invariants.

#include <larder/ledger/detail/entry.hpp>

#include <algorithm>
#include <cstring>
#include <optional>

#include "core/immortal.hpp"
#include "core/text.hpp"
#include "ledger/findings/watch.hpp"
#include "ledger/quick_entry.hpp"
#include "ledger/refusal.hpp"
#include "ledger/run.hpp"
#include "ledger/state.hpp"

namespace larder::detail {
namespace {

// The part of a label that names a shelf.
[[gnu::always_inline]] inline std::string_view prefix_of(std::string_view label) {
  for (std::size_t end = label.size(); end-- > 0;) {
    if (label[end] > ':') continue;
    if (label[end] == '/') return {label.data(), end};
    if (label[end] == ':' && end > 0 && label[end - 1] == ':') return {label.data(), end - 1};
  }
  return {};
}

template <class Word>
Word word_at(const char* text) {
  Word word;
  std::memcpy(&word, text, sizeof word);
  return word;
}

// The first and the last bytes of a text, which are all of a short one.
struct Ends {
  [[gnu::always_inline]] explicit Ends(std::string_view text) {
    const char* const end = text.data() + text.size();
    if (text.size() >= 8) {
      first = word_at<std::uint64_t>(text.data());
      last = word_at<std::uint64_t>(end - 8);
    } else if (text.size() >= 4) {
      first = word_at<std::uint32_t>(text.data());
      last = word_at<std::uint32_t>(end - 4);
    } else {
      for (const char letter : text) first = first << 8U | static_cast<unsigned char>(letter);
    }
  }
  bool operator==(const Ends&) const = default;

  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

// Labels are too short for a call to `memcmp` to pay.
[[gnu::always_inline]] inline bool are_equal(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.size() <= 16 ? Ends(a) == Ends(b) : a == b);
}

// Finds a request's account, through a shard's shortcuts where it can.
class Route {
 public:
  [[gnu::always_inline]] explicit Route(const Request& request)
      : scope_(request.shelf != nullptr ? request.shelf
               : request.in_scope       ? current_scope()
                                        : request.scope),
        regions_(request.in_regions && request.shelf == nullptr ? current_region() : nullptr),
        prefix_(request.shelf != nullptr ? std::string_view() : prefix_of(request.label)) {
    const Ends ends(prefix_);
    const std::uint64_t hash = reinterpret_cast<std::uintptr_t>(scope_) +
                               reinterpret_cast<std::uintptr_t>(regions_) + ends.first * 31 +
                               ends.last + prefix_.size();
    index_ = hash * 0x9E3779B97F4A7C15 >> (64 - Shard::shortcut_bits);
  }

  // Needs the shard's lock.
  [[gnu::always_inline]] Account* known_account(const LedgerState& state,
                                                const Shard& shard) const {
    const Shard::Shortcut& shortcut = shard.shortcuts[index_];
    const bool same = shortcut.scope == scope_ && shortcut.regions == regions_ &&
                      are_equal(shortcut.prefix, prefix_) &&
                      shortcut.late_shelves == state.late_shelves.load(std::memory_order_relaxed);
    return same ? shortcut.account : nullptr;
  }

  // Needs `LedgerState::mutex`, which all that change shortcuts hold.
  Account& account(LedgerState& state) const {
    std::atomic<Shard*>& slot = state.shard_of_slot[thread_slot()];
    if (slot.load() == nullptr) slot = &state.shards.emplace_back(slot_locks[thread_slot()]);
    Shard& shard = *slot;
    if (Account* const known = known_account(state, shard)) return *known;
    ShelfNode& shelf = find_shelf(state);
    const std::scoped_lock lock(shard.lock);
    if (shard.undrained.capacity() <= shard.accounts.size()) {
      shard.undrained.reserve(2 * shard.accounts.size() + 8);
    }
    Account& account = shard.accounts.try_emplace(&shelf, Account{&shelf, &shard}).first->second;
    if (prefix_.size() <= longest_label) {
      shard.shortcuts[index_] = {scope_, regions_, std::string(prefix_), &account,
                                 state.late_shelves};
    }
    return account;
  }

 private:
  // Libraries spell out their whole name in each region and label, so repeats are left out.
  ShelfNode& find_shelf(LedgerState& state) const {
    ShelfNode* shelf = scope_ != nullptr ? scope_ : &state.root();
    if (regions_ == nullptr) return state.descend(*shelf, prefix_, most_shelves);
    for (const std::string_view region : open_regions()) {
      shelf = &state.descend_without_repeats(*shelf, region, most_shelves);
    }
    return state.descend_without_repeats(*shelf, prefix_, most_shelves);
  }

  ShelfNode* scope_;
  const std::string* regions_;
  std::string_view prefix_;
  std::size_t index_;
};

Shard* own_shard(LedgerState& state) {
  return state.shard_of_slot[thread_slot()].load(std::memory_order_acquire);
}

[[gnu::noinline]] void mark_undrained(Account& account) {
  account.shard->undrained.push_back(&account);
  account.undrained = true;
}

// Needs the shard's lock.
void link(LedgerState& state, Entry& entry, Account& account) {
  entry.account = &account;
  entry.peak_number = state.peaks[entry.where].number;
  entry.previous = nullptr;
  entry.next = std::exchange(account.shard->live, &entry);
  if (entry.next != nullptr) entry.next->previous = &entry;
}

// Needs the shard's lock, and enough credit.
[[gnu::always_inline]] inline void spend(LedgerState& state, Entry& entry, Account& account) {
  account.lines[entry.where].credit -= entry.bytes;
  ++account.lines[entry.where].count_change;
  if (!account.undrained) mark_undrained(account);
  link(state, entry, account);
}

// The first shelf from `shelf` up that `bytes` more would take past `limit`.
const ShelfNode* first_over(const ShelfNode* shelf, Where where, std::size_t bytes,
                            std::size_t Tally::* limit) {
  while (shelf != nullptr && shelf->tally[where].granted + bytes <= shelf->tally[where].*limit) {
    shelf = shelf->parent;
  }
  return shelf;
}

// Grants credit where that is safe without knowing what other accounts hold.
bool open_within_peaks(LedgerState& state, Entry& entry, Account& account, std::int64_t now) {
  const std::scoped_lock lock(account.shard->lock);
  std::size_t& credit = account.lines[entry.where].credit;
  const std::size_t needed = entry.bytes - std::min(entry.bytes, credit);
  if (first_over(account.shelf, entry.where, needed, &Tally::peak) != nullptr ||
      first_over(account.shelf, entry.where, needed, &Tally::budget) != nullptr) {
    return false;
  }
  for (ShelfNode* shelf = account.shelf; shelf != nullptr; shelf = shelf->parent) {
    shelf->tally[entry.where].granted += needed;
  }
  credit += needed;
  account.shard->last_event = now;
  spend(state, entry, account);
  return true;
}

// Needs the state drained.
std::optional<std::string> refusal_by_budget(const Account& account, const Request& request) {
  if (request.bytes == 0) return std::nullopt;
  const ShelfNode* const shelf =
      first_over(account.shelf, request.where, request.bytes, &Tally::budget);
  if (shelf == nullptr) return std::nullopt;
  for (ShelfNode* asked = account.shelf; asked != nullptr; asked = asked->parent) {
    asked->tally[request.where].has_been_refused = true;
  }
  const Tally& tally = shelf->tally[request.where];
  return budget_obstacle(shelf->path(), request.where, tally.budget, tally.granted);
}

// Needs the state drained.
void count_exactly(LedgerState& state, const Entry& entry) {
  for (ShelfNode* shelf = entry.account->shelf; shelf != nullptr; shelf = shelf->parent) {
    Tally& tally = shelf->tally[entry.where];
    tally.granted += entry.bytes;
    tally.peak = std::max(tally.peak, tally.granted);
    ++tally.count;
    state.note_if_overdrawn(tally);
  }
  state.ranking.note_change(*entry.account->shelf);
}

// Needs the state drained.
void open_exactly(LedgerState& state, Entry& entry, Account& account) {
  link(state, entry, account);
  Tally& total = state.root().tally[entry.where];
  if (total.granted + entry.bytes > total.peak) {
    state.peaks[entry.where] = {state.peaks[entry.where].number + 1, precise_time()};
  }
  count_exactly(state, entry);
}

// Needs the state drained. Returns what is to be said once the locks are free.
Journal::Notice observe(LedgerState& state, TraceKind kind, const Entry& entry) {
  state.timeline.sample_after_event(state);
  std::erase_if(state.overdrawn,
                [](const Tally* tally) { return tally->granted <= tally->budget; });
  const bool watch_all = state.journal.active() || !state.overdrawn.empty();
  state.watch_from = watch_all ? 0 : state.timeline.next_sample();
  return state.journal.record(state, kind, entry);
}

// Needs this thread's lock.
[[gnu::always_inline]] inline Account* credit_for(LedgerState& state, const Request& request) {
  Shard* const shard = own_shard(state);
  const std::int64_t now = coarse_time();
  if (shard == nullptr || now >= state.watch_from.load(std::memory_order_relaxed)) return nullptr;
  Account* const account = Route(request).known_account(state, *shard);
  if (account == nullptr || account->lines[request.where].credit < request.bytes) return nullptr;
  shard->last_event = now;
  return account;
}

[[gnu::noinline]] void set_label(Entry& entry, std::string_view label) {
  if (label.size() <= longest_label) {
    entry.label = label;
  } else {
    entry.label = shorten(label);
  }
}

[[gnu::always_inline]] inline void fill_in(Entry& entry, const Request& request) {
  if (!are_equal(entry.label, request.label)) set_label(entry, request.label);
  entry.element = request.element;
  entry.region = current_region();
  entry.bytes = request.bytes;
  entry.where = request.where;
  entry.provenance = request.provenance;
  entry.site = nullptr;
  entry.series = nullptr;
}

[[gnu::noinline]] void open_slowly(LedgerState& state, Entry& entry, const Request& request,
                                   Budgets budgets) {
  const std::int64_t now = coarse_time();
  std::optional<std::string> obstacle;
  Journal::Notice notice;
  {
    const std::scoped_lock lock(state.mutex);
    Account& account = Route(request).account(state);
    const bool watched = now >= state.watch_from.load(std::memory_order_relaxed);
    if (!watched && open_within_peaks(state, entry, account, now)) return;
    const Drained drained(state);
    if (budgets == Budgets::enforce) obstacle = refusal_by_budget(account, request);
    if (!obstacle) {
      if (watched) state.timeline.sample_before_event(state);
      open_exactly(state, entry, account);
      account.shard->last_event = now;
      if (!watched) return;
      notice = observe(state, TraceKind::allocate, entry);
    }
  }
  if (obstacle) refuse(request, *obstacle);
  notice.say();
}

// Keeps an allocation that was live at the peak for the report. Needs the shard's lock.
[[gnu::noinline]] void remember(Entry& entry, std::uint64_t peak_number) noexcept {
  Account::Line& line = entry.account->lines[entry.where];
  if (std::exchange(line.peak_number, peak_number) != peak_number) line.left_since_peak = 0;
  line.left_since_peak += entry.bytes;

  Departed& departed = entry.account->shard->departed[entry.where];
  if (std::exchange(departed.peak_number, peak_number) != peak_number) departed.heap.clear();
  if (departed.heap.size() == listed_views) {
    if (entry.bytes <= departed.heap.front().bytes) return;
    std::ranges::pop_heap(departed.heap, std::greater{}, &Holding::bytes);
    departed.heap.pop_back();
  }
  try {
    departed.heap.push_back(entry);
    std::ranges::push_heap(departed.heap, std::greater{}, &Holding::bytes);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the shelf's sum still has it.
  }
}

// Needs the shard's lock.
[[gnu::always_inline]] inline void unlink(LedgerState& state, Entry& entry,
                                          std::int64_t now) noexcept {
  Account& account = *entry.account;
  (entry.previous != nullptr ? entry.previous->next : account.shard->live) = entry.next;
  if (entry.next != nullptr) entry.next->previous = entry.previous;
  account.lines[entry.where].credit += entry.bytes;
  --account.lines[entry.where].count_change;
  account.shard->last_event = now;
  if (!account.undrained) mark_undrained(account);
  if (const std::uint64_t peak_number = state.peaks[entry.where].number;
      entry.peak_number < peak_number) {
    remember(entry, peak_number);
  }
}

[[gnu::noinline]] void close_slowly(LedgerState& state, Entry& entry, std::int64_t now) noexcept {
  Journal::Notice notice;
  {
    const std::scoped_lock lock(state.mutex);
    {
      const Drained drained(state);
      state.timeline.sample_before_event(state);
      unlink(state, entry, now);
    }
    const Drained drained(state);
    notice = observe(state, TraceKind::free, entry);
  }
  notice.say();
}

}  // namespace

void check_budgets(const Request& request) {
  LedgerState& state = ledger_state();
  if (!state.any_budget.load(std::memory_order_relaxed)) return;
  const Route route(request);
  if (Shard* const shard = own_shard(state)) {
    const std::scoped_lock lock(shard->lock);
    const Account* const account = route.known_account(state, *shard);
    if (account != nullptr && account->lines[request.where].credit >= request.bytes) return;
  }
  std::optional<std::string> obstacle;
  {
    const std::scoped_lock lock(state.mutex);
    const Account& account = route.account(state);
    if (first_over(account.shelf, request.where, request.bytes, &Tally::budget) == nullptr) return;
    const Drained drained(state);
    obstacle = refusal_by_budget(account, request);
  }
  if (obstacle) refuse(request, *obstacle);
}

Headroom headroom_for(const Request& request) {
  LedgerState& state = ledger_state();
  Headroom left;
  if (!state.any_budget.load(std::memory_order_relaxed)) return left;
  const std::scoped_lock lock(state.mutex);
  const Account& account = Route(request).account(state);
  const Drained drained(state);
  for (const ShelfNode* shelf = account.shelf; shelf != nullptr; shelf = shelf->parent) {
    const Tally& tally = shelf->tally[request.where];
    if (tally.budget == unlimited) continue;
    if (left.shelf == nullptr) left.shelf = shelf;
    left.budget = std::min(left.budget, tally.budget);
    left.bytes = std::min(left.bytes, tally.budget - std::min(tally.budget, tally.granted));
  }
  return left;
}

bool would_make_room(const Request& held, const Request& wanted) {
  LedgerState& state = ledger_state();
  const std::scoped_lock lock(state.mutex);
  const ShelfNode* holder = Route(held).account(state).shelf;
  const ShelfNode* obstacle = Route(wanted).account(state).shelf;
  const Drained drained(state);
  if (const ShelfNode* const over =
          first_over(obstacle, wanted.where, wanted.bytes, &Tally::budget))
    obstacle = over;
  while (obstacle != nullptr && obstacle->tally[wanted.where].budget == unlimited)
    obstacle = obstacle->parent;
  while (holder != nullptr && holder != obstacle) holder = holder->parent;
  return holder != nullptr;
}

Account* find_credit(Entry& entry, const Request& request, const Settings& in_force) {
  LedgerState& state = immortal<LedgerState>();
  if (state.applied.load(std::memory_order_acquire) != &in_force ||
      state.seeks_findings.load(std::memory_order_relaxed))
    return nullptr;
  fill_in(entry, request);
  return credit_for(state, request);
}

void open_on_credit(Entry& entry, Account& account, const void* address) noexcept {
  entry.address = address;
  spend(immortal<LedgerState>(), entry, account);
}

bool close_under(const SpinLock& held, Entry& entry) noexcept {
  if (entry.account == nullptr) return true;
  LedgerState& state = immortal<LedgerState>();
  const std::int64_t now = coarse_time();
  if (&entry.account->shard->lock != &held || entry.series != nullptr ||
      now >= state.watch_from.load(std::memory_order_relaxed))
    return false;
  unlink(state, entry, now);
  entry.account = nullptr;
  return true;
}

void open_entry(Entry& entry, const Request& request, const void* address, Budgets budgets) {
  LedgerState& state = ledger_state();
  fill_in(entry, request);
  entry.address = address;
  if (state.seeks_findings.load(std::memory_order_relaxed)) prepare_to_watch(entry);
  std::unique_lock<SpinLock> lock(slot_locks[thread_slot()]);
  Account* const account = credit_for(state, request);
  if (account != nullptr) spend(state, entry, *account);
  lock.unlock();
  if (account == nullptr) open_slowly(state, entry, request, budgets);
  if (entry.series != nullptr) watch_allocation(entry);
}

void close_entry(Entry& entry) noexcept {
  if (entry.account == nullptr) return;
  LedgerState& state = immortal<LedgerState>();
  Series* const series = std::exchange(entry.series, nullptr);
  std::unique_lock lock(entry.account->shard->lock);
  const bool is_closed = close_under(*lock.mutex(), entry);
  lock.unlock();
  if (!is_closed) close_slowly(state, entry, coarse_time());
  entry.account = nullptr;
  if (series != nullptr) watch_free(*series, entry);
}

ShelfNode* shelf_of(const Entry& entry) noexcept {
  return entry.account != nullptr ? entry.account->shelf : nullptr;
}

void relabel_entry(Entry& entry, std::string_view label) {
  LedgerState& state = immortal<LedgerState>();
  {
    const std::scoped_lock lock(state.mutex);
    Account& account =
        Route({.label = label, .in_regions = entry.provenance == Provenance::stock}).account(state);
    const Drained drained(state);
    entry.label = label;
    for (ShelfNode* shelf = entry.account->shelf; shelf != nullptr; shelf = shelf->parent) {
      shelf->tally[entry.where].granted -= entry.bytes;
      --shelf->tally[entry.where].count;
    }
    state.ranking.note_change(*std::exchange(entry.account, &account)->shelf);
    count_exactly(state, entry);
    state.journal.record(state, TraceKind::relabel, entry);
  }
  if (entry.series != nullptr) watch_move(entry);
}

void set_extents(Entry& entry, std::span<const std::size_t> extents, std::size_t global_bytes) {
  if (entry.account == nullptr) return;
  std::vector<std::size_t> copy(extents.begin(), extents.end());
  const std::scoped_lock lock(entry.account->shard->lock);
  entry.extents = std::move(copy);
  entry.global_bytes = global_bytes;
}

}  // namespace larder::detail
