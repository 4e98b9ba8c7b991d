#include "pool/pool.hpp"

#include <algorithm>
#include <chrono>

#include <larder/core/messages.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t smallest_slab = 2 * MiB;
constexpr std::size_t largest_shared_slab = 256 * MiB;

// While work is under way, the pool grows rather than waits until this much is pending. Small
// blocks so run several time steps ahead. Large ones wait, which is cheap beside their kernels.
constexpr std::array<std::size_t, 3> most_run_ahead{24 * MiB, 160 * MiB, 0};
constexpr std::size_t least_run_ahead = 8 * MiB;

// An idle device finishes a marker well within this, and a new slab costs several times more.
constexpr std::chrono::microseconds marker_patience{20};

std::size_t band_of(std::size_t bytes) { return bytes < 256 * KiB ? 0 : bytes <= 64 * MiB ? 1 : 2; }

}  // namespace

Pool::Pool(std::unique_ptr<Upstream> upstream)
    : upstream_(std::move(upstream)), traits_(upstream_->traits()) {}

Pool::~Pool() {
  try {
    close();
  } catch (const std::exception& error) {
    say(error.what());
  }
}

template <class Visit>
void Pool::for_each_arena(const Visit& visit) const {
  for (std::size_t i = 0, end = threads_.load() * bands; i < end; ++i) {
    if (Arena* const arena = arenas_[i].load(std::memory_order_acquire)) visit(*arena);
  }
}

Arena& Pool::own_arena(std::size_t band) {
  const std::size_t slot = thread_slot();
  std::atomic<Arena*>& known = arenas_[slot * bands + band];
  if (Arena* const arena = known.load(std::memory_order_acquire)) [[likely]] {
    return *arena;
  }
  const std::scoped_lock lock(growth_mutex_);
  if (known.load() == nullptr) known = &arena_storage_.emplace_back(slot_locks[slot]);
  threads_ = std::max(threads_.load(), slot + 1);
  return *known;
}

std::size_t Pool::live() const {
  std::size_t bytes = unpooled_.live();
  for_each_arena([&](const Arena& arena) { bytes += arena.live(); });
  return bytes;
}

// Blocks that stay pending until a miss leave best fit little choice, which fragments the slabs.
// On a CPU, the block freed last is also the one in the processor's cache, so it comes back at
// once unless threads would contend for the markers.
std::size_t Pool::largest_batch(const Arena& arena) const {
  if (!traits_.cheap_markers) return std::max(64 * MiB, arena.live() / 32);
  return threads_.load(std::memory_order_relaxed) == 1 ? 0 : 256 * KiB + arena.live() / 32;
}

// A small block in a slab that is much of the memory would keep all of it from being released.
std::size_t Pool::largest_slab_for(std::size_t bytes, const Settings& settings) const {
  return std::max(std::min(limit(settings), traits_.capacity) / 8,
                  4 * std::max(bytes, smallest_slab));
}

[[gnu::flatten]] Block* Pool::allocate_quickly(std::size_t bytes, void* owner,
                                               const Settings& settings) {
  Arena* const arena =
      arenas_[thread_slot() * bands + band_of(bytes)].load(std::memory_order_acquire);
  if (arena == nullptr || bytes > std::min(settings.pool_max_block_size, largest_size / 2))
    return nullptr;
  return arena->take_quickly(
      {.bytes = bytes, .owner = owner, .largest_slab = largest_slab_for(bytes, settings)},
      largest_batch(*arena), *upstream_);
}

