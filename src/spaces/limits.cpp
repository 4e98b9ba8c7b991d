#include "spaces/limits.hpp"

#include <larder/ledger/shelf.hpp>
#include <larder/spaces/limits.hpp>

#include "core/system/system.hpp"
#include "core/text.hpp"
#include "ledger/refusal.hpp"
#include "spaces/pools.hpp"

namespace larder {
namespace detail {
namespace {

void add_pools_use(Physical memory, MemoryUse& use) {
  Pools& all = *started_pools();
  all.for_each([&](Where where, int device, const Pool& pool) {
    if (physical_of(where) != memory || device != all.default_device()) return;
    const PoolStats stats = pool.stats();
    use.live += stats.live;
    use.idle += stats.reserved - stats.live;
  });
}

std::size_t own_bytes_of_device() {
  Pools& all = *started_pools();
  const Runtime::Memory memory = all.devices().runtime()->memory(all.default_device());
  const std::size_t reserved = all.stats(Where::device).reserved;
  const std::size_t unused =
      memory.capacity - std::min(memory.capacity, memory.used.value_or(reserved));
  const auto devices = static_cast<std::size_t>(std::max(1, Kokkos::num_devices()));
  return reserved + unused / divide_up(ranks_on_node(), devices);
}

void shed_idle_of_host() {
  Pools& all = *started_pools();
  if (all.devices().runtime() == nullptr && !has_finalized())
    all.pool(Where::host, 0).shed_without_waiting();
}

Pool& pool_for(const Request& request) {
  return pools().pool(request.where, pools().default_device());
}

// Without a GPU one pool serves both limits, and what it keeps idle could be either's.
bool is_idle_past_device_limit(const MemoryUse& use) {
  const std::size_t limit = settings().limit_device;
  if (limit == unlimited || use.is_given || physical_of(Where::device) != Physical::host)
    return false;
  return use.idle > limit - std::min(limit, shelf("").usage(Where::device).live);
}

// The budget of the root shelf counts each place apart.
void keep_pinned_within_limit(const Request& request) {
  const std::size_t limit = settings().limit_host;
  if (limit == unlimited || !ledger_enabled ||
      (request.where != Where::host && request.where != Where::pinned))
    return;
  for (;;) {
    const std::size_t live =
        shelf("").usage(Where::host).live + shelf("").usage(Where::pinned).live;
    if (live + request.bytes <= limit) return;
    if (request.bytes <= limit &&
        give_way({request, live + request.bytes - limit, Shortage::limit}))
      continue;
    refuse(request, concat("host and pinned memory have ", format_size(live),
                           " live, and LARDER_LIMIT_HOST is ", format_size(limit),
                           "; free Views or raise the limit"));
  }
}

}  // namespace

void install_pool_gauge(bool has_runtime) {
  static const PoolGauge gauge{has_runtime, add_pools_use, own_bytes_of_device, shed_idle_of_host};
  set_pool_gauge(gauge);
}

bool make_room_for(const Request& request) {
  if (!any_yielder() || request.bytes > largest_size || pools().devices().capturing()) return false;
  const Headroom headroom = headroom_for(request);
  const Pool& pool = pool_for(request);
  const std::size_t pool_limit = pool.limit(settings());
  if (request.bytes > std::min({headroom.budget, pool_limit, pool.capacity()})) return false;
  if (request.bytes > headroom.bytes)
    return give_way({request, request.bytes - headroom.bytes, Shortage::budget});
  const bool is_past_pool_limit = pool.stats().reserved + request.bytes > pool_limit;
  return give_way(
      {request, request.bytes, is_past_pool_limit ? Shortage::pool_limit : Shortage::limit});
}

// A program whose own Views pass the estimate must still find its temporaries in the pool.
void keep_within_limits(const Request& request) {
  const Settings& in_force = settings();
  if (!any_yielder() && in_force.limit_host == unlimited && in_force.limit_device == unlimited)
    return;
  if (pools().devices().capturing()) return;
  keep_pinned_within_limit(request);
  const Physical memory = physical_of(request.where);
  MemoryUse use = use_of(memory);
  if (is_idle_past_device_limit(use)) pools().trim();
  Shortage shortage{request, use.excess(), use.is_given ? Shortage::limit : Shortage::estimate};
  if (shortage.bytes == 0 || (!use.is_given && yieldable(shortage) == 0)) return;
  do {
    pools().trim();
    use = use_of(memory);
    shortage.bytes = use.excess();
  } while (shortage.bytes != 0 && give_way(shortage));
}

std::size_t obtainable(const Request& request, Yielder::Kind last) {
  const Pool& pool = pool_for(request);
  const auto left = [&](std::size_t limit, std::size_t live, Shortage::Cause cause) {
    if (limit == unlimited) return unlimited;
    return limit - std::min(limit, live - std::min(live, yieldable({request, 0, cause}, last)));
  };
  const MemoryUse use = use_of(physical_of(request.where));
  const Headroom headroom = headroom_for(request);
  Request too_much = request;
  too_much.bytes = headroom.bytes + 1;
  const std::size_t in_budget =
      headroom.shelf == nullptr
          ? unlimited
          : std::min(headroom.budget,
                     headroom.bytes + yieldable({too_much, 1, Shortage::budget}, last));
  return std::min({in_budget,
                   left(use.limit, use.live, use.is_given ? Shortage::limit : Shortage::estimate),
                   left(pool.limit(settings()), pool.stats().live, Shortage::pool_limit)});
}

class UserYielder final : public Yielder {
 public:
  UserYielder(std::string label, Where where, std::function<std::size_t()> held,
              std::function<void(std::size_t)> release)
      : label_(std::move(label)),
        where_(where),
        held_(std::move(held)),
        release_(std::move(release)) {}

  std::size_t yieldable(const Shortage& shortage) override {
    const std::scoped_lock lock(mutex_);
    return held_ && shortage.is_eased_by(
                        {.label = label_, .where = where_, .in_scope = false, .scope = scope_})
               ? held_()
               : 0;
  }

  bool give_way(const Shortage& shortage) override {
    const std::scoped_lock lock(mutex_);
    const std::size_t before = yieldable(shortage);
    if (before != 0) release_(shortage.bytes);
    return yieldable(shortage) < before;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    held_ = nullptr;
    release_ = nullptr;
  }

 private:
  std::string label_;
  Where where_;
  ShelfNode* scope_ = current_scope();
  std::recursive_mutex mutex_;
  std::function<std::size_t()> held_;
  std::function<void(std::size_t)> release_;
};

}  // namespace detail

std::size_t available(Where where, std::string_view label) {
  return detail::obtainable({label, 0, where}, detail::Yielder::Kind::user);
}

Reclaimable::Reclaimable(std::string label, Where where, std::function<std::size_t()> held,
                         std::function<void(std::size_t wanted)> release) {
  if (!held || !release) throw UsageError("a Reclaimable needs both of its functions");
  yielder_ = std::make_shared<detail::UserYielder>(std::move(label), where, std::move(held),
                                                   std::move(release));
  detail::add_yielder(detail::Yielder::Kind::user, yielder_);
}

Reclaimable::~Reclaimable() { yielder_->close(); }

}  // namespace larder
