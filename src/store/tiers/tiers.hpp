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
  using Levels = std::deque<Level>;
  /// Another store, with names of its own, in the tiers of one that has no home.
  explicit Tiers(std::shared_ptr<Levels> shared);
  Tiers(const Tiers&) = delete;
  Tiers& operator=(const Tiers&) = delete;
  /// Saves what the home lacks. A failure is printed, and fails the process.
  ~Tiers();

  const std::shared_ptr<Home>& home() const { return home_; }

  const std::shared_ptr<Levels>& levels() const { return shared_levels_; }

  /// One that has no name in the store, and goes with its last owner. It must not outlive this.
  std::shared_ptr<Tag> anonymous_tag(const std::string& label);
  /// Makes the tag if it is new.
  std::shared_ptr<Tag> tag(const std::string& name);
  /// Null for a new tag, unless the home may have it.
  std::shared_ptr<Tag> find_tag(const std::string& name);
  /// Those with names.
  std::vector<std::shared_ptr<Tag>> tags();
  void erase_tag(const std::string& name);
  /// Drops a tag from the tiers, and leaves the home alone. Needs its catalog entry's mutex.
  void forget(Tag& tag);

  void sync();
  /// Whether the first tier is memory, and no other holds anything.
  bool is_in_memory() const;
  /// Whether a blob that is written now stays in memory, or else is refused at once.
  bool has_room_in_memory(std::size_t bytes) const {
    const Level& first = levels_.front();
    return levels_.size() == 1 || (!first.tier->is_elastic() && bytes <= first.room());
  }
  bool packs() const;
  /// Whether that many bytes are sure to find a place, however badly they pack.
  bool has_room_unrounded(std::size_t bytes) const;
  /// Of its first tier.
  std::size_t memory_capacity() const { return levels_.front().tier->capacity(); }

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

  /// Those in memory whose blobs have somewhere else to go.
  std::vector<Tier*> yielding_tiers() const;
  /// Moves down the blobs that are leaving a tier.
  void move_out_of(const Tier& tier);

  void pin(const Pinner& pinner);
  std::vector<TierStats> stats() const;

 private:
  std::size_t tier_count() const { return levels_.size() - (home_ ? 1 : 0); }
  std::vector<std::shared_ptr<Tag>> all_tags();
  void rebalance();
  ForkHook::Steps fork_steps();

  std::shared_ptr<Levels> shared_levels_ = std::make_shared<Levels>();
  Levels& levels_ = *shared_levels_;
  std::shared_ptr<Home> home_;

  Mutex tags_mutex_;
  std::map<std::string, std::shared_ptr<Tag>> tags_;
  std::map<const Tag*, std::weak_ptr<Tag>> anonymous_tags_;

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
