#include <larder/spaces/detail/allocation.hpp>

#include "core/system/sanitizer.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "ledger/quick_entry.hpp"
#include "ledger/refusal.hpp"
#include "spaces/checker.hpp"
#include "spaces/limits.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {
namespace {

// Until a promise has been made, no allocation needs to ask the driver for a stream's number.
std::atomic<bool> any_ordering{false};

std::uint64_t id_of(Pools& all, const Stream& stream) {
  const std::uint64_t id =
      stream.device >= 0 ? all.devices().runtime()->stream_id(stream.native) : 0;
  // Kokkos fences an instance as it ends, so a later one at the same address inherits no work.
  return id != 0 ? id : reinterpret_cast<std::uintptr_t>(stream.instance);
}

std::string pool_obstacle(const Pool& pool, const Order& order, const Settings& in_force) {
  const PoolStats stats = pool.stats();
  const std::string state = concat("The pool has ", format_size(stats.live), " live in ",
                                   format_size(stats.reserved), " reserved");
  if (order.bytes > largest_size) {
    return "the size overflows; look for a negative or uninitialised extent";
  }
  if (pool.suspended()) {
    return concat("freed blocks cannot be reused inside a CaptureScope. ", state,
                  "; allocate before the capture");
  }
  if (stats.reserved + order.block_bytes() > pool.limit(in_force)) {
    return concat("it would take the pool past LARDER_POOL_LIMIT, ",
                  format_size(pool.limit(in_force)), ". ", state,
                  "; free Views or raise the limit");
  }
  return concat("the memory is full. ", state,
                "; free Views, or keep large arrays in a larder::PagedView");
}

Block* take_block(Pools& all, Pool& pool, const Request& request, const Order& order,
                  const Settings& in_force) {
  if (Block* const block = pool.allocate(order, in_force)) [[likely]] {
    return block;
  }
  // Other pools may sit on the same physical memory.
  empty_quarantine();
  all.trim();
  if (Block* const block = pool.allocate(order, in_force)) return block;
  refuse(request, pool_obstacle(pool, order, in_force));
}

int device_for(const Pools& all, const Placement& placement) {
  return placement.named.device >= 0      ? placement.named.device
         : placement.ordering.device >= 0 ? placement.ordering.device
                                          : all.default_device();
}

template <class Attempt>
void with_room_for(const Request& request, const Attempt& attempt) {
  for (;;) {
    try {
      return attempt();
    } catch (const OutOfMemory&) {
      if (!make_room_for(request)) throw;
    }
  }
}

// Ranks on a node reach each other's device memory through handles that mapped memory lacks.
bool may_resize_in_place(const Pools& all, Where where, const Settings& in_force) {
  return in_force.resize_in_place.value_or(all.on_host(where) || ranks_on_node() == 1);
}

}  // namespace

Ordering order_on(const Stream& stream) {
  Pools& all = pools();
  any_ordering = true;
  return {id_of(all, stream), stream.device};
}

[[gnu::flatten]] void Allocation::take(const Request& request, const Placement& placement,
                                       void* owner) {
  bytes_ = request.bytes;
  where_ = request.where;
  if (!take_quickly(request, placement, owner)) take_slowly(request, placement, owner);
}

// Under one lock: a block that is at hand, on credit that the shelf has.
bool Allocation::take_quickly(const Request& request, const Placement& placement, void* owner) {
  Pools& all = pools();
  const Settings& in_force = settings();
  const bool may_be_ordered =
      placement.ordering.stream != 0 ||
      (placement.named.instance != nullptr && any_ordering.load(std::memory_order_relaxed));
  if (in_force.check || !in_force.pool[where_] || asan_is_present() || may_be_ordered ||
      placement.succession.is_resize || placement.alignment > Heap::alignment ||
      bytes_ > largest_size)
    return false;
  device_ = device_for(all, placement);
  pool_ = &all.pool(where_, device_);
  const std::size_t lead = round_up(placement.header_bytes, Heap::alignment);
  const std::scoped_lock lock(slot_locks[thread_slot()]);
  Account* const account = ledger_enabled ? find_credit(entry_, request, in_force) : nullptr;
  if (ledger_enabled && account == nullptr) return false;
  block_ = pool_->allocate_quickly(lead + bytes_, owner, in_force);
  if (block_ == nullptr) return false;
  address_ = block_->address() + lead;
  stream_ = 0;
  checked_ = false;
  if (ledger_enabled) open_on_credit(entry_, *account, address_);
  return true;
}

[[gnu::noinline]] void Allocation::take_slowly(const Request& request, const Placement& placement,
                                               void* owner) {
  Allocation* const old = placement.succession.predecessor;
  retry_on_refusal([&] {
    if (old == nullptr || !take_over(*old, request, placement, owner))
      with_room_for(request, [&] { allocate(request, placement, owner); });
  });
}

