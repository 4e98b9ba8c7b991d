#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "backend/devices.hpp"

namespace larder::test {

/// GPUs with streams, a capacity and failures. Memory is addresses alone, so touching it crashes.
/// A kernel runs until a test finishes it or something waits for it.
class SimulatedDevice final : public detail::Runtime {
 public:
  using Kernel = std::uint64_t;

  struct Calls {
    int allocations = 0;
    int frees = 0;
    int markers = 0;
    int waits = 0;
  };

  std::size_t capacity = std::size_t{64} << 30;
  bool has_markers = true;
  bool has_virtual_memory = true;
  bool broken = false;
  /// Makes every marker claim to be done, which switches the reuse rule off.
  bool markers_lie = false;
  std::size_t context = 0;
  std::size_t stack = 1024;
  Calls calls;
  /// Waits that left the device with nothing to do.
  int drains = 0;
  int reserved_ranges = 0;
  /// Under a running kernel, or of anything but one whole piece.
  int bad_unmappings = 0;

  static constexpr std::size_t resident_threads = 270'336;

  Kernel launch(int stream, int device = 0) {
    const std::scoped_lock lock(mutex_);
    running_[++newest_] = {device, stream};
    return newest_;
  }

  /// Finishes the oldest kernel of a stream.
  void finish_one(int stream) {
    const std::scoped_lock lock(mutex_);
    const auto oldest = std::ranges::find_if(
        running_, [&](const auto& each) { return each.second.stream == stream; });
    if (oldest != running_.end()) running_.erase(oldest);
  }

  bool is_running(Kernel kernel) const { return running_.contains(kernel); }
  std::size_t used() const { return used_; }

  /// Whether one allocation of the driver holds all of a range, as an IPC handle needs.
  bool in_one_allocation(const std::byte* address, std::size_t bytes) const {
    auto after = slabs_.upper_bound(address);
    return after != slabs_.begin() &&
           address + bytes <= std::prev(after)->first + std::prev(after)->second;
  }

  Memory memory(int /*device*/) override {
    return {capacity, used_ + context + (stack - 1024) * resident_threads};
  }

  std::byte* allocate(Where /*where*/, int /*device*/, std::size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    ++calls.allocations;
    if (broken) throw Error("the device fell off the bus");
    if (bytes > capacity - used_) return nullptr;
    used_ += bytes;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto* const address = reinterpret_cast<std::byte*>(next_address_);
    next_address_ += detail::round_up(bytes, 512) + 512;
    slabs_[address] = bytes;
    return address;
  }

  void deallocate(Where /*where*/, int /*device*/, std::byte* address) noexcept override {
    const std::scoped_lock lock(mutex_);
    ++calls.frees;
    used_ -= slabs_.extract(address).mapped();
  }

  std::size_t mapping_granularity(int /*device*/) override {
    return has_virtual_memory ? 2 * detail::MiB : 0;
  }

  std::byte* reserve_addresses(int /*device*/, std::size_t bytes) noexcept override {
    const std::scoped_lock lock(mutex_);
    ++reserved_ranges;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<std::byte*>(std::exchange(next_address_, next_address_ + bytes));
  }
  void release_addresses(int /*device*/, std::span<std::byte> /*range*/) noexcept override {
    --reserved_ranges;
  }

  bool map(int /*device*/, std::span<std::byte> piece) override {
    const std::scoped_lock lock(mutex_);
    if (piece.size() > capacity - used_ || !pieces_.emplace(piece.data(), piece.size()).second)
      return false;
    used_ += piece.size();
    return true;
  }

  void unmap(int /*device*/, std::span<std::byte> piece) noexcept override {
    const std::scoped_lock lock(mutex_);
    if (!running_.empty() || pieces_.extract(piece.data()).mapped() != piece.size())
      ++bad_unmappings;
    used_ -= piece.size();
  }

  bool is_mapped(const std::byte* address, std::size_t bytes) const {
    const std::byte* const end = address + bytes;
    while (address < end && pieces_.contains(address)) address += pieces_.at(address);
    return address >= end;
  }

  std::unique_ptr<detail::Marker> mark(int device) override {
    const std::scoped_lock lock(mutex_);
    if (broken) throw Error("the device fell off the bus");
    if (!has_markers) return nullptr;
    ++calls.markers;
    return std::make_unique<Event>(*this, device, markers_lie ? 0 : newest_);
  }

  void synchronize(int device) override { Event(*this, device, newest_).wait(); }
  void copy(int /*device*/, void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) override {
    throw Error("simulated memory has no bytes");
  }
  bool pin(void* /*address*/, std::size_t /*bytes*/) override { return false; }
  void unpin(void* /*address*/) noexcept override {}
  void prefetch(const void* /*address*/, std::size_t /*bytes*/, int /*to*/,
                void* /*stream*/) override {}
  std::size_t stack_limit(int /*device*/) override { return stack; }
  void set_stack_limit(int /*device*/, std::size_t bytes) override { stack = bytes; }
  std::size_t threads_with_stack(int /*device*/) override { return resident_threads; }

 private:
  struct Place {
    int device;
    int stream;
  };

  class Event final : public detail::Marker {
   public:
    Event(SimulatedDevice& gpu, int device, Kernel last)
        : gpu_(gpu), device_(device), last_(last) {}
    bool done() override {
      const std::scoped_lock lock(gpu_.mutex_);
      return std::ranges::none_of(gpu_.running_, [&](const auto& each) { return covers(each); });
    }
    bool wait() override {
      const std::scoped_lock lock(gpu_.mutex_);
      ++gpu_.calls.waits;
      std::erase_if(gpu_.running_, [&](const auto& each) { return covers(each); });
      if (gpu_.running_.empty()) ++gpu_.drains;
      return true;
    }

   private:
    bool covers(const std::pair<const Kernel, Place>& kernel) const {
      return kernel.first <= last_ && kernel.second.device == device_;
    }
    SimulatedDevice& gpu_;
    int device_;
    Kernel last_;
  };

  std::mutex mutex_;
  Kernel newest_ = 0;
  std::map<Kernel, Place> running_;
  std::map<const std::byte*, std::size_t> slabs_;
  std::map<const std::byte*, std::size_t> pieces_;
  std::size_t used_ = 0;
  // Where the sanitizers have shadow memory but nothing is mapped.
  std::uintptr_t next_address_ = std::uintptr_t{0x2000} << 32;
};

/// The backend over a simulated device, on a host that runs no kernel.
struct SimulatedBackend {
  SimulatedDevice* gpu = new SimulatedDevice();
  detail::Devices devices{std::unique_ptr<detail::Runtime>(gpu),
                          {[] { return true; }, [] { return true; }}};
};

}  // namespace larder::test
