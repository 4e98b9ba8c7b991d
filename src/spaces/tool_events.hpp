#pragma once

#include <Kokkos_Core.hpp>
#include <string>

#include "ledger/stock_views.hpp"

// The allocation events that Kokkos Tools expect of every memory space.
namespace larder::detail {

/// Larder's own callbacks count as a tool, so this says no only where the ledger is off.
inline bool tool_is_listening() { return Kokkos::Profiling::profileLibraryLoaded(); }

inline void announce_allocation(const char* space, const std::string& label, const void* address,
                                std::size_t bytes) {
  const Announcing announcing(Announcer::larder);
  Kokkos::Profiling::allocateData(Kokkos::Tools::make_space_handle(space), label, address, bytes);
}

inline void announce_free(const char* space, const std::string& label, const void* address,
                          std::size_t bytes) {
  const Announcing announcing(Announcer::larder);
  Kokkos::Profiling::deallocateData(Kokkos::Tools::make_space_handle(space), label, address, bytes);
}

}  // namespace larder::detail
