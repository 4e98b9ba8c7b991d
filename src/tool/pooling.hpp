#pragma once

// Attaches the pool to the preloaded library, where the program's Kokkos allows it.

#include <string_view>

namespace larder::tool {

bool pool_is_wanted();

/// Does so if the pool is wanted, or says why it cannot. Kokkos is still initializing.
/// `kokkos_version` is as Kokkos declares it: `4.5.1`.
void attach_pool(std::string_view kokkos_version);

}  // namespace larder::tool