// It stays on its shelf, where only the growth has to fit.
[[gnu::noinline]] bool Allocation::take_over(Allocation& old, const Request& request,
                                             const Placement& placement, void* owner) {
  const Settings& in_force = settings();
  const bool changes_device = placement.named.device >= 0 && placement.named.device != old.device_;
  if (old.checked_ || old.where_ != where_ || changes_device || bytes_ > largest_size ||
      !may_resize_in_place(pools(), where_, in_force))
    return false;
  Request growth = request;
  growth.shelf = shelf_of(old.entry_);
  growth.bytes -= std::min(bytes_, old.bytes_);
  const std::ptrdiff_t lead = old.address_ - old.block_->address();
  const Order order{.bytes = old.block_->asked - old.bytes_ + bytes_, .owner = owner};
  with_room_for(growth, [&] {
    if (ledger_enabled) check_budgets(growth);
    if (growth.bytes != 0) keep_within_limits(growth);
  });
  Pool::Refit refit = old.pool_->resize(old.block_, order, in_force);
  while (refit == Pool::Refit::no_room && make_room_for(growth))
    refit = old.pool_->resize(old.block_, order, in_force);
  if (refit != Pool::Refit::done) return false;

  pool_ = old.pool_;
  block_ = std::exchange(old.block_, nullptr);
  address_ = block_->address() + lead;
  device_ = old.device_;
  poison_around(placement.header_bytes);
  if (ledger_enabled) {
    close_entry(old.entry_);
    growth.bytes = bytes_;
    open_entry(entry_, growth, address_, Budgets::ignore);
  }
  try {
    if (bytes_ > old.bytes_) keep_within_limits({.label = request.label, .where = where_});
  } catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch): another thread passed it since.
  }
  return true;
}

void Allocation::poison_around(std::size_t header_bytes) const {
  if (!asan_is_present() || !started_pools()->on_host(where_)) return;
  poison_for_asan(block_->address(), block_->bytes);
  unpoison_for_asan(address_ - header_bytes, header_bytes + bytes_);
}

void Allocation::allocate(const Request& request, const Placement& placement, void* owner) {
  Pools& all = pools();
  const Settings& in_force = settings();
  device_ = device_for(all, placement);
  pool_ = &all.pool(where_, device_);
  checked_ = in_force.check && !all.devices().capturing();
  const bool watched_by_asan = asan_is_present() && all.on_host(where_);

  const std::size_t red_zone = checked_ || watched_by_asan ? red_zone_bytes : 0;
  const std::size_t lead = red_zone + round_up(placement.header_bytes, Heap::alignment);
  const std::size_t slack = placement.alignment > Heap::alignment ? placement.alignment : 0;
  Order order{.bytes = std::min(bytes_, largest_size + 1) + lead + slack + red_zone,
              .owner = owner,
              .pooled = in_force.pool[where_]};
  if (placement.succession.is_resize) [[unlikely]] {
    order.resizable =
        bytes_ >= least_resized_in_place && !checked_ && may_resize_in_place(all, where_, in_force);
  }
  stream_ = placement.ordering.stream;
  if (where_ == Where::device && placement.named.instance != nullptr && !checked_ &&
      any_ordering.load(std::memory_order_relaxed)) {
    order.stream = id_of(all, placement.named);
    if (order.stream != stream_) stream_ = 0;  // The View is used on two instances after all.
  }

  if (ledger_enabled && bytes_ <= largest_size) check_budgets(request);
  const std::size_t slabs = pool_->slabs_taken();
  block_ = take_block(all, *pool_, request, order, in_force);
  address_ = block_->address() + lead;
  if (slack != 0) address_ += (0 - reinterpret_cast<std::uintptr_t>(address_)) % slack;
  try {
    if (pool_->slabs_taken() != slabs) [[unlikely]] {
      keep_within_limits(request);
    }
    if (ledger_enabled) open_entry(entry_, request, address_);
    if (checked_) {
      unpoison_for_asan(block_->address(), block_->bytes);
      guard({shorten(request.label), where_, device_, pool_, block_, address_, bytes_,
             placement.header_bytes, placement.holds_floats});
    }
  } catch (...) {
    close_entry(entry_);
    pool_->release(std::exchange(block_, nullptr), 0, in_force);
    if (pool_->slabs_taken() != slabs) pool_->trim();
    throw;
  }
  poison_around(placement.header_bytes);
}

void Allocation::give_back() noexcept {
  if (block_ == nullptr) return;
  if (!checked_ && where_ != Where::unified && !asan_is_present()) {
    const Settings& in_force = settings();
    SpinLock& lock = Pool::lock_of(block_);
    lock.lock();
    if (!ledger_enabled || close_under(lock, entry_))
      return pool_->release_and_unlock(std::exchange(block_, nullptr), stream_, in_force);
    lock.unlock();
  }
  give_back_slowly();
  block_ = nullptr;
}

[[gnu::noinline]] void Allocation::give_back_slowly() noexcept {
  if (ledger_enabled) close_entry(entry_);
  if (where_ == Where::unified) forget_advice(address_, bytes_);
  if (checked_) {
    quarantine(address_);
    return;
  }
  // Work under way may still use the block, and AddressSanitizer must not report that.
  if (asan_is_present() && started_pools()->on_host(where_) && pool_->wait_for_work()) {
    poison_for_asan(block_->address(), block_->bytes);
  }
  pool_->release(block_, stream_, settings());
}

}  // namespace larder::detail
