#pragma once

#include <map>
#include <mutex>
#include <vector>

#include <larder/core/size.hpp>

#include "backend/runtime.hpp"

namespace larder::detail {

/// Slabs of device memory that grow and shrink at their end. Each has addresses for all of the
/// device's memory, so it never moves. Thread-safe.
class MappedSlabs {
 public:
  MappedSlabs(Runtime& runtime, int device) : runtime_(runtime), device_(device) {}

  /// Empty if that fails.
  std::span<std::byte> allocate(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    granularity_ = std::max(runtime_.mapping_granularity(device_), Upstream::device_granularity);
    const std::size_t room = round_up(runtime_.memory(device_).capacity, granularity_);
    std::byte* const address = bytes <= room ? runtime_.reserve_addresses(device_, room) : nullptr;
    if (address == nullptr) return {};
    Range range{{address, room}};
    if (fit(range, bytes)) return (ranges_[address] = range).mapped();
    runtime_.release_addresses(device_, range.addresses);
    return {};
  }

  bool has(const std::byte* address) {
    const std::scoped_lock lock(mutex_);
    return ranges_.contains(address);
  }

  /// Empty, with no change, if that fails. Only whole pieces go back.
  std::span<std::byte> resize(const std::byte* address, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    Range& range = ranges_.at(address);
    return fit(range, bytes) ? range.mapped() : std::span<std::byte>();
  }

  /// Returns false for an address that is not one of these.
  bool deallocate(const std::byte* address) noexcept {
    const std::scoped_lock lock(mutex_);
    auto found = ranges_.extract(address);
    if (found.empty()) return false;
    cut(found.mapped(), 0);
    runtime_.release_addresses(device_, found.mapped().addresses);
    return true;
  }

 private:
  // It bounds what a shrunken slab keeps beyond its View.
  static constexpr std::size_t largest_piece = 32 * MiB;

  struct Range {
    std::span<std::byte> addresses;
    std::vector<std::span<std::byte>> pieces{};
    std::size_t bytes = 0;

    std::span<std::byte> mapped() const { return addresses.first(bytes); }
  };

  void cut(Range& range, std::size_t bytes) noexcept {
    while (!range.pieces.empty() && range.bytes - range.pieces.back().size() >= bytes) {
      runtime_.unmap(device_, range.pieces.back());
      range.bytes -= range.pieces.back().size();
      range.pieces.pop_back();
    }
  }

  bool fit(Range& range, std::size_t bytes) {
    if (bytes > range.addresses.size()) return false;
    cut(range, bytes);
    for (const std::size_t before = range.bytes; range.bytes < bytes;) {
      const auto piece = range.addresses.subspan(
          range.bytes, round_up(std::min(bytes - range.bytes, largest_piece), granularity_));
      if (!runtime_.map(device_, piece)) {
        cut(range, before);
        return false;
      }
      range.pieces.push_back(piece);
      range.bytes += piece.size();
    }
    return true;
  }

  Runtime& runtime_;
  int device_;
  std::mutex mutex_;
  std::size_t granularity_ = 1;
  std::map<const std::byte*, Range> ranges_;
};

}  // namespace larder::detail
