#pragma once

#include <atomic>
#include <mutex>

#include "paged/transport/bus.hpp"

namespace larder::detail {

class Residence;

/// The memory that one cache has for windows, and the Views that share it. The window that was
/// used longest ago gives way first. Thread-safe.
class Room {
 public:
  /// An elastic room has no size of its own, and takes what its place can spare.
  static constexpr std::size_t elastic = unlimited;
  /// The one for a place, under the innermost budget of a request. Those who live at one time share
  /// it.
  static std::shared_ptr<Room> elastic_for(const Request& request);

  Room(Where where, std::size_t bytes);
  Room(const Room&) = delete;
  Room& operator=(const Room&) = delete;

  /// The most that an elastic room takes of a place that holds nothing else.
  static std::size_t most_in(Where where);

  /// A window's memory, counted for as long as this object lives.
  class Block {
   public:
    /// Evicts what the room cannot keep beside it. Throws `OutOfMemory` or `PagingError`.
    Block(Room& room, const Request& request);
    ~Block() { room_.used_ -= memory_.bytes(); }

    std::byte* address() const { return memory_.address(); }
    std::size_t bytes() const { return memory_.bytes(); }

   private:
    Room& room_;
    Allocation memory_;
  };

  Bus& bus() const { return *bus_; }
  bool is_elastic() const { return size_ == elastic; }
  std::size_t used() const { return used_; }
  /// What its windows could take now, on the shelf of `request`, those that it has included.
  std::size_t capacity(const Request& request) const;
  /// Has other rooms give way, if a budget that they share leaves this one too little to work in.
  void claim_share(const Request& request) const;
  /// Evicts every window that is not in use.
  void clear();

  void add(Residence& residence);
  void remove(Residence& residence);

  /// Loops plan and stream in turn.
  std::recursive_mutex turn;

 private:
  class WindowYielder;

  static bool evict_one(const std::function<bool(const Room&, const Residence&)>& may_go);
  const Request& make_room(const Request& request);

  Where where_;
  std::size_t size_;
  std::shared_ptr<Bus> bus_;
  std::atomic<std::size_t> used_{0};
};

}  // namespace larder::detail
