#pragma once

// The ledger's state.
//
// Counts are exact, yet threads do not share a counter. A free leaves its bytes as credit in the
// account of the thread that allocated, and that thread's next allocation on the shelf spends it
// under its own lock. So:
//
//   live(shelf) = granted(shelf) - the credit in the accounts of the shelf and those under it
//   granted(shelf) <= peak(shelf), and credit is never granted past a budget
//
// Only an allocation that could pass a peak or a budget drains every account to learn the truth.
// Locks are taken in the order `LedgerState::mutex`, then the shards' `slot_locks`, and none is
// held across a call to a GPU runtime or to users' code.

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include <larder/core/settings.hpp>
#include <larder/ledger/detail/entry.hpp>

#include "core/system/fork.hpp"
#include "core/system/threads.hpp"
#include "ledger/journal.hpp"
#include "ledger/ranking.hpp"
#include "ledger/timeline.hpp"

namespace larder::detail {

/// Labels and scopes make no shelf past these limits; their Views go on the nearest one above.
inline constexpr std::size_t most_shelves = 10'000;
inline constexpr std::size_t deepest_shelf = 16;

/// How many Views of each place a report lists by name.
inline constexpr std::size_t listed_views = 1000;

/// Leaves that many, the largest first.
inline void keep_largest(std::vector<const Holding*>& holdings) {
  const auto end = holdings.begin() + std::min<std::ptrdiff_t>(listed_views, std::ssize(holdings));
  std::ranges::partial_sort(holdings, end, std::greater{}, &Holding::bytes);
  holdings.erase(end, holdings.end());
}

struct Tally {
  std::size_t granted = 0;
  std::size_t peak = 0;
  std::size_t count = 0;
  std::size_t budget = unlimited;
  bool has_been_refused = false;
};

struct ShelfNode {
  std::string name;
  ShelfNode* parent = nullptr;
  std::size_t depth = 0;
  std::map<std::string, ShelfNode*, std::less<>> children{};
  PerPlace<Tally> tally{};
  Ranking::Standing standing{};

  std::string path() const;
};

struct Shard;

struct Account {
  struct Line {
    std::size_t credit = 0;
    std::size_t count_change = 0;  ///< Wraps when negative.
    std::size_t left_since_peak = 0;
    std::uint64_t peak_number = 0;  ///< The peak that `left_since_peak` refers to.
  };
  ShelfNode* shelf = nullptr;
  Shard* shard = nullptr;
  bool undrained = false;
  PerPlace<Line> lines{};
};

/// The largest allocations that were live at a place's peak and have been freed since.
struct Departed {
  std::uint64_t peak_number = 0;
  std::vector<Holding> heap;  ///< Smallest on top.
};

struct alignas(cache_line) Shard {
  struct Shortcut {
    const ShelfNode* scope = nullptr;
    const std::string* regions = nullptr;
    std::string prefix;
    Account* account = nullptr;
    std::size_t late_shelves = 0;
  };

  explicit Shard(SpinLock& own) : lock(own) {}

  SpinLock& lock;
  Entry* live = nullptr;
  std::int64_t last_event = 0;
  std::vector<Account*> undrained;  ///< Has room for every account, so a free never allocates.
  static constexpr unsigned shortcut_bits = 6;
  std::array<Shortcut, std::size_t{1} << shortcut_bits> shortcuts;
  std::unordered_map<ShelfNode*, Account> accounts;
  PerPlace<Departed> departed;
};

struct Peak {
  std::uint64_t number = 0;  ///< Counts the peaks of its place.
  std::int64_t time = 0;
};

/// What was live at the last crash or refusal.
struct LastFailure {
  std::string cause;
  std::int64_t time = 0;
  PerPlace<std::size_t> live;
  PerPlace<std::vector<Holding>> largest;
};

struct LedgerState {
  // Read on every allocation and rarely written.
  std::atomic<const Settings*> applied{nullptr};
  std::atomic<bool> any_budget{false};
  std::atomic<bool> seeks_findings{false};
  std::atomic<bool> is_tracing{false};
  /// Shelves made past `most_shelves`. Each outdates the shortcuts, which may have ended above it.
  std::atomic<std::size_t> late_shelves{0};
  /// Events from this time on go the slow way, to be sampled or journalled.
  std::atomic<std::int64_t> watch_from{0};

  alignas(cache_line) Mutex mutex;
  PerPlace<Peak> peaks;  ///< Written with every lock held.
  std::deque<ShelfNode> shelves{1};
  std::array<std::atomic<Shard*>, thread_slots> shard_of_slot{};
  std::deque<Shard> shards;
  /// Tallies above their budget. Their credit must not be spent, so all events are watched.
  std::set<const Tally*> overdrawn;
  Ranking ranking;
  Timeline timeline;
  Journal journal;
  std::string last_refusal;
  LastFailure failure;
  std::int64_t start = precise_time();
  std::size_t resident_at_start = 0;
  /// A parent began the run, so the final report is the parent's to give.
  bool is_inherited = false;
  ForkHook on_fork{{.hold = hold_slot_locks, .release = release_slot_locks, .in_child = [this] {
                      is_inherited = applied.load() != nullptr;
                    }}};

  ShelfNode& root() { return shelves.front(); }
  /// Needs `mutex`. Stops at the nearest shelf that exists once there are `limit` shelves.
  ShelfNode& descend(ShelfNode& from, std::string_view path, std::size_t limit);
  /// The same, but past the names at the start of `path` that lead to `from` already.
  ShelfNode& descend_without_repeats(ShelfNode& from, std::string_view path, std::size_t limit);
  /// Need the state drained.
  void set_budget(Tally& tally, std::size_t bytes);
  void note_if_overdrawn(const Tally& tally) {
    if (tally.granted <= tally.budget) return;
    overdrawn.insert(&tally);
    watch_from = 0;
  }
};

/// The state, brought in line with the settings. Throws if those cannot be applied.
LedgerState& ledger_state();

/// The state as it is, for paths that must not throw.
LedgerState& ledger_state_unchecked() noexcept;

inline bool is_tracing() noexcept {
  return ledger_state_unchecked().is_tracing.load(std::memory_order_relaxed);
}
/// Takes `LedgerState::mutex`.
void add_to_trace(const TraceRecord& record) noexcept;

/// Gives an open entry of this thread's another label, and the shelf that goes with it.
void relabel_entry(Entry& entry, std::string_view label);

/// Holds every shard with every account drained, so that `granted` is the live figure.
/// The caller holds `LedgerState::mutex`.
class Drained {
 public:
  explicit Drained(LedgerState& state) noexcept;
  Drained(const Drained&) = delete;
  Drained& operator=(const Drained&) = delete;
  ~Drained();

 private:
  LedgerState& state_;
};

}  // namespace larder::detail