Block* Pool::allocate(Order order, const Settings& settings) {
  if (order.bytes > largest_size / 2) return nullptr;
  order.largest_slab = largest_slab_for(order.bytes, settings);
  if (order.resizable) [[unlikely]] {
    if (Block* const block = allocate_resizable(order, settings)) return block;
  }
  if (!order.pooled || order.bytes > settings.pool_max_block_size) {
    order.pooled = false;
    order.stream = 0;
    return grow(unpooled_, order, settings);
  }
  const std::size_t band = band_of(order.bytes);
  Arena& arena = own_arena(band);
  // A marker would put an ordered block out of its stream's reach.
  const bool ordered = order.stream != 0 && !traits_.cheap_markers;
  const std::size_t most_pending = ordered ? unlimited : largest_batch(arena);
  {
    const std::scoped_lock lock(arena.lock());
    if (Block* const block = arena.take_quickly(order, most_pending, *upstream_)) return block;
  }
  if (arena.pending() > most_pending) {
    if (!suspended()) arena.collect(*upstream_);
    if (Block* const block = arena.take(order)) return block;
  }
  if (Block* const block = reuse(arena, order, band)) return block;
  return grow(arena, order, settings);
}

// Such a slab never serves another block, which may need what the driver's usual memory offers.
[[gnu::noinline]] Block* Pool::allocate_resizable(Order order, const Settings& settings) {
  const std::scoped_lock lock(growth_mutex_);
  if (suspended() || !traits_.has_resizable_slabs) return nullptr;
  const std::size_t bytes = round_up(order.block_bytes(), traits_.granularity);
  const std::span<std::byte> slab =
      make_room(bytes, settings, [&] { return upstream_->allocate_resizable(bytes); });
  if (slab.empty()) return nullptr;
  order.stream = 0;
  add_reserved(slab.size());
  slabs_taken_.add(1);
  Arena::Slabs one(1, {.address = slab.data(), .bytes = slab.size()});
  return unpooled_.add(one, order);
}

Pool::Refit Pool::resize(Block* block, const Order& order, const Settings& settings) {
  Slab& slab = *block->slab;
  if (order.bytes > largest_size / 2 || block->offset != 0 ||
      !upstream_->is_resizable(slab.address) || !wait_for_work())
    return Refit::impossible;
  const std::scoped_lock lock(growth_mutex_);
  drain(*slab.arena);
  if (!slab.arena->claim_slab(block)) return Refit::impossible;
  const std::size_t bytes = round_up(order.block_bytes(), traits_.granularity);
  const std::span<std::byte> resized =
      make_room(bytes - std::min(bytes, slab.bytes), settings,
                [&] { return upstream_->resize({slab.address, slab.bytes}, bytes); });
  if (resized.empty()) return Refit::no_room;
  reserved_.subtract(slab.bytes);
  add_reserved(resized.size());
  slab.arena->refit(block, resized, order);
  peak_live_.set(std::max(peak_live_.get(), live()));
  return Refit::done;
}

// What is idle would otherwise stay beside an array that grows.
std::span<std::byte> Pool::make_room(std::size_t bytes, const Settings& settings,
                                     const std::function<std::span<std::byte>()>& take) {
  const auto attempt = [&] {
    return bytes == 0 || reserved_.get() + bytes <= limit(settings) ? take()
                                                                    : std::span<std::byte>();
  };
  const std::size_t comfortable = comfortable_with(std::max(peak_live_.get(), live() + bytes));
  for_each_arena([&](Arena& arena) {
    if (reserved_.get() + bytes <= comfortable) return;
    arena.collect(*upstream_);
    release_slabs(arena, reserved_.get() + bytes - comfortable);
  });
  if (const std::span<std::byte> taken = attempt(); !taken.empty()) return taken;
  shed(0);
  return attempt();
}

void Pool::add_reserved(std::size_t bytes) {
  reserved_.add(bytes);
  peak_reserved_.set(std::max(peak_reserved_.get(), reserved_.get()));
}

std::size_t Pool::comfortable_with(std::size_t peak) const {
  return peak + peak / 8 + 2 * smallest_slab * threads_.load();
}

