// Starts and stops Larder with Kokkos.

#include <Kokkos_Core.hpp>

#include <larder/backend/stock_spaces.hpp>
#include <larder/core/messages.hpp>

#include "core/device_memory.hpp"
#include "core/immortal.hpp"
#include "core/system/system.hpp"
#include "ledger/run.hpp"
#include "spaces/checker.hpp"
#include "spaces/limits.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {
namespace {

namespace tools = Kokkos::Tools::Experimental;

struct Lifetime {
  std::mutex mutex;
  std::vector<void (*)()> final_actions;
  Kokkos::Tools::finalizeFunction tool_finalize = nullptr;
};

std::atomic<Pools*> started{nullptr};
std::atomic<Pools*> running{nullptr};
std::atomic<bool> finalized{false};

void stop() {
  Pools& all = *started;
  note_default_instances(false);
  try {
    for (const auto action : immortal<Lifetime>().final_actions) action();
    empty_quarantine();
    finish_run();
    running = nullptr;
    all.for_each([](Where /*where*/, int /*device*/, Pool& pool) {
      // Kokkos aborts when a View's last reference goes after finalize, so none will.
      pool.for_each_owner(make_immortal);
      pool.close();
    });
  } catch (const std::exception& error) {
    say_and_fail_at_exit(error.what());
  }
  running = nullptr;
  finalized = true;
  if (const auto tool_finalize = immortal<Lifetime>().tool_finalize) tool_finalize();
}

// Users' hooks may run after this one and still free Views. Kokkos finalizes its tools after
// every hook, and before the devices.
void stop_after_all_hooks() {
  immortal<Lifetime>().tool_finalize = tools::get_callbacks().finalize;
  tools::set_finalize_callback(stop);
}

std::size_t bytes_used_on_device() {
  Pools& all = *started;
  if (finalized) return 0;
  const auto used = all.devices().runtime()->memory(all.default_device()).used;
  return used ? *used : all.stats(Where::device).reserved;
}

// Kokkos deals the node's ranks out over the devices that it sees.
std::size_t share_of_device() {
  Pools& all = *started;
  Runtime* const runtime = all.devices().runtime();
  if (runtime == nullptr) return host_memory().capacity(ranks_on_node());
  const auto devices = static_cast<std::size_t>(std::max(1, Kokkos::num_devices()));
  return runtime->memory(all.default_device()).capacity / divide_up(ranks_on_node(), devices);
}

// Needs the lifetime's mutex.
Pools& start_once() {
  if (started.load() == nullptr) {
    auto& all = immortal<Pools>();
    if (Runtime* const runtime = all.devices().runtime()) {
      set_device_figure(bytes_used_on_device);
      if (!Kokkos::is_initialized() && runtime->is_independent_of_kokkos()) {
        all.set_default_device(runtime->current_device());
      }
    }
    started = &all;
    Kokkos::push_finalize_hook(stop_after_all_hooks);
    add_report_section([](Report& report) { started.load()->describe(report); });
  }
  return *started;
}

[[gnu::noinline]] Pools& start_running() {
  const std::scoped_lock lock(immortal<Lifetime>().mutex);
  if (!Kokkos::is_initialized() || finalized) {
    throw UsageError("Larder allocates only between Kokkos::initialize and Kokkos::finalize");
  }
  if (running.load() != nullptr) return *running;
  start_run();
  Pools& all = start_once();
  all.set_default_device(std::max(0, stream_of(Kokkos::DefaultExecutionSpace()).device));
  set_device_memory(share_of_device);
  install_pool_gauge(all.devices().runtime() != nullptr);
  install_tool_hooks();
  note_default_instances(true);
  running = &all;
  return all;
}

}  // namespace

Pools& pools() {
  Pools* const all = running.load(std::memory_order_acquire);
  return all != nullptr ? *all : start_running();
}

void start_with_kokkos() noexcept {
  const std::scoped_lock lock(immortal<Lifetime>().mutex);
  try {
    start_run();
    const Runtime* const runtime = start_once().devices().runtime();
    if (runtime == nullptr || runtime->is_independent_of_kokkos())
      set_device_memory(share_of_device);
  } catch (const std::exception& error) {
    say(error.what());  // The first allocation throws it.
  }
}

Pools* started_pools() noexcept { return started.load(std::memory_order_acquire); }

bool has_finalized() noexcept { return finalized; }

void at_finalize(void (*action)()) {
  auto& lifetime = immortal<Lifetime>();
  const std::scoped_lock lock(lifetime.mutex);
  lifetime.final_actions.push_back(action);
}

}  // namespace larder::detail
