#pragma once

#include <Kokkos_Core.hpp>
#include <string>

#include <larder/backend/stock_spaces.hpp>

#include "ledger/stock_views.hpp"

// The allocation events that Kokkos Tools expect of every memory space.
namespace larder::detail {

/// Larder's own callbacks count as a tool, so this says no only where the ledger is off.
inline bool tool_is_listening() { return Kokkos::Profiling::profileLibraryLoaded(); }

/// `Kokkos::Tools::make_space_handle` costs as much as the event.
inline const Kokkos::Tools::SpaceHandle& handle_of(Where where) {
  static const PerPlace<Kokkos::Tools::SpaceHandle> handles{
      {Kokkos::Tools::make_space_handle(StockSpace<Where::host>::name()),
       Kokkos::Tools::make_space_handle(StockSpace<Where::device>::name()),
       Kokkos::Tools::make_space_handle(StockSpace<Where::unified>::name()),
       Kokkos::Tools::make_space_handle(StockSpace<Where::pinned>::name())}};
  return handles[where];
}

inline void announce_allocation(Where where, const std::string& label, const void* address,
                                std::size_t bytes) {
  const Announcing announcing(Announcer::larder);
  Kokkos::Profiling::allocateData(handle_of(where), label, address, bytes);
}

inline void announce_free(Where where, const std::string& label, const void* address,
                          std::size_t bytes) {
  const Announcing announcing(Announcer::larder);
  Kokkos::Profiling::deallocateData(handle_of(where), label, address, bytes);
}

}  // namespace larder::detail
