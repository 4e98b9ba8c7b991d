#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include <larder/core/settings.hpp>
#include <larder/ledger/report.hpp>

#include "core/system/fork.hpp"
#include "pool/arena.hpp"

namespace larder::detail {

/// Blocks from one upstream, under the reuse rule: a freed block is handed out again only after
/// all work that was under way when it was freed has finished. Thread-safe.
///
/// Each thread has arenas of its own, one for each band of sizes, so that threads share no lock
/// and a small, long-lived block does not pin a large slab. Arenas trade slabs and blocks only
/// when the pool would otherwise reserve much more than has ever been live.
class Pool {
 public:
  explicit Pool(std::unique_ptr<Upstream> upstream);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// Null if there is no room even after waiting for pending blocks and releasing free slabs.
  Block* allocate(Order order, const Settings& settings);

  /// Needs this thread's lock. Null wherever `allocate` would have more to do than take a block.
  Block* allocate_quickly(std::size_t bytes, void* owner, const Settings& settings);

  /// From any thread. With a `stream`, all work on the block was on that stream alone.
  void release(Block* block, std::uint64_t stream, const Settings& settings) noexcept;
  /// The same for a caller that holds `lock_of(block)`, which this gives up.
  void release_and_unlock(Block* block, std::uint64_t stream, const Settings& settings) noexcept;
  static SpinLock& lock_of(const Block* block) { return block->slab->arena->lock(); }

  enum class Refit : std::uint8_t { done, impossible, no_room };
  /// Gives a live block the order's size and owner, with its bytes but perhaps at another address.
  /// It waits for all work under way. That is possible for a block that is alone in a resizable
  /// slab.
  Refit resize(Block* block, const Order& order, const Settings& settings);

  /// Waits for all work under way. Returns false, at once, while markers are suspended.
  bool wait_for_work();

  /// Waits for pending blocks, and gives every free slab back. Returns the bytes given.
  std::size_t trim();

  /// Gives back the slabs that are plainly free.
  void shed_without_waiting();

  /// Trims, and never calls the upstream again.
  void close();

  /// Visits the `owner` of each live block, under a lock.
  void for_each_owner(const std::function<void(void*)>& visit);

  PoolStats stats() const;
  std::size_t slabs_taken() const { return slabs_taken_.get(); }
  std::size_t capacity() const { return traits_.capacity; }
  std::size_t limit(const Settings& settings) const {
    return settings.pool_limit.percent ? settings.pool_limit.of(traits_.capacity)
                                       : settings.pool_limit.bytes;
  }
  bool suspended() const {
    return closed_.load(std::memory_order_relaxed) || upstream_->suspended();
  }

 private:
  static constexpr std::size_t bands = 3;

  template <class Visit>
  void for_each_arena(const Visit& visit) const;
  Arena& own_arena(std::size_t band);
  std::size_t live() const;
  std::size_t largest_batch(const Arena& arena) const;
  std::size_t largest_slab_for(std::size_t bytes, const Settings& settings) const;
  void after_release(Arena& arena, bool is_slab_unused, const Settings& settings) noexcept;
  Block* allocate_resizable(Order order, const Settings& settings);
  Block* reuse(Arena& arena, const Order& order, std::size_t band);
  Block* grow(Arena& arena, const Order& order, const Settings& settings);
  Block* borrow(Arena& arena, const Order& order);
  Block* add_slab(Arena& arena, const Order& order, std::size_t bytes, const Settings& settings);
  /// Calls `take` once the pool may reserve `bytes` more.
  std::span<std::byte> make_room(std::size_t bytes, const Settings& settings,
                                 const std::function<std::span<std::byte>()>& take);
  /// The most that the pool reserves without looking for free slabs first.
  std::size_t comfortable_with(std::size_t peak) const;
  void add_reserved(std::size_t bytes);
  std::size_t slab_bytes(const Order& order) const;
  void drain(Arena& arena);
  std::size_t release_slabs(Arena& arena, std::size_t bytes) noexcept;
  void shed(std::size_t most_idle);

  std::unique_ptr<Upstream> upstream_;
  Upstream::Traits traits_;
  std::atomic<bool> closed_{false};
  std::atomic<std::size_t> threads_{0};
  std::array<std::atomic<Arena*>, thread_slots * bands> arenas_{};
  SpinLock unpooled_lock_;
  Arena unpooled_{unpooled_lock_};  ///< A slab for each block, given back when the block is.

  Mutex growth_mutex_;  ///< Guards what follows. Taken before any lock of an arena.
  std::deque<Arena> arena_storage_;
  Gauge reserved_;
  Gauge peak_reserved_;
  Gauge peak_live_;  ///< As seen on misses, since the last trim.
  Gauge slabs_taken_;
  Gauge slabs_given_;
  std::atomic<std::size_t> waits_{0};

  ForkHook on_fork_{{.hold =
                         [this] {
                           hold_slot_locks();
                           unpooled_lock_.lock();
                         },
                     .release =
                         [this] {
                           unpooled_lock_.unlock();
                           release_slot_locks();
                         }}};
};

}  // namespace larder::detail
