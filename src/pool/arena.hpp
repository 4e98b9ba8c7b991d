#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include <larder/core/size.hpp>

#include "core/system/fork.hpp"
#include "core/system/threads.hpp"
#include "pool/heap.hpp"
#include "pool/upstream.hpp"

namespace larder::detail {

/// What is asked of a pool.
struct Order {
  std::size_t bytes = 0;
  /// Where not zero, all use of the block comes after the work already on this stream.
  std::uint64_t stream = 0;
  void* owner = nullptr;
  bool pooled = true;  ///< Whether it may share a slab and be kept after it is freed.
  bool resizable =
      false;  ///< Whether it should have a slab of its own, which `Pool::resize` accepts.

  std::size_t largest_slab = SIZE_MAX;  ///< The pool's own bound on the slab that it may pin.

  std::size_t block_bytes() const {
    return round_up(std::max<std::size_t>(bytes, 1), Heap::alignment);
  }
};

/// Some slabs of a pool, and the reuse rule for their blocks. A freed block is pending, then in a
/// batch behind a marker, and free only once that marker is done. Thread-safe.
class alignas(cache_line) Arena {
 public:
  using Slabs = std::list<Slab>;

  explicit Arena(SpinLock& guard) : lock_(guard) {}
  SpinLock& lock() const { return lock_; }

  /// Null on a miss.
  Block* take(const Order& order);
  /// Like `take`, but finds a block whenever one fits.
  Block* search(const Order& order);
  /// Needs the lock. With more than `most_pending` pending, it gives a block only if plainly no
  /// work is under way, and frees those first.
  Block* take_quickly(const Order& order, std::size_t most_pending, Upstream& upstream);
  /// Needs the lock. Returns whether the block's slab has no live block left.
  bool put(Block* block, std::uint64_t stream) noexcept;

  /// Puts the pending blocks behind a marker, and frees the batches that are done. Never waits.
  void collect(Upstream& upstream);
  /// The same, unless another thread waits here for work to end.
  void try_to_collect(Upstream& upstream);
  /// Waits for the oldest batch. Returns false if there is none, or waiting is impossible.
  bool wait_for_batch();

  /// Makes a live block all of its slab, if it is the first and the rest is free.
  bool claim_slab(Block* block);
  /// The slab of such a block is now `slab`.
  void refit(Block* block, std::span<std::byte> slab, const Order& order) noexcept;

  /// Moves one slab in, and takes a block from it.
  Block* add(Slabs& one, const Order& order);
  /// Moves out the smallest free slab that suits an order, if there is one.
  Slabs remove_fitting(const Order& order);
  /// Moves out free slabs until they add up to `bytes`.
  Slabs remove_free(std::size_t bytes);

  void for_each_owner(const std::function<void(void*)>& visit);

  std::size_t live() const { return live_.get(); }
  /// Freed bytes with no marker yet, and those together with the batches.
  std::size_t pending() const { return pending_bytes_.get(); }
  std::size_t unretired() const { return unretired_.get(); }

 private:
  struct Batch {
    std::unique_ptr<Marker> marker;
    Block* blocks = nullptr;
  };

  Block* take_locked(const Order& order, std::size_t tries);
  Block* hand_out(Block* block, const Order& order);
  Block* take_pending(const Order& order);
  void retire(Block* blocks) noexcept;
  void retire_locked(Block* blocks) noexcept;
  void collect_locked(Upstream& upstream);
  void retire_finished();

  SpinLock& lock_;  ///< Never held across a call that can wait.
  Block* pending_ = nullptr;
  Gauge live_;
  Gauge pending_bytes_;
  Gauge unretired_;
  Slabs slabs_;
  Heap heap_;

  Mutex batches_mutex_;  ///< Taken before `lock_`.
  std::deque<Batch> batches_;
};

}  // namespace larder::detail
