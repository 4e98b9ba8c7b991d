#include "paged/cache/room.hpp"

#include <set>

#include "core/immortal.hpp"
#include "paged/cache/residence.hpp"
#include "spaces/limits.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {
namespace {

struct Residents {
  std::mutex mutex;
  std::set<Residence*> with_windows;
};

struct ElasticRooms {
  std::mutex mutex;
  std::map<std::pair<Where, const ShelfNode*>, std::weak_ptr<Room>> all;
};

}  // namespace

class Room::WindowYielder final : public Yielder {
 public:
  std::size_t yieldable(const Shortage& shortage) override {
    auto& residents = immortal<Residents>();
    const std::scoped_lock lock(residents.mutex);
    std::size_t bytes = 0;
    for (const Residence* const each : residents.with_windows)
      bytes += may_go(*each, shortage) ? each->bytes() : 0;
    return bytes;
  }

  bool give_way(const Shortage& shortage) override {
    try {
      return evict_one(
          [&](const Room& /*room*/, const Residence& each) { return may_go(each, shortage); });
    } catch (const PagingError&) {
      return false;
    }
  }

 private:
  static bool may_go(const Residence& residence, const Shortage& shortage) {
    return (shortage.cause != Shortage::estimate || residence.room().is_elastic()) &&
           shortage.is_eased_by(residence.request(0));
  }
};

std::shared_ptr<Room> Room::elastic_for(const Request& request) {
  const ShelfNode* const budget = headroom_for(request).shelf;
  auto& rooms = immortal<ElasticRooms>();
  const std::scoped_lock lock(rooms.mutex);
  std::weak_ptr<Room>& known = rooms.all[{request.where, budget}];
  std::shared_ptr<Room> room = known.lock();
  if (!room) known = room = std::make_shared<Room>(request.where, elastic);
  return room;
}

// A pool's slabs are never quite full.
std::size_t Room::most_in(Where where) {
  const std::size_t pool_limit = pools().pool(where, pools().default_device()).limit(settings());
  return std::min(use_of(physical_of(where)).limit, pool_limit / 10 * 9);
}

Room::Room(Where where, std::size_t bytes) : where_(where), size_(bytes), bus_(Bus::to(where)) {
  struct Registered {
    Registered() { add_yielder(Yielder::Kind::windows, instance); }
    std::shared_ptr<Yielder> instance = std::make_shared<WindowYielder>();
  };
  // LeakSanitizer reports an object whose only pointer was optimised away.
  [[gnu::used]] static const Registered* const kept = &immortal<Registered>();
}

std::size_t Room::capacity(const Request& request) const {
  const Headroom headroom = headroom_for(request);
  if (!is_elastic() && headroom.shelf == nullptr) return size_;
  const std::size_t most = std::min(is_elastic() ? most_in(where_) : size_, headroom.budget);
  const std::size_t more = std::min(obtainable(request, Yielder::Kind::frames), most);
  // Where only an estimate stands in the way, a size that was given holds, and a little is always
  // tried.
  const std::size_t least =
      std::min(is_elastic() ? most / 64 : most, used_ + std::min(headroom.bytes, most));
  return std::clamp(used_ + more, least, most);
}

void Room::claim_share(const Request& request) const {
  const Headroom headroom = headroom_for(request);
  if (headroom.shelf == nullptr) return;
  const std::size_t share =
      std::min(size_, is_elastic() ? headroom.budget / 4 : headroom.budget / 2);
  while (capacity(request) < share && evict_one([&](const Room& room, const Residence& other) {
           return &room != this && room.where_ == where_ &&
                  would_make_room(other.request(0), request);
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
