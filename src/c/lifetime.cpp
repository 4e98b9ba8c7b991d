#include "c/lifetime.hpp"

#include <Kokkos_Core.hpp>
#include <mutex>

#include <larder/core/error.hpp>

#include "c/status.hpp"
#include "core/immortal.hpp"
#include "spaces/pools.hpp"

namespace larder::c {
namespace {

struct Callers {
  std::recursive_mutex mutex;  // A hook of Kokkos's may call back.
  std::size_t depth = 0;
  bool started_kokkos = false;
};

}  // namespace

void require_running() {
  if (Kokkos::is_initialized()) return;
  throw UsageError(Kokkos::is_finalized()
                       ? "Kokkos has been finalized; this call must come before larder_finalize"
                       : "Kokkos is not running; call larder_initialize first");
}

void fence() {
  require_running();
  Kokkos::fence("larder::c::fence");
}

}  // namespace larder::c

int larder_initialize() {
  return larder::c::guarded([] {
    auto& callers = larder::detail::immortal<larder::c::Callers>();
    const std::scoped_lock lock(callers.mutex);
    if (Kokkos::is_finalized())
      throw larder::UsageError("Kokkos has been finalized, and cannot start again");
    if (!Kokkos::is_initialized()) {
      Kokkos::initialize();
      callers.started_kokkos = true;
    }
    larder::detail::pools();
    ++callers.depth;
  });
}

int larder_finalize() {
  return larder::c::guarded([] {
    auto& callers = larder::detail::immortal<larder::c::Callers>();
    const std::scoped_lock lock(callers.mutex);
    if (callers.depth == 0)
      throw larder::UsageError("this larder_finalize matches no larder_initialize");
    if (--callers.depth == 0 && callers.started_kokkos && Kokkos::is_initialized())
      Kokkos::finalize();
  });
}

int larder_fence() { return larder::c::guarded(larder::c::fence); }
