#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace larder::detail {

/// Stands for all the work that had been submitted when it was taken, on every stream.
class Marker {
 public:
  virtual ~Marker() = default;
  /// Never waits. May say no for finished work, if only waiting could tell.
  virtual bool done() = 0;
  /// Returns false, at once, if this thread cannot wait: it is part of that work, for one.
  virtual bool wait() = 0;
};

/// Where a pool's slabs come from, and how it learns that work has finished. Thread-safe.
class Upstream {
 public:
  struct Traits {
    std::size_t capacity = 0;
    std::size_t granularity = 1;  ///< Slabs are multiples of this.
    bool cheap_markers = false;   ///< A marker costs less than missing the processor's cache.
    bool has_resizable_slabs = false;
  };

  static constexpr std::size_t device_granularity = std::size_t{2} << 20;
  static constexpr std::size_t host_granularity = std::size_t{64} << 10;

  virtual ~Upstream() = default;
  virtual Traits traits() const = 0;

  /// Null when the memory is full. Aligned to at least 256 bytes.
  virtual std::byte* allocate(std::size_t bytes) = 0;
  virtual void deallocate(std::byte* address, std::size_t bytes) noexcept = 0;

  /// At least `bytes` that `resize` accepts. Empty when the memory is full.
  virtual std::span<std::byte> allocate_resizable(std::size_t /*bytes*/) { return {}; }
  virtual bool is_resizable(const std::byte* /*slab*/) { return false; }
  /// Keeps the slab's pages, perhaps at another address, and leaves it at least `bytes`. No work
  /// may be using it. Empty, with no change, when the memory is full.
  virtual std::span<std::byte> resize(std::span<std::byte> /*slab*/, std::size_t /*bytes*/) {
    return {};
  }

  /// Never waits. Null when no work is under way.
  virtual std::unique_ptr<Marker> mark() = 0;

  /// True if it is plain, with no call to a driver, that no work is under way.
  virtual bool is_idle() { return false; }

  /// While true, this thread must neither use markers nor give memory back.
  virtual bool suspended() const = 0;
};

}  // namespace larder::detail
