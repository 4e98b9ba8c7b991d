#include "ledger/stock_views.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include <larder/core/size.hpp>

#include "core/immortal.hpp"
#include "core/system/fork.hpp"
#include "core/system/threads.hpp"
#include "ledger/address_table.hpp"

namespace larder::detail {
namespace {

// Sharded by address, since the thread that frees must find a View, or learn that there is none,
// in one look. An entry is closed outside the lock, as that can call a message sink.
struct alignas(cache_line) StockShard {
  SpinLock lock;
  AddressTable<StockView> views;
  StockCounts counts;
};

constexpr unsigned stock_shard_bits = 6;
struct StockShards : std::array<StockShard, std::size_t{1} << stock_shard_bits> {
  ForkHook on_fork{{.hold =
                        [this] {
                          for (StockShard& shard : *this) shard.lock.lock();
                        },
                    .release =
                        [this] {
                          for (StockShard& shard : *this) shard.lock.unlock();
                        }}};
};

StockShard& stock_shard(const void* address) {
  return immortal<StockShards>()[scatter(address) >> (64 - stock_shard_bits)];
}

bool is_kokkos_scratch(std::string_view label) {
  const auto has = [&](std::string_view word) { return label.find(word) != label.npos; };
  constexpr std::array words{"scratch", "Scratch", "m_locks", "USMObjectMem"};
  return label.starts_with("Kokkos::") && std::ranges::any_of(words, has);
}

std::atomic<unsigned> presences{0};

}  // namespace

void add_stock_view(std::unique_ptr<StockView> view) {
  StockShard& shard = stock_shard(view->address);
  std::unique_ptr<StockView> stale;
  const std::scoped_lock lock(shard.lock);
  stale.reset(shard.views.remove(view->address));
  shard.views.add(*view);
  ++(view.release()->pooled ? shard.counts.pooled : shard.counts.unpooled);
}

bool is_pooled_stock_view(const void* address) noexcept {
  StockShard& shard = stock_shard(address);
  const std::scoped_lock lock(shard.lock);
  const StockView* const view = shard.views.find(address);
  return view != nullptr && view->pooled;
}

std::unique_ptr<StockView> remove_stock_view(const void* address, bool pooled) noexcept {
  StockShard& shard = stock_shard(address);
  const std::scoped_lock lock(shard.lock);
  const StockView* const view = shard.views.find(address);
  if (view == nullptr || view->pooled != pooled) return nullptr;
  return std::unique_ptr<StockView>(shard.views.remove(address));
}

void unshelve_stock_view(const void* data, std::size_t bytes) noexcept {
  if (data == nullptr) return;
  // Kokkos's header takes 128 bytes, or 256 on AMD. Where `data` lies within the allocation that
  // is found, the caller's hold on that memory keeps it from being freed meanwhile.
  for (const std::size_t header : {0, 128, 256}) {
    if (header >= bytes) return;
    const void* const address = static_cast<const std::byte*>(data) - header;
    StockShard& shard = stock_shard(address);
    std::unique_lock lock(shard.lock);
    StockView* const view = shard.views.find(address);
    // Kokkos rounds a View's bytes up to a word.
    if (view == nullptr ||
        (view->entry().bytes != bytes && view->entry().bytes != round_up(bytes, 8)))
      continue;
    lock.unlock();
    close_entry(view->entry());
    return;
  }
}

void unshelve_kokkos_scratch() noexcept {
  for (StockShard& shard : immortal<StockShards>()) {
    std::vector<Entry*> scratch;
    std::unique_lock lock(shard.lock);
    shard.views.for_each([&](StockView& view) {
      if (is_kokkos_scratch(view.entry().label)) scratch.push_back(&view.entry());
    });
    lock.unlock();
    for (Entry* const entry : scratch) close_entry(*entry);
  }
}

Where place_named(std::string_view space) noexcept {
  if (space == "Host") return Where::host;
  const auto has = [&](std::string_view word) { return space.find(word) != space.npos; };
  const auto starts = [&](std::string_view word) { return space.starts_with(word); };
  constexpr std::array backends{"Cuda", "HIP", "SYCL", "OpenMPTarget", "OpenACC", "NextSilicon"};
  if (std::ranges::none_of(backends, starts)) return Where::host;
  if (has("Host")) return Where::pinned;
  return has("UVM") || has("Managed") || has("Shared") ? Where::unified : Where::device;
}

StockCounts stock_counts() noexcept {
  StockCounts sum;
  for (StockShard& shard : immortal<StockShards>()) {
    const std::scoped_lock lock(shard.lock);
    sum.pooled += shard.counts.pooled;
    sum.unpooled += shard.counts.unpooled;
  }
  return sum;
}

constinit thread_local Announcer current_announcer = Announcer::kokkos;

void note_presence(Presence what) noexcept { presences |= 1U << static_cast<unsigned>(what); }

bool is_present(Presence what) noexcept {
  return (presences.load(std::memory_order_relaxed) >> static_cast<unsigned>(what) & 1U) != 0;
}

}  // namespace larder::detail
