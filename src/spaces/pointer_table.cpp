// Allocations that are known by their address alone: `Space::allocate` and `kokkos_malloc`.

#include <larder/core/messages.hpp>
#include <larder/spaces/detail/allocation.hpp>

#include "core/immortal.hpp"
#include "core/text.hpp"
#include "spaces/checker.hpp"
#include "spaces/pointer_index.hpp"
#include "spaces/pools.hpp"
#include "spaces/tool_events.hpp"

namespace larder::detail {
namespace {

struct Pointed {
  const std::string& label() {
    return whole_label.empty() && ledger_enabled ? allocation.entry().label : whole_label;
  }

  Pointed* next = nullptr;  ///< Among the spares.
  Allocation allocation;
  std::string whole_label;  ///< Empty where the entry has it.
};

template <class T>
void prefetch_whole(const T* object) {
  for (std::size_t at = 0; at < sizeof(T) + cache_line - 1; at += cache_line)
    __builtin_prefetch(reinterpret_cast<const char*>(object) + std::min(at, sizeof(T) - 1));
}

/// The pointers that one thread has allocated. Any thread may remove one.
class alignas(cache_line) Pointers {
 public:
  /// A record that holds no block. Only for the thread of this slot, as are the next two.
  Pointed* take_spare() {
    if (!own_slot.is_exclusive || spares_ == nullptr) return new Pointed;
    --spare_count_;
    return std::exchange(spares_, spares_->next);
  }

  void recycle(Pointed* pointed) noexcept {
    pointed->allocation.give_back();
    if (!own_slot.is_exclusive || spare_count_ == most_spares) return drop(pointed);
    ++spare_count_;
    pointed->next = std::exchange(spares_, pointed);
  }

  void add(Pointed& pointed, SpinLock& lock) {
    Recent& recent = recent_for(pointed.allocation.address());
    if (!own_slot.is_exclusive || recent.address.load(std::memory_order_acquire) != nullptr)
      return add_to_rest(pointed, lock);
    recent.pointed = &pointed;
    recent.address.store(pointed.allocation.address(), std::memory_order_release);
  }

  /// Null if it is not here.
  Pointed* remove(const void* address, SpinLock& lock) noexcept {
    Recent& recent = recent_for(address);
    if (recent.address.load(std::memory_order_acquire) != address)
      return remove_from_rest(address, lock);
    Pointed* const pointed = recent.pointed;
    recent.address.store(nullptr, std::memory_order_release);
    return pointed;
  }

 private:
  static constexpr std::size_t most_spares = 64;
  static constexpr unsigned recent_bits = 8;

  /// It needs no lock: one thread fills it while it is empty, and only the block's holder empties
  /// it.
  struct Recent {
    std::atomic<const void*> address{nullptr};
    Pointed* pointed = nullptr;
  };

  Recent& recent_for(const void* address) {
    return recent_[scatter(address) >> (64 - recent_bits)];
  }

  [[gnu::noinline]] static void drop(const Pointed* pointed) noexcept { delete pointed; }

  [[gnu::noinline]] void add_to_rest(Pointed& pointed, SpinLock& lock) {
    const std::scoped_lock held(lock);
    rest_.add(pointed.allocation.address(), {&pointed, pointed.allocation.block()});
  }

  [[gnu::noinline]] Pointed* remove_from_rest(const void* address, SpinLock& lock) noexcept {
    const std::scoped_lock held(lock);
    const auto [pointed, block] = rest_.remove(address);
    if (pointed == nullptr) return nullptr;
    // Among many live blocks, each of these lines would otherwise miss the cache in turn.
    prefetch_whole(pointed);
    prefetch_whole(block);
    return pointed;
  }

  Pointed* spares_ = nullptr;
  std::size_t spare_count_ = 0;
  PointerIndex<std::pair<Pointed*, const Block*>> rest_;
  std::array<Recent, std::size_t{1} << recent_bits> recent_;
};

using PointerTable = std::array<Pointers, thread_slots>;

// Looks in this thread's shard first, since most memory is freed where it was allocated.
Pointed* remove_if_live(const void* pointer) noexcept {
  for (unsigned step = 0, own = thread_slot(); step < thread_slots; ++step) {
    const unsigned slot = (own + step) % thread_slots;
    if (Pointed* const found = immortal<PointerTable>()[slot].remove(pointer, slot_locks[slot]))
      return found;
  }
  return nullptr;
}

[[noreturn, gnu::noinline]] void abort_as_not_live(void* pointer) noexcept {
  if (const auto label = freed_label(pointer)) say_and_abort("double free of " + quote(*label));
  say_and_abort(concat("double free or foreign pointer: ", pointer,
                       " is not live in a Larder space; LARDER_CHECK=on names the allocation"));
}

void* allocate_and_list(const Request& request, const Placement& placement) {
  if (request.bytes == 0) return nullptr;
  const unsigned slot = thread_slot();
  Pointers& own = immortal<PointerTable>()[slot];
  Pointed* const pointed = own.take_spare();
  try {
    pointed->whole_label.clear();
    if (!ledger_enabled || request.label.size() > longest_label)
      pointed->whole_label = request.label;
    pointed->allocation.take(request, placement, nullptr);
    if (tool_is_listening())
      announce_allocation(request.where, pointed->label(), pointed->allocation.address(),
                          request.bytes);
    own.add(*pointed, slot_locks[slot]);
  } catch (...) {
    own.recycle(pointed);
    throw;
  }
  return pointed->allocation.address();
}

}  // namespace

[[gnu::flatten]] void* allocate_pointer(const Request& request, const Placement& placement) {
  return allocate_and_list(request, placement);
}

[[gnu::flatten]] void* allocate_pointer(std::string_view label, std::size_t bytes, Where where,
                                        const std::type_info* element, bool holds_floats) {
  static constexpr std::array<Placement, 2> plain{Placement{}, Placement{.holds_floats = true}};
  Request request = pointer_request(label, bytes, where);
  request.element = element;
  return allocate_and_list(request, plain[holds_floats ? 1 : 0]);
}

[[gnu::flatten]] bool try_to_free_pointer(void* pointer) noexcept {
  Pointed* const pointed = pointer != nullptr ? remove_if_live(pointer) : nullptr;
  if (pointed == nullptr) return false;
  if (tool_is_listening() && !has_finalized())
    announce_free(pointed->allocation.where(), pointed->label(), pointer,
                  pointed->allocation.bytes());
  immortal<PointerTable>()[thread_slot()].recycle(pointed);
  return true;
}

void free_pointer(void* pointer) noexcept {
  if (!try_to_free_pointer(pointer) && pointer != nullptr) abort_as_not_live(pointer);
}

void* reallocate_pointer(void* pointer, std::size_t bytes) {
  if (pointer == nullptr) throw UsageError("kokkos_realloc needs a pointer from kokkos_malloc");
  Pointed* const old = remove_if_live(pointer);
  if (old == nullptr) abort_as_not_live(pointer);
  immortal<PointerTable>()[thread_slot()].add(*old, slot_locks[thread_slot()]);
  const Where where = old->allocation.where();
  void* const fresh = allocate_pointer(old->label(), bytes, where);
  Kokkos::fence("larder::spaces::kokkos_realloc");
  pools().copy(where, old->allocation.device(), fresh, pointer,
               std::min(bytes, old->allocation.bytes()));
  free_pointer(pointer);
  return fresh;
}

}  // namespace larder::detail
