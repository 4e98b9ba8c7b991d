#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <thread>

// Lets another library reach a variable without a call. nvcc warns of the attribute.
#ifdef __NVCC__
#define LARDER_NEAR_THREAD_LOCAL
#else
#define LARDER_NEAR_THREAD_LOCAL [[gnu::tls_model("initial-exec")]]
#endif

namespace larder::detail {

inline constexpr std::size_t cache_line = 64;

/// The number of shards in structures that give each thread its own. More threads share them.
inline constexpr unsigned thread_slots = 64;

/// It outlives its lease, so that it can still be read after the thread's destructors have run.
struct OwnSlot {
  unsigned number = thread_slots;
  bool is_exclusive = false;  ///< True for at most one of the threads that have that number.
};
LARDER_NEAR_THREAD_LOCAL extern constinit thread_local OwnSlot own_slot;
void lease_slot() noexcept;

/// This thread's shard: the lowest one that no running thread had when it first asked.
inline unsigned thread_slot() noexcept {
  if (own_slot.number == thread_slots) [[unlikely]] {
    lease_slot();
  }
  return own_slot.number;
}

/// For sections of a few instructions that are rarely contended: half the cost of a mutex.
class SpinLock {
 public:
  void lock() noexcept {
    if (held_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
      wait();
    }
  }
  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  [[gnu::noinline]] void wait() noexcept {
    do {
      for (int spins = 0; held_.load(std::memory_order_relaxed); ++spins) {
        if (spins > 200) std::this_thread::yield();
      }
    } while (held_.exchange(true, std::memory_order_acquire));
  }

  std::atomic<bool> held_{false};
};

/// One lock guards a slot's arenas in every pool, its shard of the ledger and its pointers, so an
/// allocation takes it once.
struct alignas(cache_line) SlotLock : SpinLock {};
extern constinit std::array<SlotLock, thread_slots> slot_locks;

/// For the steps of a `ForkHook`. They nest.
void hold_slot_locks() noexcept;
void release_slot_locks() noexcept;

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
