#include "ledger/limits.hpp"

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>

#include <larder/core/settings.hpp>

#include "core/immortal.hpp"
#include "core/system/system.hpp"

namespace larder::detail {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<const PoolGauge*> pool_gauge{nullptr};
std::atomic<std::size_t> unpooled_bytes{0};
std::atomic<bool> has_yielders{false};

struct Estimate {
  std::atomic<std::size_t> first{0};
  std::atomic<std::size_t> latest{0};
  std::atomic<Clock::time_point> made{};
};

struct Yielders {
  std::mutex mutex;
  std::multimap<Yielder::Kind, std::weak_ptr<Yielder>> all;
};

// The rest is for the program's other memory, and for what the driver hides. Memory that is
// allocated but untouched looks available, so the estimate never rises above the first.
std::size_t estimate_for(Physical memory, std::size_t held) {
  Estimate& estimate = immortal<std::array<Estimate, 2>>()[static_cast<std::size_t>(memory)];
  const Clock::time_point now = Clock::now();
  if (estimate.latest != 0 && now - estimate.made.load() < std::chrono::seconds(1))
    return estimate.latest;
  const std::size_t bytes = memory == Physical::host
                                ? (host_memory().available / ranks_on_node() + held) / 10 * 8
                                : pool_gauge.load()->device_bytes() / 10 * 9;
  if (estimate.first == 0) estimate.first = bytes;
  estimate.made = now;
  return estimate.latest = std::min(bytes, estimate.first.load());
}

std::vector<std::shared_ptr<Yielder>> yielders_up_to(Yielder::Kind last) {
  auto& yielders = immortal<Yielders>();
  const std::scoped_lock lock(yielders.mutex);
  std::erase_if(yielders.all, [](const auto& each) { return each.second.expired(); });
  std::vector<std::shared_ptr<Yielder>> live;
  for (const auto& [kind, weak] : yielders.all) {
    if (kind > last) break;
    if (std::shared_ptr<Yielder> yielder = weak.lock()) live.push_back(std::move(yielder));
  }
  return live;
}

}  // namespace

Physical physical_of(Where where) {
  const PoolGauge* const gauge = pool_gauge;
  const bool is_apart = gauge != nullptr && gauge->has_device;
  return is_apart && (where == Where::device || where == Where::unified) ? Physical::device
                                                                         : Physical::host;
}

MemoryUse use_of(Physical memory) {
  const Settings& in_force = settings();
  MemoryUse use{.limit = memory == Physical::host ? in_force.limit_host : in_force.limit_device,
                .live = memory == Physical::host ? unpooled_bytes.load() : 0};
  if (const PoolGauge* const gauge = pool_gauge) gauge->add_use(memory, use);
  use.is_given = use.limit != unlimited;
  if (!use.is_given) {
    use.limit = estimate_for(memory, use.live + use.idle);
  } else if (physical_of(Where::device) == Physical::host && in_force.limit_device != unlimited) {
    use.limit += std::min(in_force.limit_device, unlimited - use.limit);
  }
  return use;
}

void set_pool_gauge(const PoolGauge& gauge) { pool_gauge = &gauge; }

void count_unpooled(std::ptrdiff_t bytes) noexcept {
  unpooled_bytes += static_cast<std::size_t>(bytes);
}

std::size_t spare_for_unpooled(const Request& wanted, bool is_elastic) {
  const std::size_t in_budget = headroom_for(wanted).bytes;
  if (!is_elastic && settings().limit_host == unlimited) return in_budget;
  MemoryUse use = use_of(Physical::host);
  if (use.spare() < std::min(wanted.bytes, in_budget) && use.idle != 0) {
    pool_gauge.load()->shed_idle();
    use = use_of(Physical::host);
  }
  return std::min(in_budget, use.spare());
}

bool Shortage::is_eased_by(const Request& held) const {
  if (cause == budget) return held.where == request.where && would_make_room(held, request);
  return physical_of(held.where) == physical_of(request.where);
}

void add_yielder(Yielder::Kind kind, const std::shared_ptr<Yielder>& yielder) {
  auto& yielders = immortal<Yielders>();
  const std::scoped_lock lock(yielders.mutex);
  std::erase_if(yielders.all, [](const auto& each) { return each.second.expired(); });
  yielders.all.emplace(kind, yielder);
  has_yielders = true;
}

bool any_yielder() noexcept { return has_yielders.load(std::memory_order_relaxed); }

std::size_t yieldable(const Shortage& shortage, Yielder::Kind last) {
  std::size_t bytes = 0;
  for (const auto& yielder : yielders_up_to(last)) bytes += yielder->yieldable(shortage);
  return bytes;
}

// One that gives way may itself need memory, for staging. Only the tiers are asked for that.
bool give_way(const Shortage& shortage, Yielder::Kind last) {
  thread_local bool is_nested = false;
  struct Nesting {
    bool was_nested = std::exchange(is_nested, true);
    ~Nesting() { is_nested = was_nested; }
  } const nesting;
  return std::ranges::any_of(yielders_up_to(nesting.was_nested ? Yielder::Kind::tiers : last),
                             [&](const auto& yielder) { return yielder->give_way(shortage); });
}

}  // namespace larder::detail
