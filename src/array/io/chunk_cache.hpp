#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "core/system/fork.hpp"

namespace larder::detail {

/// The decoded chunks or shard indexes that were used last, for readers that want one a part at a
/// time. Each is kept with a fingerprint of the object that it came from. Thread-safe.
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

  void add(std::size_t page, std::uint64_t fingerprint, Chunk chunk) {
    forget(page);
    const std::scoped_lock lock(mutex_);
    if (by_page_.contains(page)) return;
    by_page_[page] = recent_.insert(recent_.begin(), {page, fingerprint, std::move(chunk)});
    if (recent_.size() <= most_) return;
    by_page_.erase(recent_.back().page);
    recent_.pop_back();
  }

  void forget(std::size_t page) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = by_page_.extract(page)) recent_.erase(known.mapped());
  }

 private:
  struct Kept {
    std::size_t page;
    std::uint64_t fingerprint;
    Chunk chunk;
  };

  std::size_t most_;
  Mutex mutex_;
  std::list<Kept> recent_;
  std::map<std::size_t, typename std::list<Kept>::iterator> by_page_;
};

}  // namespace larder::detail
