#include "core/system/threads.hpp"

#include <bit>
#include <cstdint>

namespace larder::detail {
namespace {

std::atomic<std::uint64_t> taken{0};
std::atomic<unsigned> next_shared{0};

// Apart from its lease, so that it can still be read after the thread's destructors have run.
thread_local unsigned slot = thread_slots;

class SlotLease {
 public:
  SlotLease() {
    std::uint64_t seen = taken.load();
    while (~seen != 0 && !taken.compare_exchange_weak(seen, seen | (seen + 1))) {
    }
    bit_ = ~seen & (seen + 1);
    slot = bit_ != 0 ? static_cast<unsigned>(std::countr_zero(bit_)) : next_shared++ % thread_slots;
  }
  ~SlotLease() { taken &= ~bit_; }

 private:
  std::uint64_t bit_;
};

}  // namespace

unsigned thread_slot() noexcept {
  if (slot == thread_slots) [[unlikely]] {
    thread_local const SlotLease lease;
  }
  return slot;
}

}  // namespace larder::detail
