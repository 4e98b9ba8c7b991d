#pragma once

namespace larder::c {

/// Throws a `UsageError` that names `larder_initialize` unless Kokkos runs.
void require_running();

/// The same, and then waits for Kokkos's kernels.
void fence();

}  // namespace larder::c
