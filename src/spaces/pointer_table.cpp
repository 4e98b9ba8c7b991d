// Allocations that are known by their address alone: `Space::allocate` and `kokkos_malloc`.

#include <unordered_map>

#include <larder/core/messages.hpp>
#include <larder/spaces/detail/allocation.hpp>

#include "core/immortal.hpp"
#include "core/text.hpp"
#include "spaces/checker.hpp"
#include "spaces/pools.hpp"
#include "spaces/tool_events.hpp"

namespace larder::detail {
namespace {

struct Pointed {
  Pointed(const Request& request, const Placement& placement)
      : label(request.label), allocation(request, placement) {}

  std::string label;
  Allocation allocation;
  Pointed* next = nullptr;
};

// A chained hash table that links its items, so that adding one allocates nothing more.
class alignas(cache_line) Shard {
 public:
  void add(std::unique_ptr<Pointed> pointed) {
    const std::scoped_lock lock(lock_);
    if (size_ == buckets_.size()) grow();
    ++size_;
    link(pointed.release());
  }

  std::unique_ptr<Pointed> remove(const void* address) noexcept {
    const std::scoped_lock lock(lock_);
    if (size_ == 0) return nullptr;
    Pointed** link = &bucket(address);
    while (*link != nullptr && (*link)->allocation.address() != address) link = &(*link)->next;
    if (*link == nullptr) return nullptr;
    --size_;
    return std::unique_ptr<Pointed>(std::exchange(*link, (*link)->next));
  }

 private:
  Pointed*& bucket(const void* address) {
    const std::uint64_t hash = reinterpret_cast<std::uintptr_t>(address) * 0x9E3779B97F4A7C15;
    return buckets_[(hash >> 32) & (buckets_.size() - 1)];
  }

  void link(Pointed* pointed) {
    pointed->next = std::exchange(bucket(pointed->allocation.address()), pointed);
  }

  void grow() {
    std::vector<Pointed*> old(std::max<std::size_t>(64, 4 * size_));
    old.swap(buckets_);
    for (Pointed* pointed : old) {
      while (pointed != nullptr) link(std::exchange(pointed, pointed->next));
    }
  }

  SpinLock lock_;
  std::size_t size_ = 0;
  std::vector<Pointed*> buckets_;
};

using Table = std::array<Shard, thread_slots>;

// Looks in this thread's shard first, since most memory is freed where it was allocated.
std::unique_ptr<Pointed> remove_live(void* pointer) noexcept {
  for (unsigned step = 0, own = thread_slot(); step < thread_slots; ++step) {
    if (auto found = immortal<Table>()[(own + step) % thread_slots].remove(pointer)) return found;
  }
  if (const auto label = freed_label(pointer)) say_and_abort("double free of " + quote(*label));
  say_and_abort(concat("double free or foreign pointer: ", pointer,
                       " is not live in a Larder space; LARDER_CHECK=on names the allocation"));
}

}  // namespace

void* allocate_pointer(const char* space_name, const Request& request, const Placement& placement) {
  if (request.bytes == 0) return nullptr;
  auto pointed = std::make_unique<Pointed>(request, placement);
  void* const pointer = pointed->allocation.address();
  if (tool_is_listening()) announce_allocation(space_name, pointed->label, pointer, request.bytes);
  immortal<Table>()[thread_slot()].add(std::move(pointed));
  return pointer;
}

void free_pointer(const char* space_name, void* pointer) noexcept {
  if (pointer == nullptr) return;
  const auto pointed = remove_live(pointer);
  if (tool_is_listening() && !has_finalized()) {
    announce_free(space_name, pointed->label, pointer, pointed->allocation.bytes());
  }
}

void* reallocate_pointer(const char* space_name, void* pointer, std::size_t bytes) {
  if (pointer == nullptr) throw UsageError("kokkos_realloc needs a pointer from kokkos_malloc");
  auto removed = remove_live(pointer);
  const Pointed& old = *removed;
  immortal<Table>()[thread_slot()].add(std::move(removed));
  const Where where = old.allocation.where();
  void* const fresh = allocate_pointer(space_name, {old.label, bytes, where}, {});
  Kokkos::fence("larder::spaces::kokkos_realloc");
  pools().copy(where, old.allocation.device(), fresh, pointer,
               std::min(bytes, old.allocation.bytes()));
  free_pointer(space_name, pointer);
  return fresh;
}

}  // namespace larder::detail
