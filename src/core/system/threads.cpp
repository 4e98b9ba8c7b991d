#include "core/system/threads.hpp"

#include <bit>
#include <cstdint>

namespace larder::detail {
namespace {

std::atomic<std::uint64_t> taken{0};
std::atomic<unsigned> next_shared{0};

unsigned holds = 0;  // Only a thread that forks changes it.

class SlotLease {
 public:
  SlotLease() {
    std::uint64_t seen = taken.load();
    while (~seen != 0 && !taken.compare_exchange_weak(seen, seen | (seen + 1))) {
    }
    bit_ = ~seen & (seen + 1);
    own_slot = {
        bit_ != 0 ? static_cast<unsigned>(std::countr_zero(bit_)) : next_shared++ % thread_slots,
        bit_ != 0};
  }
  ~SlotLease() {
    own_slot.is_exclusive = false;
    taken &= ~bit_;
  }

 private:
  std::uint64_t bit_;
};

}  // namespace

constinit thread_local OwnSlot own_slot;
constinit std::array<SlotLock, thread_slots> slot_locks;

void lease_slot() noexcept { thread_local const SlotLease lease; }

void hold_slot_locks() noexcept {
  if (holds++ != 0) return;
  for (SlotLock& lock : slot_locks) lock.lock();
}

void release_slot_locks() noexcept {
  if (--holds != 0) return;
  for (SlotLock& lock : slot_locks) lock.unlock();
}

}  // namespace larder::detail
