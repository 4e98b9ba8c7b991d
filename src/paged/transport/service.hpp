#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include <larder/spaces/detail/allocation.hpp>

#include "core/system/workers.hpp"
#include "paged/transport/traffic.hpp"

namespace larder::detail {

/// The host's end of a cache's mailbox: its pinned memory, and the threads that answer it.
///
/// These threads never call a GPU runtime, nor take a lock that is held across such a call: a
/// runtime may wait for the very kernel that waits for them. Those that poll answer only what is in
/// memory, and leave a request that may need a disk or a network to a thread of its own.
class Service {
 public:
  Service(const Request& memory, std::size_t slots, std::size_t frame_stride);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  /// The addresses that teams use, all but `slots`.
  MailboxState mailbox() const;
  /// A word that teams see as the host writes it.
  Word* gate() const { return clock_ + 1; }

  /// Returns once every request posted so far has been dealt with in full, or false after
  /// `patience`. With `idle`, no team is inside, so leases and drafts are dropped too.
  bool quiesce(std::chrono::milliseconds patience, bool idle);

  /// The blobs and drafts that slots hold.
  std::size_t leases();

 private:
  /// What the host keeps for a slot.
  struct SlotState {
    Word answered = 0;
    Lease lease;
    std::shared_ptr<Version> draft;
    std::atomic<bool> is_away{false};  ///< The rest is then its errand's.
    bool was_away = false;
  };

  struct ServiceThread {
    std::timed_mutex mutex;  ///< Held for each round over its slots.
    std::atomic<int> wanted{0};
    Thread thread;
  };

  void stop() noexcept;
  void serve(std::size_t thread);
  bool make_round(std::size_t thread);
  bool has_errands(std::size_t thread) const;
  void take_up(std::size_t slot);
  void answer(std::size_t slot);
  void keep_time();

  std::size_t slots_;
  std::size_t frame_stride_;
  Allocation memory_;
  MailboxState mailbox_;
  Word* clock_;
  std::vector<SlotState> kept_;
  std::atomic<bool> is_stopping_{false};
  Workers errands_;
  std::deque<ServiceThread> threads_;
  Thread timekeeper_;  ///< Apart from those, which `quiesce` holds up.
};

}  // namespace larder::detail
