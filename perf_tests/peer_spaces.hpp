#pragma once

// The other memory spaces that a View of the default execution space could be in.

#include <Kokkos_Core.hpp>
#ifdef LARDER_HAS_YAKL
#include <YAKL.h>
#endif

#include "comparison.hpp"

namespace bench {

/// Larder turns on Kokkos Tools' events. A program without it would not pay for them, so peers run
/// while one of these lives. They do not nest.
class WithoutTools {
 public:
  WithoutTools() { Kokkos::Tools::Experimental::pause_tools(); }
  WithoutTools(const WithoutTools&) = delete;
  ~WithoutTools() { Kokkos::Tools::Experimental::resume_tools(); }
};

template <class Work>
Peer without_tools(std::string name, Work work) {
  return {std::move(name), [work] {
            const WithoutTools paused;
            work();
          }};
}

#ifdef LARDER_HAS_YAKL
/// Its pool is started on first use, and ends with Kokkos.
yakl::DeviceSpace yakl_space();
#endif

/// Calls `visit(name, space)` for each that is installed and can stand in for `Stock`.
template <class Stock, class Visit>
void for_each_peer_space(const Visit& visit) {
  visit("stock Kokkos", Stock());
#ifdef LARDER_HAS_YAKL
  if constexpr (std::is_same_v<Stock, Kokkos::DefaultExecutionSpace::memory_space>)
    visit("YAKL", yakl_space());
#endif
}

}  // namespace bench
