#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "core/system/fork.hpp"
#include "ledger/buffers.hpp"

namespace larder::detail {

/// The decoded chunks or shard indexes that were used last, for readers that want one a part at a
/// time. Each is kept with a fingerprint of the object that it came from. It keeps to the
/// host's limit, but for the latest. Thread-safe.
template <class Decoded>
class ChunkCache {
 public:
  using Chunk = std::shared_ptr<const Decoded>;

  explicit ChunkCache(std::size_t most) : most_(most) {}

  Chunk find(std::size_t page, std::uint64_t fingerprint) {
    const std::scoped_lock lock(mutex_);
    const auto known = by_page_.find(page);
    if (known == by_page_.end() || known->second->fingerprint != fingerprint) return nullptr;
    recent_.splice(recent_.begin(), recent_, known->second);
    return known->second->chunk;
  }

  bool has(std::size_t page) {
    const std::scoped_lock lock(mutex_);
    return by_page_.contains(page);
  }

  void add(std::size_t page, std::uint64_t fingerprint, Chunk chunk, std::size_t bytes) {
    forget(page);
    auto counted = std::make_unique<CountedBuffer>("larder/decoded chunks", chunk.get(), bytes);
    const std::size_t room = room_for_buffers(held_ + bytes);
    const std::scoped_lock lock(mutex_);
    if (by_page_.contains(page)) return;
    by_page_[page] =
        recent_.insert(recent_.begin(), {page, fingerprint, std::move(chunk), std::move(counted)});
    held_ += bytes;
    while (recent_.size() > most_ || (recent_.size() > 1 && held_ > room))
      drop(recent_.back().page);
  }

  void forget(std::size_t page) {
    const std::scoped_lock lock(mutex_);
    drop(page);
  }

 private:
  struct Kept {
    std::size_t page;
    std::uint64_t fingerprint;
    Chunk chunk;
    std::unique_ptr<CountedBuffer> counted;
  };

  void drop(std::size_t page) {
    const auto known = by_page_.extract(page);
    if (!known) return;
    held_ -= known.mapped()->counted->bytes();
    recent_.erase(known.mapped());
  }

  std::size_t most_;
  std::atomic<std::size_t> held_{0};
  Mutex mutex_;
  std::list<Kept> recent_;
  std::map<std::size_t, typename std::list<Kept>::iterator> by_page_;
};

}  // namespace larder::detail
