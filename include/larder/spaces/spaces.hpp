#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <larder/ledger/report.hpp>
#include <larder/spaces/detail/kokkos_adapter.hpp>

namespace larder {

/// The pooled memory spaces: four types on every build, over one host pool where there is no GPU.
///
/// A freed block is handed out again only after all work that was under way when it was freed has
/// finished, on every stream. That is the guarantee of `cudaFree`, without its wait.
using DeviceSpace = spaces::Space<Where::device>;
using UnifiedSpace = spaces::Space<Where::unified>;
using PinnedSpace = spaces::Space<Where::pinned>;
using HostSpace = spaces::Space<Where::host>;

/// The figures of the pool that serves a place, summed over devices.
PoolStats pool_stats(Where where);

template <class Space>
  requires spaces::is_pooled<Space>
PoolStats pool_stats() {
  return pool_stats(Space::where);
}

enum class Trim : std::uint8_t {
  pools,
  /// Also returns each device's stack limit to what it was at the start. The next launch of a
  /// hungry kernel pays to raise it again.
  pools_and_stack
};

/// Waits for the work that freed blocks depend on, and hands every unused slab back to the driver
/// or the system. Returns the bytes of those slabs. Does nothing inside a `CaptureScope`.
std::size_t trim(Trim what = Trim::pools);

/// Keep one alive around a graph capture. While any is alive, the pools make no call that would
/// invalidate the capture: they grow instead of reusing freed blocks.
class CaptureScope {
 public:
  CaptureScope();
  CaptureScope(const CaptureScope&) = delete;
  CaptureScope& operator=(const CaptureScope&) = delete;
  ~CaptureScope();
};

/// Restores the stack limit of this thread's device at the end of a scope, which gives back the
/// memory that the driver reserved for the kernels in it. It synchronises if the limit has risen.
class StackGuard {
 public:
  StackGuard();
  StackGuard(const StackGuard&) = delete;
  StackGuard& operator=(const StackGuard&) = delete;
  ~StackGuard();

 private:
  struct Saved;
  std::unique_ptr<Saved> saved_;
};

}  // namespace larder
