#pragma once

#include <deque>
#include <map>
#include <optional>

#include "core/system/workers.hpp"
#include "store/blobs/tag.hpp"

namespace larder::detail {

/// What a `Store` shares: its tiers, its home, its tags, and the threads that move blobs between
/// them. Thread-safe.
class Tiers : public std::enable_shared_from_this<Tiers> {
 public:
  /// A tier without a score has half that of the one above it, and the first `default_score`.
  explicit Tiers(const std::vector<std::shared_ptr<Tier>>& tiers,
                 std::shared_ptr<Home> home = nullptr,
                 const std::vector<std::optional<float>>& scores = {});
  Tiers(const Tiers&) = delete;
  Tiers& operator=(const Tiers&) = delete;
  /// Saves what the home lacks. A failure is printed, and fails the process.
  ~Tiers();

  const std::shared_ptr<Home>& home() const { return home_; }

  /// Makes the tag if it is new.
  std::shared_ptr<Tag> tag(const std::string& name);
  /// Null for a new tag, unless the home may have it.
  std::shared_ptr<Tag> find_tag(const std::string& name);
  std::vector<std::shared_ptr<Tag>> tags();
  void erase_tag(const std::string& name);
  /// Drops a tag from the tiers, and leaves the home alone. Needs its catalog entry's mutex.
  void forget(Tag& tag);

  void sync();
  /// Whether the first tier is memory, and no other holds anything.
  bool is_in_memory() const;

  /// The tiers that a blob of this score tries, in order, and then null.
  Level* choice(float score, std::size_t rank);
  /// Memory of the store's own in which blobs wait for the home. Null without one.
  Level* outbox() { return home_ ? &levels_.back() : nullptr; }
  std::string describe_full(std::size_t bytes) const;

  /// Has a blob in the outbox saved, once there are enough to be worth it.
  void write_behind(const std::shared_ptr<Tag>& tag, const BlobName& name);
  /// Runs a hint in the background, or drops it if many are waiting.
  void read_ahead(std::function<void()> hint) { readers_.hint(std::move(hint)); }

  void prefetch(Tag& tag, const BlobName& name) { tag.prefetch(name, ++prefetches_); }
  void rebalance_soon();
  /// Waits for the moves that were asked for so far.
  void settle();

  void pin(const Pinner& pinner);
  std::vector<TierStats> stats() const;

 private:
  std::size_t tier_count() const { return levels_.size() - (home_ ? 1 : 0); }
  void rebalance();
  ForkHook::Steps fork_steps();

  std::deque<Level> levels_;
  std::shared_ptr<Home> home_;

  Mutex tags_mutex_;
  std::map<std::string, std::shared_ptr<Tag>> tags_;

  Mutex waiting_mutex_;
  std::map<std::pair<Tag*, BlobName>, std::weak_ptr<Tag>> waiting_;

  std::atomic<std::uint64_t> prefetches_{0};
  std::atomic<bool> rebalance_posted_{false};
  std::atomic<bool> closing_{false};
  // Last, so that their threads end before anything that they use.
  Workers readers_{home_ ? home_->requests_at_once() : io_threads};
  Workers writers_{home_ ? home_->requests_at_once() : io_threads};
  Workers mover_{1};
  ForkHook on_fork_{fork_steps()};
};

/// Throws `UsageError` unless it is from 0 to 1.
float checked_score(double score);

}  // namespace larder::detail
