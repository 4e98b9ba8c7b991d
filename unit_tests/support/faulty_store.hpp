#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "store/tiers/tiers.hpp"

namespace larder::test {

/// A tier like a disk that fails or stalls on demand.
class FaultyTier final : public detail::Tier {
 public:
  /// Every this many reads or writes fail; zero is never.
  std::atomic<int> failing_reads{0};
  std::atomic<int> failing_writes{0};
  std::atomic<bool> stalled{false};
  std::atomic<int> stalled_calls{0};

  std::string name() const override { return "faulty"; }
  std::size_t capacity() const override { return unlimited; }
  std::shared_ptr<detail::Version> allocate(std::size_t bytes) override {
    return std::make_shared<Stored>(*this, bytes);
  }

 private:
  class Stored final : public detail::Version {
   public:
    Stored(FaultyTier& tier, std::size_t size) : Version(size), tier_(tier), bytes_(size) {}
    void read(std::size_t offset, std::span<std::byte> bytes) const override {
      tier_.trip(tier_.failing_reads);
      std::ranges::copy(std::span(bytes_).subspan(offset, bytes.size()), bytes.begin());
    }
    void write(std::size_t offset, std::span<const std::byte> bytes) override {
      tier_.trip(tier_.failing_writes);
      std::ranges::copy(bytes, bytes_.data() + offset);
    }

   private:
    FaultyTier& tier_;
    std::vector<std::byte> bytes_;
  };

  void trip(int every) {
    if (stalled) ++stalled_calls;
    while (stalled) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (every != 0 && ++operations_ % every == 0) throw StoreError("Input/output error");
  }

  std::atomic<int> operations_{0};
};

struct FaultyStore {
  /// With `ram_bytes`, a real RAM tier comes first.
  explicit FaultyStore(std::size_t ram_bytes = 0)
      : store(std::make_shared<detail::Tiers>(
            std::vector<std::shared_ptr<detail::Tier>>{detail::make_ram_tier(ram_bytes), disk})) {}

  std::shared_ptr<FaultyTier> disk = std::make_shared<FaultyTier>();
  Store store;
};

}  // namespace larder::test
