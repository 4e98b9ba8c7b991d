#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <vector>

namespace larder::detail {

/// The launches, on a device, of kernels that may use one cache. Thread-safe.
///
/// A copy can queue behind any kernel, so none may wait at the gate for a host that is copying. The
/// host has launches wait instead. A launch lasts as long as the copy that it makes of its functor.
class Launches {
 public:
  /// Ends one that this thread began.
  void end() noexcept;

  /// Waits for launches that are under way, but no longer than `patience`. Returns whether there
  /// has been one since the last pause. One thread at a time.
  bool pause(std::chrono::milliseconds patience);
  void resume() noexcept { is_paused_ = false; }

  /// While it lives, this thread's launches hold up no pause, its own or another thread's. They go
  /// on at its end, once none of their caches is paused.
  class SetAside {
   public:
    SetAside();
    SetAside(const SetAside&) = delete;
    SetAside& operator=(const SetAside&) = delete;
    ~SetAside();

    /// Begins one more.
    void add(std::shared_ptr<Launches> launches) { launches_.push_back(std::move(launches)); }

   private:
    std::vector<std::shared_ptr<Launches>> launches_;
  };

 private:
  std::atomic<int> under_way_{0};
  std::atomic<bool> is_paused_{false};
  std::atomic<bool> has_had_any_{false};
};

}  // namespace larder::detail
