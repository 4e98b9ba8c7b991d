#include "paged/loops/room.hpp"

#include <set>

#include "core/immortal.hpp"
#include "core/system/system.hpp"
#include "paged/loops/residence.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {
namespace {

struct Residents {
  std::mutex mutex;
  std::set<Residence*> with_windows;
};

Pool& pool_of(Where where) { return pools().pool(where, pools().default_device()); }

}  // namespace

// The rest is for the store's RAM tier, the pool's fragments, and what the driver hides.
std::size_t Room::most_in(Where where) {
  const Pool& pool = pool_of(where);
  std::size_t memory = pool.limit(settings()) / 10 * 9;
  if (where == Where::host || where == Where::pinned || !has_device) {
    memory = std::min(memory,
                      (host_memory().available / ranks_on_node() + pool.stats().reserved) / 10 * 7);
  } else {
    const Runtime::Memory device = pools().devices().runtime()->memory(pools().default_device());
    const std::size_t others =
        device.used.value_or(0) - std::min(device.used.value_or(0), pool.stats().reserved);
    memory = std::min(memory, (device.capacity - std::min(device.capacity, others)) / 10 * 9);
  }
  return memory;
}

Room::Room(Where where, std::size_t bytes)
    : where_(where),
      size_(bytes),
      most_(is_elastic() ? most_in(where) : bytes),
      bus_(Bus::to(where)) {
  set_reclaimer(reclaim);
}

std::size_t Room::capacity(const Request& request) const {
  const std::size_t own = used_;
  std::size_t bytes = most_;
  if (is_elastic()) {
    const std::size_t live = pool_of(where_).stats().live;
    // Ordinary Views may take the rest of the memory too, so a little is always tried.
    bytes = std::max(most_ - std::min(most_, live - std::min(live, own)), most_ / 64);
  }
  const Headroom headroom = headroom_for(request);
  return std::min({bytes, headroom.budget, own + std::min(headroom.bytes, bytes)});
}

void Room::claim_share(const Request& request) const {
  const Headroom headroom = headroom_for(request);
  if (headroom.shelf == nullptr) return;
  const std::size_t share = std::min(most_, headroom.budget / 4);
  while (capacity(request) < share && evict_one([&](const Room& room, const Residence& other) {
           return &room != this && room.where_ == where_ && other.shares_a_budget_with(request);
         })) {
  }
}

void Room::add(Residence& residence) {
  auto& residents = immortal<Residents>();
  const std::scoped_lock lock(residents.mutex);
  residents.with_windows.insert(&residence);
}

void Room::remove(Residence& residence) {
  auto& residents = immortal<Residents>();
  const std::scoped_lock lock(residents.mutex);
  residents.with_windows.erase(&residence);
}

// A window that cannot be stored stays, and the next one is tried.
bool Room::evict_one(const std::function<bool(const Room&, const Residence&)>& may_go) {
  auto& residents = immortal<Residents>();
  std::set<const Residence*> tried;
  std::exception_ptr failure;
  for (;;) {
    std::unique_lock lock(residents.mutex);
    Residence* oldest = nullptr;
    for (Residence* const each : residents.with_windows) {
      if (!tried.contains(each) && (oldest == nullptr || each->last_use() < oldest->last_use()) &&
          may_go(each->room(), *each)) {
        oldest = each;
      }
    }
    if (oldest == nullptr) break;
    tried.insert(oldest);
    const std::optional<Residence::Lock> idle = oldest->lock_if_idle();
    lock.unlock();
    if (!idle) continue;
    try {
      oldest->evict();
      return true;
    } catch (const PagingError&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
  return false;
}

bool Room::reclaim(const Request& request) {
  const Headroom headroom = headroom_for(request);
  if (request.bytes > headroom.budget || request.bytes > pool_of(request.where).limit(settings()))
    return false;
  try {
    return evict_one([&](const Room& room, const Residence& residence) {
      if (request.bytes > headroom.bytes)
        return room.where_ == request.where && residence.shares_a_budget_with(request);
      return room.where_ == request.where || !has_device;
    });
  } catch (const PagingError&) {
    return false;
  }
}

void Room::clear() {
  while (evict_one([&](const Room& room, const Residence& /*any*/) { return &room == this; })) {
  }
}

const Request& Room::make_room(const Request& request) {
  while (used_ + request.bytes > capacity(request) &&
         evict_one([&](const Room& room, const Residence& /*any*/) { return &room == this; })) {
  }
  return request;
}

Room::Block::Block(Room& room, const Request& request)
    : room_(room), memory_(room.make_room(request), Placement{.alignment = 256}) {
  room_.used_ += memory_.bytes();
}

}  // namespace larder::detail
