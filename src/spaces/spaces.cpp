#include <larder/spaces/spaces.hpp>

#include <larder/core/messages.hpp>

#include "spaces/checker.hpp"
#include "spaces/pools.hpp"

namespace larder {

PoolStats pool_stats(Where where) {
  detail::Pools* const all = detail::started_pools();
  return all != nullptr ? all->stats(where) : PoolStats();
}

std::size_t trim(Trim what) {
  detail::Pools* const all = detail::started_pools();
  if (all == nullptr || detail::has_finalized() || all->devices().capturing()) return 0;
  detail::empty_quarantine();
  if (what == Trim::pools_and_stack) {
    for (const int device : all->devices().in_use()) all->stack_watch()->restore_initial(device);
  }
  return all->trim();
}

CaptureScope::CaptureScope() { detail::pools().devices().begin_capture(); }

CaptureScope::~CaptureScope() { detail::started_pools()->devices().end_capture(); }

struct StackGuard::Saved {
  detail::StackWatch::Level level;
};

StackGuard::StackGuard() {
  detail::Pools& all = detail::pools();
  if (detail::StackWatch* const watch = all.stack_watch()) {
    saved_ =
        std::make_unique<Saved>(Saved{watch->level(all.devices().runtime()->current_device())});
  }
}

StackGuard::~StackGuard() {
  try {
    if (saved_ && !detail::has_finalized()) detail::pools().stack_watch()->restore(saved_->level);
  } catch (const std::exception& error) {
    detail::say(error.what());
  }
}

}  // namespace larder
