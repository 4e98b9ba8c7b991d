// Blobs in segments of host memory, which are mapped as the tier fills and given back as they
// empty. They may take more than its capacity, for versions that were replaced but are still lent.

#include <bit>
#include <cstring>
#include <map>
#include <set>

#include <larder/core/error.hpp>
#include <larder/ledger/track.hpp>

#include "core/system/fork.hpp"
#include "core/system/system.hpp"
#include "ledger/limits.hpp"
#include "store/tiers/run_allocator.hpp"
#include "store/tiers/tier.hpp"
#include "store/tiers/yielding.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t smallest_step = 2 * MiB;
constexpr std::size_t largest_step = 256 * MiB;
constexpr std::size_t system_unit = 4 * KiB;

struct Segment {
  /// `start` is null if the system refuses.
  explicit Segment(std::size_t bytes)
      : runs(bytes, Heap::alignment), start(map_memory(bytes, true)) {
    if (start != nullptr) count_unpooled(static_cast<std::ptrdiff_t>(bytes));
  }
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;
  ~Segment() {
    if (start == nullptr) return;
    if (unpin != nullptr) unpin(start);
    unmap_memory(start, runs.size());
    count_unpooled(-static_cast<std::ptrdiff_t>(runs.size()));
  }

  RunAllocator runs;
  std::byte* start;
  Tracked on_shelf;
  std::atomic<bool> is_leaving{false};
  std::atomic<bool> is_pinned{false};

  // The tier's mutex guards these.
  std::size_t used = 0;
  std::size_t number = 0;
  bool is_claimed_for_pinning = false;
  void (*unpin)(void*) = nullptr;
};

class RamTier final : public Tier, public std::enable_shared_from_this<RamTier> {
 public:
  RamTier(std::size_t capacity, bool is_elastic, std::string_view label)
      : capacity_(capacity), is_elastic_(is_elastic), label_(label) {}
  ~RamTier() override { note_mapped(-static_cast<std::ptrdiff_t>(mapped_)); }

  std::string name() const override { return "ram"; }
  std::size_t capacity() const override { return capacity_; }
  bool is_memory() const override { return true; }
  bool is_elastic() const override { return is_elastic_; }

  // The oldest segments fill first, so that the newest can empty.
  std::shared_ptr<Version> allocate(std::size_t bytes) override {
    std::unique_lock lock(mutex_);
    for (bool has_grown = false;
         !with_room_.empty() || (!has_grown && (has_grown = grow(bytes)));) {
      Segment& segment = segments_.at(*with_room_.begin());
      Block* const run = segment.is_leaving ? nullptr : segment.runs.take(bytes);
      if (run == nullptr) {
        with_room_.erase(with_room_.begin());
        continue;
      }
      segment.used += run->bytes;
      lock.unlock();
      return std::make_shared<RamVersion>(shared_from_this(), segment, run, bytes);
    }
    return nullptr;
  }

  void pin(const Pinner& pinner) override {
    if (!wants_pinning_) return;
    const std::scoped_lock in_turn(pin_mutex_);
    while (Segment* const segment = claim_for_pinning()) {
      const bool is_pinned = pinner.pin(segment->start, segment->runs.size());
      const std::scoped_lock lock(mutex_);
      segment->unpin = is_pinned ? pinner.unpin : nullptr;
      segment->is_pinned = is_pinned;
      is_pinning_refused_ = !is_pinned;
    }
  }

