#include "paged/cache/launches.hpp"

#include <algorithm>
#include <utility>

#include <larder/paged/detail/cache/state.hpp>

namespace larder::detail {
namespace {

thread_local std::vector<std::shared_ptr<Launches>> own_launches;

}  // namespace

void Launches::end() noexcept {
  const auto own = std::ranges::find(own_launches, this, &std::shared_ptr<Launches>::get);
  if (own == own_launches.end()) return;
  --under_way_;
  own_launches.erase(own);
}

bool Launches::pause(std::chrono::milliseconds patience) {
  is_paused_ = true;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (std::uint64_t polls = 1; under_way_ != 0 && std::chrono::steady_clock::now() < deadline;
       ++polls)
    host_pause(polls);
  return has_had_any_.exchange(false);
}

Launches::SetAside::SetAside() : launches_(std::exchange(own_launches, {})) {
  for (const auto& each : launches_) --each->under_way_;
}

// A launch counts itself and then looks for a pause; a pause does the opposite. It is all or none,
// so that no thread holds up one pause while it waits for another.
Launches::SetAside::~SetAside() {
  for (std::uint64_t polls = 1; !launches_.empty(); host_pause(++polls)) {
    for (const auto& each : launches_) ++each->under_way_;
    if (std::ranges::none_of(launches_, [](const auto& each) { return each->is_paused_.load(); }))
      break;
    for (const auto& each : launches_) --each->under_way_;
    for (const auto& each : launches_) {
      while (each->is_paused_) host_pause(++polls);
    }
  }
  for (const auto& each : launches_) each->has_had_any_ = true;
  own_launches = std::move(launches_);
}

}  // namespace larder::detail
