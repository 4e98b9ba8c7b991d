#pragma once

#include <larder/paged/detail/loops/loop.hpp>

#include "array/geometry/strided.hpp"

namespace larder::detail {

/// All of `to` is copied. A stride of zero repeats its source, and no other overlap is allowed.
struct BlockCopy {
  StridedSpan to;
  const std::byte* from;
  Axes from_strides;

  /// Between two spans that both have `section`.
  static BlockCopy of(const Section& section, const StridedSpan& to, const StridedSpan& from) {
    return {to.part(section), from.part(section).data, from.strides};
  }
};

/// What the stager asks of an execution space instance. Work runs in the order in which it was
/// given, kernels included, and on a device only after the call has returned.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual bool is_device() const = 0;
  /// Equal for queues of one instance.
  virtual const void* identity() const = 0;
  /// Its memory is the device's or pinned. None of the copies reads what another writes.
  virtual void copy(std::span<const BlockCopy> copies) const = 0;
  virtual void zero(std::byte* first, std::size_t bytes) const = 0;
  virtual void fence() const = 0;

  /// The host threads that run its kernels, which `spread` lends to other work.
  virtual std::size_t threads() const { return 1; }
  /// Makes every call, and then throws the first exception.
  virtual void spread(std::size_t count, const std::function<void(std::size_t)>& work) const;
};

/// A new instance of the default execution space, which waits for no other.
std::shared_ptr<const Queue> separate_device_queue();

}  // namespace larder::detail