  void allow_yielding() override {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(may_yield_, true))
      count_yieldable(is_elastic_, static_cast<std::ptrdiff_t>(mapped_));
  }

  std::size_t shrink(std::size_t bytes, const std::function<void()>& move_out) override {
    const std::scoped_lock in_turn(pin_mutex_);
    const std::vector<std::size_t> leaving = choose_leaving(bytes);
    if (!leaving.empty()) move_out();
    std::vector<Segments::node_type> emptied;
    std::size_t freed = 0;
    const std::scoped_lock lock(mutex_);
    for (const std::size_t number : leaving) {
      Segment& segment = segments_.at(number);
      segment.is_leaving = false;
      with_room_.insert(number);
      if (segment.used != 0) continue;
      freed += segment.runs.size();
      emptied.push_back(remove(segment));
    }
    return freed;
  }

 private:
  using Segments = std::map<std::size_t, Segment>;

  class RamVersion final : public Version {
   public:
    RamVersion(std::shared_ptr<RamTier> tier, Segment& segment, Block* run, std::size_t size)
        : Version(size),
          tier_(std::move(tier)),
          segment_(segment),
          run_(run),
          start_(segment.start + run->offset) {}
    ~RamVersion() override { tier_->give_back(segment_, run_); }

    void read(std::size_t offset, std::span<std::byte> bytes) const override {
      if (!bytes.empty()) std::memcpy(bytes.data(), start_ + offset, bytes.size());
    }
    void write(std::size_t offset, std::span<const std::byte> bytes) override {
      if (!bytes.empty()) std::memcpy(start_ + offset, bytes.data(), bytes.size());
    }
    std::byte* memory() const override { return start_; }
    bool pinned() const override { return segment_.is_pinned; }
    bool is_leaving() const override { return segment_.is_leaving; }

   private:
    std::shared_ptr<RamTier> tier_;
    Segment& segment_;
    Block* run_;
    std::byte* start_;
  };

  void note_mapped(std::ptrdiff_t bytes) {
    mapped_ += static_cast<std::size_t>(bytes);
    if (may_yield_) count_yieldable(is_elastic_, bytes);
  }

  // A segment holds a whole number of blobs like this one, and grows with the tier.
  bool grow(std::size_t bytes) {
    if (bytes > largest_size) return false;
    last_blob_ = round_up(std::max<std::size_t>(bytes, 1), Heap::alignment);
    const std::size_t least = round_up(last_blob_, system_unit);
    const std::size_t step =
        std::min(std::clamp(std::bit_floor(mapped_ / 8), smallest_step, largest_step),
                 std::max(capacity_ - std::min(capacity_, mapped_), 64 * KiB));
    Request request = ram_tier_request(std::max(step, least));
    request.label = label_;
    const std::size_t spare = spare_for_unpooled(request, is_elastic_) / system_unit * system_unit;
    if (spare < least) return false;
    request.bytes = round_up(
        std::max<std::size_t>(std::min(step, spare) / last_blob_, 1) * last_blob_, system_unit);
    const auto made = segments_.try_emplace(++segments_made_, request.bytes).first;
    try {
      if (made->second.start != nullptr)
        made->second.on_shelf = Tracked(request, made->second.start, Budgets::enforce);
    } catch (const OutOfMemory&) {
      segments_.erase(made);
      return false;
    }
    if (made->second.start == nullptr) {
      segments_.erase(made);
      return false;
    }
    made->second.number = made->first;
    with_room_.insert(made->first);
    note_mapped(static_cast<std::ptrdiff_t>(request.bytes));
    wants_pinning_ = true;
    return true;
  }

  Segments::node_type remove(const Segment& segment) {
    with_room_.erase(segment.number);
    note_mapped(-static_cast<std::ptrdiff_t>(segment.runs.size()));
    return segments_.extract(segment.number);
  }

  // One empty segment stays, so that a blob that comes and goes maps nothing. So do pinned ones,
  // as this thread may not call the GPU runtime.
  void give_back(Segment& segment, Block* run) noexcept {
    Segments::node_type unmapped;
    const std::scoped_lock lock(mutex_);
    segment.used -= run->bytes;
    segment.runs.give(run);
    with_room_.insert(segment.number);
    if (segment.used != 0 || segment.is_leaving || segment.is_claimed_for_pinning) return;
    const auto other = segments_.find(std::exchange(kept_empty_, segment.number));
    if (other == segments_.end() || &other->second == &segment) return;
    const Segment& spare = other->second;
    if (spare.used == 0 && !spare.is_leaving && !spare.is_claimed_for_pinning)
      unmapped = remove(spare);
  }

  // As much again as is in use is mapped first, so that what the next launch writes is pinned too.
  Segment* claim_for_pinning() {
    const std::scoped_lock lock(mutex_);
    std::size_t used = 0;
    for (const auto& [number, segment] : segments_) used += segment.used;
    while (!is_pinning_refused_ && mapped_ < std::min(capacity_, 2 * used + least_pinned) &&
           grow(std::max(last_blob_, system_unit))) {
    }
    for (auto& [number, segment] : segments_) {
      if (!is_pinning_refused_ && !std::exchange(segment.is_claimed_for_pinning, true))
        return &segment;
    }
    wants_pinning_ = false;
    return nullptr;
  }

  // The emptiest.
  std::vector<std::size_t> choose_leaving(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    std::vector<std::size_t> numbers;
    numbers.reserve(segments_.size());
    for (const auto& [number, segment] : segments_) numbers.push_back(number);
    std::ranges::stable_sort(numbers, {}, [&](std::size_t number) {
      return 16 * segments_.at(number).used / segments_.at(number).runs.size();
    });
    std::size_t count = 0;
    for (std::size_t chosen = 0; count < numbers.size() && chosen < bytes; ++count) {
      Segment& segment = segments_.at(numbers[count]);
      segment.is_leaving = true;
      chosen += segment.runs.size();
    }
    numbers.resize(count);
    return numbers;
  }

  static constexpr std::size_t least_pinned = 32 * MiB;

  std::size_t capacity_;
  bool is_elastic_;
  std::string_view label_;

  Mutex pin_mutex_;  ///< Held across calls of the GPU runtime, and taken before the next.
  std::atomic<bool> wants_pinning_{true};

  Mutex mutex_;  ///< Guards what follows.
  Segments segments_;
  std::set<std::size_t> with_room_;
  std::size_t segments_made_ = 0;
  std::size_t mapped_ = 0;
  std::size_t kept_empty_ = 0;
  std::size_t last_blob_ = 0;
  bool may_yield_ = false;
  bool is_pinning_refused_ = false;
};

}  // namespace

std::shared_ptr<Tier> make_ram_tier(std::optional<std::size_t> capacity, std::string_view label) {
  return std::make_shared<RamTier>(capacity ? *capacity : host_memory().capacity(ranks_on_node()),
                                   !capacity, label);
}

}  // namespace larder::detail
