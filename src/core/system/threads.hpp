#pragma once

#include <atomic>
#include <cstddef>
#include <thread>

namespace larder::detail {

inline constexpr std::size_t cache_line = 64;

/// The number of shards in structures that give each thread its own. More threads share them.
inline constexpr unsigned thread_slots = 64;

/// This thread's shard: the lowest one that no running thread had when it first asked.
unsigned thread_slot() noexcept;

/// For sections of a few instructions that are rarely contended: half the cost of a mutex.
class SpinLock {
 public:
  void lock() noexcept {
    while (held_.exchange(true, std::memory_order_acquire)) {
      for (int spins = 0; held_.load(std::memory_order_relaxed); ++spins) {
        if (spins > 200) std::this_thread::yield();
      }
    }
  }
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

/// A counter that is written under a lock and may be read without it.
class Gauge {
 public:
  std::size_t get() const noexcept { return value_.load(std::memory_order_relaxed); }
  void set(std::size_t value) noexcept { value_.store(value, std::memory_order_relaxed); }
  void add(std::size_t amount) noexcept { set(get() + amount); }
  void subtract(std::size_t amount) noexcept { set(get() - amount); }

 private:
  std::atomic<std::size_t> value_{0};
};

}  // namespace larder::detail
