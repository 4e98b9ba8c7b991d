#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <shared_mutex>
#include <vector>

#include "backend/runtime.hpp"

namespace larder::detail {

/// Kernels that other threads run on host execution spaces.
struct HostWork {
  /// Whether none runs now. Never waits.
  bool (*idle)();
  /// Waits for those that run now. Returns false if this thread may be part of one.
  bool (*wait)();
};

/// The vendor-neutral half of the backend: which work a pool must wait for, and how. Thread-safe.
class Devices {
 public:
  /// `runtime` is null on a build without a GPU.
  Devices(std::unique_ptr<Runtime> runtime, HostWork host_work);

  Runtime* runtime() const { return runtime_.get(); }

  void note_in_use(int device) {
    if (device < 0 || device >= most_devices ||
        (noted_.load(std::memory_order_relaxed) >> device & 1U) == 0)
      note_first_use(device);
  }
  std::vector<int> in_use() const;

  /// Device blocks wait for their own device. All others wait for the host and every device in
  /// use. The upstream must not outlive this object.
  std::unique_ptr<Upstream> make_upstream(Where where, int device);

  /// Between these, which nest, nothing is done that would invalidate a graph capture.
  void begin_capture();
  void end_capture() noexcept { --captures_; }
  bool capturing() const { return captures_.load(std::memory_order_relaxed) > 0; }

 private:
  class DeviceMarker;
  class PlaceUpstream;

  void note_first_use(int device);

  /// Counts a device's synchronisations, so that one serves every marker taken before it began.
  struct Synchronizations {
    std::atomic<std::uint64_t> begun{0};
    std::atomic<std::uint64_t> newest_ended{0};
  };

  std::unique_ptr<Runtime> runtime_;
  HostWork host_work_;
  std::atomic<std::uint64_t> noted_{0};
  std::array<Synchronizations, most_devices> synchronizations_;
  std::shared_mutex
      capture_mutex_;  ///< Shared by marker calls, so none straddles a capture's start.
  std::atomic<int> captures_{0};
};

}  // namespace larder::detail
