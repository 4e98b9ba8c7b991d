#pragma once

// One limit for each physical memory, and what gives way to keep it.

#include <memory>

#include <larder/ledger/detail/entry.hpp>

namespace larder::detail {

/// Pinned memory is the host's, and unified memory the device's. Without a GPU, all is the host's.
enum class Physical : std::uint8_t { host, device };
Physical physical_of(Where where);

struct MemoryUse {
  std::size_t limit = 0;
  /// The user has set it. Otherwise it is an estimate, which only sizes what is elastic.
  bool is_given = false;
  std::size_t live = 0;
  std::size_t idle = 0;  ///< In the pools.

  std::size_t spare() const { return limit - std::min(limit, live + idle); }
  std::size_t excess() const { return live + idle - std::min(limit, live + idle); }
};
/// For the host, it never calls a GPU runtime.
MemoryUse use_of(Physical memory);

/// How the limits see the pools, which lie above them.
struct PoolGauge {
  bool has_device = false;
  void (*add_use)(Physical memory, MemoryUse& use) = nullptr;
  /// What this process could have of its device, if it freed its pool.
  std::size_t (*device_bytes)() = nullptr;
  /// Gives back idle host memory where that needs no wait and no GPU runtime.
  void (*shed_idle)() = nullptr;
};
/// It must live for ever.
void set_pool_gauge(const PoolGauge& gauge);

/// Counts host memory that no pool holds.
void count_unpooled(std::ptrdiff_t bytes) noexcept;
/// How much more of such memory may be taken now. It sheds idle memory if that is less than
/// `wanted.bytes`, and never waits.
std::size_t spare_for_unpooled(const Request& wanted, bool is_elastic);

/// Memory that is lacking for a request.
struct Shortage {
  enum Cause : std::uint8_t { budget, pool_limit, limit, estimate };

  Request request;
  std::size_t bytes = 0;
  Cause cause = limit;

  /// Whether it would help to free what was taken for `held`.
  bool is_eased_by(const Request& held) const;
};

/// Holds memory that it can do without. Thread-safe.
class Yielder {
 public:
  /// In the order in which they are asked.
  enum class Kind : std::uint8_t { tiers, frames, windows, user };

  virtual ~Yielder() = default;
  virtual std::size_t yieldable(const Shortage& shortage) = 0;
  /// Frees some, and returns whether it did.
  virtual bool give_way(const Shortage& shortage) = 0;
};

/// It takes part for as long as it lives.
void add_yielder(Yielder::Kind kind, const std::shared_ptr<Yielder>& yielder);
bool any_yielder() noexcept;
/// Of the kinds up to `last`.
std::size_t yieldable(const Shortage& shortage, Yielder::Kind last = Yielder::Kind::user);
/// Has the first that can give way, and returns whether one did.
bool give_way(const Shortage& shortage, Yielder::Kind last = Yielder::Kind::user);

}  // namespace larder::detail
