#include <larder/core/settings.hpp>

#include <atomic>
#include <deque>
#include <mutex>
#include <utility>

#include <larder/core/error.hpp>

#include "core/device_memory.hpp"
#include "core/immortal.hpp"

namespace larder {
namespace {

// Earlier settings are kept, because readers hold them without a lock.
struct History {
  std::recursive_mutex mutex;
  std::deque<Settings> all;
  std::size_t (*device_memory)() = nullptr;
};

std::atomic<const Settings*> current{nullptr};

bool is_valid(const Amount& amount) {
  return !amount.percent || (*amount.percent >= 0 && *amount.percent <= 100);
}

[[gnu::noinline]] const Settings& first_settings() {
  const std::scoped_lock lock(detail::immortal<History>().mutex);
  if (current.load() == nullptr) configure(Settings::from_environment());
  return *current.load();
}

}  // namespace

std::size_t Amount::of(std::size_t capacity) const {
  if (!percent) return bytes;
  return *percent >= 100 ? capacity
                         : static_cast<std::size_t>(static_cast<double>(capacity) * *percent / 100);
}

const Settings& settings() {
  const Settings* const known = current.load(std::memory_order_acquire);
  return known != nullptr ? *known : first_settings();
}

void configure(const Settings& changed) {
  if (changed.print_level < 0 || changed.print_level > 4) {
    throw UsageError("Settings::print_level accepts 0 to 4");
  }
  if (!(changed.paging_timeout > 0) || !(changed.generation_timeout > 0)) {
    throw UsageError(
        "each of Settings::paging_timeout and generation_timeout accepts a positive number of "
        "seconds");
  }
  if (!is_valid(changed.pool_limit) || !is_valid(changed.pool_max_cached)) {
    throw UsageError("Settings::pool_limit and pool_max_cached accept 0 to 100 percent");
  }
  if (!is_valid({.percent = changed.limit_device_percent})) {
    throw UsageError("Settings::limit_device_percent accepts 0 to 100");
  }
  if (changed.s3_connections < 1 || changed.s3_connections > 256) {
    throw UsageError("Settings::s3_connections accepts 1 to 256");
  }
  auto& history = detail::immortal<History>();
  const std::scoped_lock lock(history.mutex);
  Settings resolved = changed;
  if (resolved.limit_device_percent && history.device_memory != nullptr) {
    const Amount share{.percent = std::exchange(resolved.limit_device_percent, std::nullopt)};
    if (resolved.limit_device == unlimited)
      resolved.limit_device = share.of(history.device_memory());
  }
  current.store(&history.all.emplace_back(std::move(resolved)), std::memory_order_release);
}

void detail::set_device_memory(std::size_t (*bytes)()) {
  auto& history = immortal<History>();
  const std::scoped_lock lock(history.mutex);
  history.device_memory = bytes;
  if (settings().limit_device_percent) configure(settings());
}

}  // namespace larder