[[gnu::noinline]] Block* Pool::reuse(Arena& arena, const Order& order, std::size_t band) {
  if (arena.unretired() == 0 || suspended()) return arena.search(order);
  const std::size_t run_ahead =
      std::min(most_run_ahead[band], std::max(least_run_ahead, 4 * peak_live_.get()));
  std::chrono::steady_clock::time_point patience_ends;
  for (int round = 0;; ++round) {
    arena.collect(*upstream_);
    if (Block* const block = arena.search(order)) return block;
    if (arena.unretired() == 0) return nullptr;
    if (arena.unretired() >= run_ahead) {
      if (!arena.wait_for_batch()) return arena.search(order);
      ++waits_;
    } else if (round == 0) {
      patience_ends = std::chrono::steady_clock::now() + marker_patience;
    } else if (std::chrono::steady_clock::now() > patience_ends) {
      return nullptr;
    }
  }
}

// A slab grows with the pool, so that blocks have neighbours to coalesce with. It holds a whole
// number of blocks like this one, so that a size just over a power of two wastes nothing.
std::size_t Pool::slab_bytes(const Order& order) const {
  const std::size_t bytes = order.block_bytes();
  if (!order.pooled) return bytes;
  const std::size_t share = reserved_.get() / (band_of(order.bytes) == 0 ? 128 : 16);
  const std::size_t wanted = std::clamp(share, smallest_slab, largest_shared_slab);
  return round_up(std::max(bytes, wanted / bytes * bytes), traits_.granularity);
}

Block* Pool::grow(Arena& arena, const Order& order, const Settings& settings) {
  const std::scoped_lock lock(growth_mutex_);
  const std::size_t peak = std::max(peak_live_.get(), live() + order.bytes);
  const std::size_t bytes = slab_bytes(order);
  const std::size_t comfortable = comfortable_with(peak);
  const auto excess = [&] { return std::max(reserved_.get() + bytes, comfortable) - comfortable; };
  Block* block = nullptr;

  if (excess() > 0 && !suspended()) {
    for_each_arena([&](Arena& other) {
      if (other.unretired() > 0) other.collect(*upstream_);
    });
    block = borrow(arena, order);
    // What is free now is too small for this request: old sizes of a View that grew, for one.
    if (block == nullptr) for_each_arena([&](Arena& other) { release_slabs(other, excess()); });
  }
  if (block == nullptr) block = add_slab(arena, order, bytes, settings);
  if (block == nullptr) {
    if (!suspended()) for_each_arena([&](Arena& other) { drain(other); });
    block = borrow(arena, order);
  }
  if (block == nullptr) {
    if (!suspended()) shed(0);
    block = add_slab(arena, order, order.block_bytes(), settings);
  }
  if (block == nullptr) {
    Order anywhere = order;
    anywhere.largest_slab = unlimited;
    block = borrow(arena, anywhere);
  }
  if (block != nullptr) peak_live_.set(peak);
  return block;
}

Block* Pool::borrow(Arena& arena, const Order& order) {
  if (!order.pooled) return nullptr;
  Block* block = arena.search(order);
  for_each_arena([&](Arena& other) {
    if (block != nullptr) return;
    Arena::Slabs slab = other.remove_fitting(order);
    if (!slab.empty()) block = arena.add(slab, order);
  });
  for_each_arena([&](Arena& other) {
    if (block == nullptr) block = other.search(order);
  });
  return block;
}

Block* Pool::add_slab(Arena& arena, const Order& order, std::size_t bytes,
                      const Settings& settings) {
  if (closed_ || reserved_.get() + bytes > limit(settings)) return nullptr;
  Arena::Slabs one(1, {.bytes = bytes});
  one.front().address = upstream_->allocate(bytes);
  if (one.front().address == nullptr) return nullptr;
  add_reserved(bytes);
  slabs_taken_.add(1);
  return arena.add(one, order);
}

void Pool::drain(Arena& arena) {
  arena.collect(*upstream_);
  while (arena.wait_for_batch()) ++waits_;
}

std::size_t Pool::release_slabs(Arena& arena, std::size_t bytes) noexcept {
  std::size_t released = 0;
  for (const Slab& slab : arena.remove_free(bytes)) {
    upstream_->deallocate(slab.address, slab.bytes);
    reserved_.subtract(slab.bytes);
    slabs_given_.add(1);
    released += slab.bytes;
  }
  return released;
}

