#pragma once

#include <algorithm>
#include <mutex>

#include <larder/core/size.hpp>

#include "core/system/fork.hpp"
#include "pool/heap.hpp"

namespace larder::detail {

/// Hands out runs of one linear space, memory or file, reusing holes before it goes further.
/// Thread-safe.
class RunAllocator {
 public:
  RunAllocator(std::size_t bytes, std::size_t alignment)
      : alignment_(alignment), whole_{.bytes = round_up(bytes, alignment)} {
    heap_.add(whole_);
  }

  /// Null when no run is long enough.
  Block* take(std::size_t bytes) {
    if (bytes > whole_.bytes) return nullptr;
    const std::scoped_lock lock(mutex_);
    return heap_.take(round_up(std::max<std::size_t>(bytes, 1), alignment_), 16);
  }

  void give(Block* run) noexcept {
    const std::scoped_lock lock(mutex_);
    heap_.give(run);
  }

  std::size_t size() const { return whole_.bytes; }

 private:
  std::size_t alignment_;
  Mutex mutex_;
  Slab whole_;
  Heap heap_;
};

}  // namespace larder::detail
