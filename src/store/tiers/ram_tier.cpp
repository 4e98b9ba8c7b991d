// Blobs in one stretch of address space, which takes memory as it fills. There is more of it than
// the tier's capacity, for versions that were replaced but are still lent out.

#include <cstring>
#include <vector>

#include <larder/core/error.hpp>
#include <larder/ledger/track.hpp>

#include "core/system/system.hpp"
#include "core/text.hpp"
#include "store/tiers/run_allocator.hpp"
#include "store/tiers/tier.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t ledger_step = 2 * MiB;
constexpr std::size_t pin_step = 32 * MiB;

class RamTier final : public Tier, public std::enable_shared_from_this<RamTier> {
 public:
  explicit RamTier(std::size_t capacity)
      : capacity_(capacity),
        runs_(round_up(2 * std::min(capacity, host_memory().physical) + 256 * MiB, pin_step),
              Heap::alignment),
        start_(map_memory(runs_.size(), true)) {
    if (start_ == nullptr) {
      throw StoreError(concat("the system refuses address space for a ram tier of ",
                              format_size(capacity), "; name a smaller one"));
    }
  }

  ~RamTier() override {
    for (void* const step : pinned_steps_) pinner_.unpin(step);
    unmap_memory(start_, runs_.size());
  }

  std::string name() const override { return "ram"; }
  std::size_t capacity() const override { return capacity_; }
  bool is_memory() const override { return true; }

  std::shared_ptr<Version> allocate(std::size_t bytes) override {
    Block* const run = runs_.take(bytes);
    if (run == nullptr) return nullptr;
    auto version = std::make_shared<RamVersion>(shared_from_this(), run, bytes);
    if (runs_.high_water() > on_ledger_) update_ledger();
    return version;
  }

  void pin(const Pinner& pinner) override {
    // Doubling leaves pinned room for what the next launch writes.
    const std::size_t wanted = round_up(
        std::max(std::min(2 * runs_.high_water() + 1, capacity_), runs_.high_water()), ledger_step);
    if (pinned_ >= wanted || pin_refused_) return;
    const std::scoped_lock lock(pin_mutex_);
    if (pinned_ >= wanted) return;
    pinner_ = pinner;
    pinned_steps_.reserve(pinned_steps_.size() + 1);
    const std::size_t room =
        std::max(wanted, round_up(std::min(capacity_, runs_.size()), ledger_step));
    const std::size_t end = std::min({round_up(wanted, pin_step), room, runs_.size()});
    pin_refused_ = end == pinned_ || !pinner.pin(start_ + pinned_, end - pinned_);
    if (pin_refused_) return;
    pinned_steps_.push_back(start_ + pinned_);
    pinned_ = end;
  }

 private:
  class RamVersion final : public Version {
   public:
    RamVersion(std::shared_ptr<RamTier> tier, Block* run, std::size_t size)
        : Version(size), tier_(std::move(tier)), run_(run), offset_(run->offset) {}
    ~RamVersion() override { tier_->runs_.give(run_); }

    void read(std::size_t offset, std::span<std::byte> bytes) const override {
      if (!bytes.empty()) std::memcpy(bytes.data(), memory() + offset, bytes.size());
    }
    void write(std::size_t offset, std::span<const std::byte> bytes) override {
      if (!bytes.empty()) std::memcpy(memory() + offset, bytes.data(), bytes.size());
    }
    std::byte* memory() const override { return tier_->start_ + offset_; }
    bool pinned() const override { return offset_ + size() <= tier_->pinned_; }

   private:
    std::shared_ptr<RamTier> tier_;
    Block* run_;
    std::size_t offset_;
  };

  void update_ledger() {
    const std::scoped_lock lock(ledger_mutex_);
    const std::size_t bytes = round_up(runs_.high_water(), ledger_step);
    on_shelf_.reset();
    on_shelf_ = Tracked({.label = "larder/store/ram", .bytes = bytes, .in_scope = false}, start_,
                        Budgets::ignore);
    on_ledger_ = bytes;
  }

  std::size_t capacity_;
  RunAllocator runs_;
  std::byte* start_;

  std::mutex ledger_mutex_;
  Tracked on_shelf_;
  std::atomic<std::size_t> on_ledger_{0};

  std::mutex pin_mutex_;
  Pinner pinner_;
  std::vector<void*> pinned_steps_;
  std::atomic<std::size_t> pinned_{0};
  std::atomic<bool> pin_refused_{false};
};

}  // namespace

std::shared_ptr<Tier> make_ram_tier(std::size_t capacity) {
  return std::make_shared<RamTier>(capacity);
}

}  // namespace larder::detail
