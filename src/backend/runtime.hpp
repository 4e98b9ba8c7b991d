#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <larder/backend/advice.hpp>
#include <larder/core/where.hpp>

#include "pool/upstream.hpp"

namespace larder::detail {

/// A vendor's GPU runtime: every call that Larder makes to one. Thread-safe. A call leaves the
/// thread's current device as it was, and no error pending. Failures are thrown as `Error`.
class Runtime {
 public:
  struct Memory {
    std::size_t capacity = 0;
    std::optional<std::size_t> used{};  ///< By every process. Empty where the driver cannot say.
  };

  /// What a device has to run teams on. The figures after the first are of one multiprocessor.
  struct Multiprocessors {
    std::size_t count = 0;  ///< Zero where the runtime does not say.
    std::size_t threads = 0;
    std::size_t largest_team = 0;
    std::size_t scratch_bytes = 0;

    /// How many teams of a kernel run at once. `largest_allowed` is the runtime's bound on that
    /// kernel's teams, which shows how many threads its registers leave room for.
    std::size_t teams_at_once(std::size_t team_size, std::size_t team_scratch_bytes,
                              std::size_t largest_allowed) const {
      std::size_t each = (largest_allowed < largest_team ? largest_allowed : threads) / team_size;
      if (team_scratch_bytes != 0) each = std::min(each, scratch_bytes / team_scratch_bytes);
      return count * std::max<std::size_t>(each, 1);
    }
  };

  struct Description {
    std::string device;
    std::string driver;         ///< With the runtime's version.
    bool is_processor = false;  ///< The host's own, as SYCL may choose.
  };

  virtual ~Runtime() = default;

  /// Whether it may be called before `Kokkos::initialize` has returned.
  virtual bool is_independent_of_kokkos() const { return true; }

  virtual int current_device() { return 0; }
  /// Devices on which this process may have work, a bit each, as far as the driver can tell.
  virtual std::uint64_t active_devices() { return 0; }
  virtual Memory memory(int device) = 0;
  virtual Multiprocessors multiprocessors(int /*device*/) { return {}; }
  /// Empty where it is not known.
  virtual std::string pci_address(int /*device*/) { return {}; }
  virtual Description describe(int /*device*/) { return {}; }

  /// Device, unified or pinned memory; null when it is full. Pinned memory is mapped and coherent.
  virtual std::byte* allocate(Where where, int device, std::size_t bytes) = 0;
  virtual void deallocate(Where where, int device, std::byte* address) noexcept = 0;

  /// Device memory that is mapped piece by piece into reserved addresses. Sizes are multiples of
  /// the granularity, which is zero where the device has no such memory. Failures return null or
  /// false.
  virtual std::size_t mapping_granularity(int /*device*/) { return 0; }
  virtual std::byte* reserve_addresses(int /*device*/, std::size_t /*bytes*/) noexcept {
    return nullptr;
  }
  virtual void release_addresses(int /*device*/, std::span<std::byte> /*range*/) noexcept {}
  virtual bool map(int /*device*/, std::span<std::byte> /*piece*/) { return false; }
  /// Exactly one piece that was mapped, and that no work is using.
  virtual void unmap(int /*device*/, std::span<std::byte> /*piece*/) noexcept {}

  /// A marker over every stream of a device. Null where the runtime has no such thing.
  virtual std::unique_ptr<Marker> mark(int /*device*/) { return nullptr; }
  virtual void synchronize(int device) = 0;

  /// Copies between any two kinds of memory. It asks to wait for no other work, but streams share
  /// hardware, so it may be held up until any kernel that has been launched ends.
  virtual void copy(int device, void* to, const void* from, std::size_t bytes) = 0;

  /// A number that no other stream has had, or zero where the runtime has none.
  virtual std::uint64_t stream_id(void* /*stream*/) { return 0; }

  /// Makes host memory reachable from devices at the same address. Returns whether it could.
  virtual bool pin(void* address, std::size_t bytes) = 0;
  virtual void unpin(void* address) noexcept = 0;

  /// Hints for unified memory. A negative `destination` is the host.
  virtual void prefetch(const void* address, std::size_t bytes, int destination, void* stream) = 0;
  virtual void advise(const void* /*address*/, std::size_t /*bytes*/, Advice /*advice*/,
                      int /*device*/) {}

  /// Bytes of stack for each thread, and the threads for which the driver reserves that much.
  virtual std::size_t stack_limit(int /*device*/) { return 0; }
  virtual void set_stack_limit(int /*device*/, std::size_t /*bytes*/) {}
  virtual std::size_t threads_with_stack(int /*device*/) { return 0; }
};

/// The runtime of this build's Kokkos, or null without a GPU backend.
std::unique_ptr<Runtime> make_runtime();

inline constexpr int most_devices = 64;

}  // namespace larder::detail
