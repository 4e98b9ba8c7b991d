// Allocations that are known by their address alone: `Space::allocate` and `kokkos_malloc`.

#include <larder/core/messages.hpp>
#include <larder/spaces/detail/allocation.hpp>

#include "core/immortal.hpp"
#include "core/text.hpp"
#include "ledger/address_table.hpp"
#include "spaces/checker.hpp"
#include "spaces/pools.hpp"
#include "spaces/tool_events.hpp"

namespace larder::detail {
namespace {

struct Pointed {
  Pointed(const char* space, const Request& request, const Placement& placement)
      : space_name(space), label(request.label), allocation(request, placement) {}

  const char* space_name;
  std::string label;
  Allocation allocation;
  const void* address = allocation.address();
  Pointed* next = nullptr;
};

class alignas(cache_line) Shard {
 public:
  void add(std::unique_ptr<Pointed> pointed) {
    const std::scoped_lock lock(lock_);
    live_.add(*pointed);
    (void)pointed.release();
  }

  std::unique_ptr<Pointed> remove(const void* address) noexcept {
    const std::scoped_lock lock(lock_);
    return std::unique_ptr<Pointed>(live_.remove(address));
  }

 private:
  SpinLock lock_;
  AddressTable<Pointed> live_;
};

using Table = std::array<Shard, thread_slots>;

// Looks in this thread's shard first, since most memory is freed where it was allocated.
std::unique_ptr<Pointed> remove_if_live(void* pointer) noexcept {
  for (unsigned step = 0, own = thread_slot(); step < thread_slots; ++step) {
    if (auto found = immortal<Table>()[(own + step) % thread_slots].remove(pointer)) return found;
  }
  return nullptr;
}

[[noreturn]] void abort_as_not_live(void* pointer) noexcept {
  if (const auto label = freed_label(pointer)) say_and_abort("double free of " + quote(*label));
  say_and_abort(concat("double free or foreign pointer: ", pointer,
                       " is not live in a Larder space; LARDER_CHECK=on names the allocation"));
}

}  // namespace

void* allocate_pointer(const char* space_name, const Request& request, const Placement& placement) {
  if (request.bytes == 0) return nullptr;
  auto pointed = std::make_unique<Pointed>(space_name, request, placement);
  void* const pointer = pointed->allocation.address();
  if (tool_is_listening()) announce_allocation(space_name, pointed->label, pointer, request.bytes);
  immortal<Table>()[thread_slot()].add(std::move(pointed));
  return pointer;
}

bool try_to_free_pointer(void* pointer) noexcept {
  const auto pointed = remove_if_live(pointer);
  if (pointed && tool_is_listening() && !has_finalized())
    announce_free(pointed->space_name, pointed->label, pointer, pointed->allocation.bytes());
  return pointed != nullptr;
}

void free_pointer(const char* /*space_name*/, void* pointer) noexcept {
  if (pointer != nullptr && !try_to_free_pointer(pointer)) abort_as_not_live(pointer);
}

void* reallocate_pointer(const char* space_name, void* pointer, std::size_t bytes) {
  if (pointer == nullptr) throw UsageError("kokkos_realloc needs a pointer from kokkos_malloc");
  auto removed = remove_if_live(pointer);
  if (!removed) abort_as_not_live(pointer);
  const Pointed& old = *removed;
  immortal<Table>()[thread_slot()].add(std::move(removed));
  const Where where = old.allocation.where();
  void* const fresh = allocate_pointer(
      space_name,
      {.label = old.label, .bytes = bytes, .where = where, .provenance = Provenance::pooled}, {});
  Kokkos::fence("larder::spaces::kokkos_realloc");
  pools().copy(where, old.allocation.device(), fresh, pointer,
               std::min(bytes, old.allocation.bytes()));
  free_pointer(space_name, pointer);
  return fresh;
}

}  // namespace larder::detail
