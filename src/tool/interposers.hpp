#pragma once

// Stand-ins for the `allocate` and `deallocate` of a stock space, under their mangled names. Each
// offers the call to the pool, and passes on to Kokkos what the pool declines. The includer defines
//
//   LARDER_STAND_IN(symbol)   the name under which a stand-in is defined
//   LARDER_ORIGINAL(symbol)   a statement that declares Kokkos's function, as `original`
//   stock_pool()              the pool, or null while there is none

#include <cstddef>

#include "backend/stock_symbols.hpp"
#include "spaces/stock_pool.hpp"
#include "tool/interface.hpp"

namespace larder::tool {

inline void* offer_allocation(const detail::StockPool* pool, const detail::StockRequest& request) {
  return pool != nullptr ? pool->allocate(request) : nullptr;
}

inline bool offer_free(const detail::StockPool* pool, const char* label, void* address) {
  return pool != nullptr && pool->deallocate(label, address);
}

}  // namespace larder::tool

#define LARDER_INTERPOSE(symbol, Result, parameters, arguments, offer)                  \
  extern "C" [[gnu::visibility("default")]] Result LARDER_STAND_IN(symbol) parameters { \
    using Function = Result parameters;                                                 \
    offer;                                                                              \
    LARDER_ORIGINAL(symbol);                                                            \
    return original arguments;                                                          \
  }

#define LARDER_OFFER_ALLOCATION(place, instance, space_name)                              \
  if (void* const pooled = larder::tool::offer_allocation(                                \
          stock_pool(),                                                                   \
          {larder::Where::place, space, instance, label, bytes, data_bytes, space_name})) \
  return pooled

#define LARDER_OFFER_FREE(label) \
  if (larder::tool::offer_free(stock_pool(), label, address)) return

#define LARDER_INTERPOSE_SPACE(name, place)                                                        \
  LARDER_INTERPOSE(                                                                                \
      _ZNK6Kokkos##name##8allocateEPKcmm, void*,                                                   \
      (const void* space, const char* label, std::size_t bytes, std::size_t data_bytes),           \
      (space, label, bytes, data_bytes), LARDER_OFFER_ALLOCATION(place, nullptr, nullptr))         \
  LARDER_INTERPOSE(_ZNK6Kokkos##name##10deallocateEPKcPvmm, void,                                  \
                   (const void* space, const char* label, void* address, std::size_t bytes,        \
                    std::size_t data_bytes),                                                       \
                   (space, label, address, bytes, data_bytes), LARDER_OFFER_FREE(label))           \
  LARDER_INTERPOSE(_ZNK6Kokkos##name##10deallocateEPvm, void,                                      \
                   (const void* space, void* address, std::size_t bytes), (space, address, bytes), \
                   LARDER_OFFER_FREE("[unlabeled]"))

#define LARDER_INTERPOSE_ON_INSTANCE(name, execution, place)                                       \
  LARDER_INTERPOSE(_ZNK6Kokkos##name##8allocateERKNS_##execution##EPKcmm, void*,                   \
                   (const void* space, const void* instance, const char* label, std::size_t bytes, \
                    std::size_t data_bytes),                                                       \
                   (space, instance, label, bytes, data_bytes),                                    \
                   LARDER_OFFER_ALLOCATION(place, instance, nullptr))

#define LARDER_INTERPOSE_INNER_CALLS(type, place)                                                 \
  LARDER_INTERPOSE(_ZNK6Kokkos##type##13impl_allocateEPKcmm28Kokkos_Profiling_SpaceHandle, void*, \
                   (const void* space, const char* label, std::size_t bytes,                      \
                    std::size_t data_bytes, larder::tool::SpaceHandle handle),                    \
                   (space, label, bytes, data_bytes, handle),                                     \
                   LARDER_OFFER_ALLOCATION(place, nullptr, handle.name.data()))                   \
  LARDER_INTERPOSE(_ZNK6Kokkos##type##15impl_deallocateEPKcPvmm28Kokkos_Profiling_SpaceHandle,    \
                   void,                                                                          \
                   (const void* space, const char* label, void* address, std::size_t bytes,       \
                    std::size_t data_bytes, larder::tool::SpaceHandle handle),                    \
                   (space, label, address, bytes, data_bytes, handle), LARDER_OFFER_FREE(label))