void Pool::shed(std::size_t most_idle) {
  drain(unpooled_);
  release_slabs(unpooled_, unlimited);
  const auto excess = [&] {
    const std::size_t idle = reserved_.get() - live();
    return idle - std::min(idle, most_idle);
  };
  for_each_arena([&](Arena& arena) { release_slabs(arena, excess()); });
  for_each_arena([&](Arena& arena) {
    if (excess() == 0) return;
    drain(arena);
    release_slabs(arena, excess());
  });
}

void Pool::release(Block* block, std::uint64_t stream, const Settings& settings) noexcept {
  lock_of(block).lock();
  release_and_unlock(block, stream, settings);
}

[[gnu::flatten]] void Pool::release_and_unlock(Block* block, std::uint64_t stream,
                                               const Settings& settings) noexcept {
  Arena& arena = *block->slab->arena;
  const bool is_slab_unused = arena.put(block, stream);
  arena.lock().unlock();
  const Amount& cached = settings.pool_max_cached;
  const bool may_be_too_idle = cached.percent
                                   ? 100 * static_cast<double>(reserved_.get()) >=
                                         *cached.percent * static_cast<double>(traits_.capacity)
                                   : reserved_.get() > cached.bytes;
  if (settings.sync == Sync::strict || may_be_too_idle || &arena == &unpooled_)
    after_release(arena, is_slab_unused, settings);
}

[[gnu::noinline]] void Pool::after_release(Arena& arena, bool is_slab_unused,
                                           const Settings& settings) noexcept {
  try {
    if (settings.sync == Sync::strict && !suspended()) drain(arena);
    if (!is_slab_unused) return;
    const std::size_t most_idle = settings.pool_max_cached.of(traits_.capacity);
    const bool too_idle = reserved_.get() > most_idle && reserved_.get() - most_idle > live();
    if ((too_idle || &arena == &unpooled_) && !suspended()) {
      const std::scoped_lock lock(growth_mutex_);
      shed(most_idle);
    }
  } catch (const std::exception& error) {
    say(concat("a freed block stays pending: ", error.what()));
  }
}

bool Pool::wait_for_work() {
  if (suspended()) return false;
  const auto marker = upstream_->mark();
  return !marker || marker->wait();
}

std::size_t Pool::trim() {
  const std::scoped_lock lock(growth_mutex_);
  if (suspended()) return 0;
  const std::size_t before = reserved_.get();
  shed(0);
  peak_live_.set(live());
  return before - reserved_.get();
}

void Pool::shed_without_waiting() {
  const std::unique_lock lock(growth_mutex_, std::try_to_lock);
  if (!lock || suspended()) return;
  for_each_arena([&](Arena& arena) {
    if (arena.unretired() > 0) arena.try_to_collect(*upstream_);
    release_slabs(arena, unlimited);
  });
}

void Pool::close() {
  trim();
  closed_ = true;
}

void Pool::for_each_owner(const std::function<void(void*)>& visit) {
  const ForkDelay delay;  // A visitor may take a `Mutex` under an arena's lock.
  unpooled_.for_each_owner(visit);
  for_each_arena([&](Arena& arena) { arena.for_each_owner(visit); });
}

PoolStats Pool::stats() const {
  PoolStats stats{.live = live(),
                  .reserved = reserved_.get(),
                  .peak_reserved = peak_reserved_.get(),
                  .upstream_allocations = slabs_taken_.get(),
                  .upstream_frees = slabs_given_.get(),
                  .pending = unpooled_.unretired(),
                  .waits = waits_.load()};
  for_each_arena([&](const Arena& arena) { stats.pending += arena.unretired(); });
  stats.live = std::min(stats.live, stats.reserved);  // Other threads may be at work.
  return stats;
}

}  // namespace larder::detail
