#include "spaces/pools.hpp"

#include <cstring>

#include "core/system/cores.hpp"
#include "core/text.hpp"

namespace larder::detail {

namespace {

std::unique_ptr<Runtime> simulated_runtime;

}  // namespace

void simulate_runtime(std::unique_ptr<Runtime> runtime) { simulated_runtime = std::move(runtime); }

Pools::Pools()
    : devices_(simulated_runtime ? std::move(simulated_runtime) : make_runtime(), host_work()) {
  if (Runtime* const runtime = devices_.runtime()) stack_watch_.emplace(*runtime);
}

void Pools::set_default_device(int device) {
  devices_.note_in_use(device);
  default_device_ = device;
  if (Runtime* const runtime = devices_.runtime())
    prefer_cores(cores_beside(runtime->pci_address(device)));
  if (stack_watch_) stack_watch_->start(device);
}

std::size_t Pools::index_of(Where where, int device) const {
  if (devices_.runtime() == nullptr) return static_cast<std::size_t>(Where::host);
  return where == Where::device ? all_places.size() + static_cast<std::size_t>(device)
                                : static_cast<std::size_t>(where);
}

[[gnu::noinline]] Pool& Pools::make_pool(Where where, int device) {
  std::atomic<Pool*>& known = pools_[index_of(where, device)];
  const std::scoped_lock lock(mutex_);
  if (known.load() == nullptr) {
    if (stack_watch_) stack_watch_->start(device);
    known = new Pool(devices_.make_upstream(where, device));
  }
  return *known;
}

void Pools::for_each(const std::function<void(Where, int, Pool&)>& visit) {
  for (std::size_t i = 0; i < pools_.size(); ++i) {
    Pool* const pool = pools_[i];
    if (pool == nullptr) continue;
    if (i < all_places.size()) {
      visit(all_places[i], default_device(), *pool);
    } else {
      visit(Where::device, static_cast<int>(i - all_places.size()), *pool);
    }
  }
}

PoolStats Pools::stats(Where where) {
  PoolStats sum;
  for_each([&](Where served, int /*device*/, const Pool& pool) {
    if (served != where && devices_.runtime() != nullptr) return;
    const PoolStats one = pool.stats();
    for (const auto field : {&PoolStats::live, &PoolStats::reserved, &PoolStats::peak_reserved,
                             &PoolStats::upstream_allocations, &PoolStats::upstream_frees,
                             &PoolStats::pending, &PoolStats::waits}) {
      sum.*field += one.*field;
    }
  });
  return sum;
}

std::size_t Pools::trim() {
  std::size_t bytes = 0;
  for_each([&](Where /*where*/, int /*device*/, Pool& pool) { bytes += pool.trim(); });
  return bytes;
}

void Pools::copy(Where where, int device, void* to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  // Some devices forbid the host to touch unified memory while any kernel runs.
  if (on_host(where) && (where != Where::unified || devices_.runtime() == nullptr)) {
    std::memcpy(to, from, bytes);
  } else {
    devices_.runtime()->copy(device, to, from, bytes);
  }
}

void Pools::describe(Report& report) {
  std::size_t pooled_on_devices = 0;
  for_each([&](Where where, int device, const Pool& pool) {
    report.pools.push_back(
        {.name = where == Where::device ? concat("device ", device) : std::string(name_of(where)),
         .in_host_memory = where == Where::host || where == Where::pinned,
         .stats = pool.stats()});
    if (where == Where::device) pooled_on_devices += report.pools.back().stats.live;
  });
  if (!stack_watch_ || has_finalized()) return;
  const std::size_t on_ledger = report.shelves.front().usage[Where::device].live;
  const std::size_t foreign = on_ledger - std::min(on_ledger, pooled_on_devices);
  for (const int device : devices_.in_use()) {
    const Pool* const pool = pools_[index_of(Where::device, device)];
    const PoolStats stats = pool != nullptr ? pool->stats() : PoolStats();
    report.memories.push_back(stack_watch_->reconcile(
        device, stats, stats.live + (device == default_device() ? foreign : 0)));
  }
}

}  // namespace larder::detail
