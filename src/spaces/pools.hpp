#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include <larder/ledger/detail/entry.hpp>

#include "backend/devices.hpp"
#include "backend/stack_watch.hpp"
#include "pool/pool.hpp"

namespace larder::detail {

/// The process's pools, made as they are first needed. Thread-safe, and never destroyed.
class Pools {
 public:
  Pools();

  Devices& devices() { return devices_; }
  /// Null without a GPU.
  StackWatch* stack_watch() { return stack_watch_ ? &*stack_watch_ : nullptr; }
  int default_device() const { return default_device_; }
  void set_default_device(int device);

  /// Whether the host can read a place's memory.
  bool on_host(Where where) const {
    return where != Where::device || devices_.runtime() == nullptr;
  }

  /// Whether a place's memory is for a GPU's kernels.
  bool reaches_device(Where where) const {
    return where != Where::host && devices_.runtime() != nullptr;
  }

  Pool& pool(Where where, int device) {
    devices_.note_in_use(device);
    Pool* const known = pools_[index_of(where, device)].load(std::memory_order_acquire);
    return known != nullptr ? *known : make_pool(where, device);
  }
  void for_each(const std::function<void(Where, int device, Pool&)>& visit);
  PoolStats stats(Where where);
  std::size_t trim();

  /// Copies between host memory and a place's, and waits for that alone.
  void copy(Where where, int device, void* to, const void* from, std::size_t bytes);

  void describe(Report& report);

 private:
  std::size_t index_of(Where where, int device) const;
  Pool& make_pool(Where where, int device);

  Devices devices_;
  std::optional<StackWatch> stack_watch_;
  std::atomic<int> default_device_{0};
  std::mutex mutex_;
  std::array<std::atomic<Pool*>, all_places.size() + most_devices> pools_{};
};

/// Starts Larder if it has not started. Throws `UsageError` unless Kokkos is running.
Pools& pools();

/// Before `Kokkos::initialize`: Larder takes this for its GPU.
void simulate_runtime(std::unique_ptr<Runtime> runtime);

/// Null before Larder has started. It stays valid after `Kokkos::finalize`.
Pools* started_pools() noexcept;

/// Starts Larder from inside `Kokkos::initialize`.
void start_with_kokkos() noexcept;

bool has_finalized() noexcept;

/// Runs `action` in `Kokkos::finalize`, after users' hooks and before the pools close.
void at_finalize(void (*action)());

/// Follows Kokkos's profiling regions and kernels, where that adds no fence.
void install_tool_hooks();

/// Withdraws the advice on a unified block, so that its next owner does not inherit it.
void forget_advice(const std::byte* address, std::size_t bytes) noexcept;

// From the Kokkos adapter.
HostWork host_work();
/// Lets `HostWork::idle` look at the default instances, which it may only while Kokkos runs.
void note_default_instances(bool are_alive);
/// Keeps the record that owns a block from ever being destroyed.
void make_immortal(void* record) noexcept;
/// The bytes that a stock record keeps before a View's data.
std::size_t stock_header_bytes() noexcept;
/// Makes and frees a stock allocation in each way that Kokkos has, and calls `after_each`.
void exercise_stock_records(Where where, const std::function<void()>& after_each);

}  // namespace larder::detail
