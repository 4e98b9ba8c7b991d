#include "pool/arena.hpp"

#include <algorithm>
#include <utility>

#include <larder/core/size.hpp>

namespace larder::detail {
namespace {

// How far down the pending list a request looks for a block that its own stream freed.
constexpr int most_pending_tries = 32;

}  // namespace

Block* Arena::take_pending(const Order& order) {
  const std::size_t bytes = order.block_bytes();
  Block** link = &pending_;
  for (int tries = 0; *link != nullptr && tries < most_pending_tries; ++tries) {
    Block* const block = *link;
    if (block->stream == order.stream && block->bytes >= bytes &&
        block->bytes <= bytes + bytes / 8) {
      *link = block->next;
      pending_bytes_.subtract(block->bytes);
      unretired_.subtract(block->bytes);
      return block;
    }
    link = &block->next;
  }
  return nullptr;
}

[[gnu::noinline]] Block* Arena::take_locked(const Order& order, std::size_t tries) {
  if (Block* const block = order.stream != 0 ? take_pending(order) : nullptr)
    return hand_out(block, order);
  Block* const free = heap_.find(order.block_bytes(), tries);
  if (free == nullptr || free->slab->bytes > order.largest_slab) return nullptr;
  return hand_out(heap_.take_from(free, order.block_bytes()), order);
}

Block* Arena::hand_out(Block* block, const Order& order) {
  block->asked = order.bytes;
  block->owner = order.owner;
  ++block->slab->live_blocks;
  live_.add(order.bytes);
  return block;
}

Block* Arena::take(const Order& order) {
  const std::scoped_lock lock(lock_);
  return take_locked(order, 4);
}

Block* Arena::search(const Order& order) {
  const std::scoped_lock lock(lock_);
  return take_locked(order, unlimited);
}

Block* Arena::take_quickly(const Order& order, std::size_t most_pending, Upstream& upstream) {
  if (pending() > most_pending) {
    if (!upstream.is_idle()) return nullptr;
    Block* const freed = std::exchange(pending_, nullptr);
    pending_bytes_.set(0);
    // Coalescing and splitting would only make the same block again.
    if (freed->next == nullptr && freed->bytes == order.block_bytes() &&
        freed->slab->bytes <= order.largest_slab) {
      unretired_.subtract(freed->bytes);
      return hand_out(freed, order);
    }
    retire_locked(freed);
  }
  return take_locked(order, 4);
}

bool Arena::put(Block* block, std::uint64_t stream) noexcept {
  // It is soon merged with these.
  __builtin_prefetch(block->before);
  __builtin_prefetch(block->after);
  block->stream = stream;
  block->owner = nullptr;
  block->next = std::exchange(pending_, block);
  live_.subtract(block->asked);
  pending_bytes_.add(block->bytes);
  unretired_.add(block->bytes);
  return --block->slab->live_blocks == 0;
}

void Arena::retire(Block* blocks) noexcept {
  const std::scoped_lock lock(lock_);
  retire_locked(blocks);
}

[[gnu::noinline]] void Arena::retire_locked(Block* blocks) noexcept {
  while (blocks != nullptr) {
    unretired_.subtract(blocks->bytes);
    heap_.give(std::exchange(blocks, blocks->next));
  }
}

void Arena::retire_finished() {
  while (!batches_.empty() && batches_.front().marker->done()) {
    retire(batches_.front().blocks);
    batches_.pop_front();
  }
}

void Arena::collect(Upstream& upstream) {
  const std::scoped_lock batches_lock(batches_mutex_);
  collect_locked(upstream);
}

void Arena::try_to_collect(Upstream& upstream) {
  if (const std::unique_lock batches_lock(batches_mutex_, std::try_to_lock); batches_lock)
    collect_locked(upstream);
}

void Arena::collect_locked(Upstream& upstream) {
  std::unique_lock lock(lock_);
  Block* blocks = std::exchange(pending_, nullptr);
  pending_bytes_.set(0);
  lock.unlock();
  try {
    if (blocks != nullptr) {
      // The marker is taken after every one of these blocks was freed.
      if (auto marker = upstream.mark()) {
        batches_.push_back({std::move(marker), blocks});
      } else {
        retire(blocks);
      }
    }
  } catch (...) {
    lock.lock();
    while (blocks != nullptr) {
      Block* const block = std::exchange(blocks, blocks->next);
      block->next = std::exchange(pending_, block);
      pending_bytes_.add(block->bytes);
    }
    throw;
  }
  retire_finished();
}

bool Arena::wait_for_batch() {
  const std::scoped_lock batches_lock(batches_mutex_);
  if (batches_.empty() || !batches_.front().marker->wait()) return false;
  retire(batches_.front().blocks);
  batches_.pop_front();
  retire_finished();
  return true;
}

bool Arena::claim_slab(Block* block) {
  const std::scoped_lock lock(lock_);
  const Block* const rest = block->after;
  if (block->offset != 0 || (rest != nullptr && (!rest->free || rest->after != nullptr)))
    return false;
  if (rest != nullptr) heap_.extend(block);
  return true;
}

void Arena::refit(Block* block, std::span<std::byte> slab, const Order& order) noexcept {
  const std::scoped_lock lock(lock_);
  block->slab->address = slab.data();
  block->slab->bytes = block->bytes = slab.size();
  live_.set(live_.get() - std::exchange(block->asked, order.bytes) + order.bytes);
  block->owner = order.owner;
}

Block* Arena::add(Slabs& one, const Order& order) {
  const std::scoped_lock lock(lock_);
  heap_.add(one.front());
  one.front().arena = this;
  slabs_.splice(slabs_.end(), one);
  return hand_out(heap_.take_from(slabs_.back().first, order.block_bytes()), order);
}

Arena::Slabs Arena::remove_fitting(const Order& order) {
  const std::scoped_lock lock(lock_);
  auto best = slabs_.end();
  for (auto slab = slabs_.begin(); slab != slabs_.end(); ++slab) {
    if (!slab->is_free() || slab->bytes < order.block_bytes() || slab->bytes > order.largest_slab)
      continue;
    if (best == slabs_.end() || slab->bytes < best->bytes) best = slab;
  }
  Slabs removed;
  if (best != slabs_.end()) {
    heap_.remove(*best);
    removed.splice(removed.end(), slabs_, best);
  }
  return removed;
}

Arena::Slabs Arena::remove_free(std::size_t bytes) {
  const std::scoped_lock lock(lock_);
  Slabs removed;
  for (auto next = slabs_.begin(); next != slabs_.end() && bytes > 0;) {
    const auto slab = next++;
    if (!slab->is_free()) continue;
    bytes -= std::min(bytes, slab->bytes);
    heap_.remove(*slab);
    removed.splice(removed.end(), slabs_, slab);
  }
  return removed;
}

void Arena::for_each_owner(const std::function<void(void*)>& visit) {
  const std::scoped_lock lock(lock_);
  for (const Slab& slab : slabs_) {
    for (const Block* block = slab.first; block != nullptr; block = block->after) {
      if (!block->free && block->owner != nullptr) visit(block->owner);
    }
  }
}

}  // namespace larder::detail
