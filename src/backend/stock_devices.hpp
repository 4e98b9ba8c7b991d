#pragma once

// What pooling the stock spaces needs to know of this build's device backend.

#include <Kokkos_Core.hpp>
#include <string_view>

#include <larder/backend/stock_spaces.hpp>

#include "backend/stock_symbols.hpp"

// LARDER_DEVICE_SPACES is this backend's list from stock_symbols.hpp. LARDER_DEVICE_RECORDS names
// its spaces by whether the host writes the header of a View itself or has it copied.
#if defined(KOKKOS_ENABLE_CUDA)
#define LARDER_DEVICE_SPACES LARDER_CUDA_SPACES
#if defined(KOKKOS_ENABLE_IMPL_CUDA_UNIFIED_MEMORY)
#define LARDER_DEVICE_RECORDS(WRITTEN, COPIED) \
  WRITTEN(CudaSpace) WRITTEN(CudaUVMSpace) WRITTEN(CudaHostPinnedSpace)
#else
#define LARDER_DEVICE_RECORDS(WRITTEN, COPIED) \
  COPIED(CudaSpace) WRITTEN(CudaUVMSpace) WRITTEN(CudaHostPinnedSpace)
#endif
#elif defined(KOKKOS_ENABLE_HIP)
#define LARDER_DEVICE_SPACES LARDER_HIP_SPACES
#if defined(KOKKOS_IMPL_HIP_UNIFIED_MEMORY)
#define LARDER_DEVICE_RECORDS(WRITTEN, COPIED) \
  WRITTEN(HIPSpace) WRITTEN(HIPManagedSpace) WRITTEN(HIPHostPinnedSpace)
#else
#define LARDER_DEVICE_RECORDS(WRITTEN, COPIED) \
  COPIED(HIPSpace) WRITTEN(HIPManagedSpace) WRITTEN(HIPHostPinnedSpace)
#endif
#elif defined(KOKKOS_ENABLE_SYCL)
#define LARDER_DEVICE_SPACES LARDER_SYCL_SPACES
#define LARDER_DEVICE_RECORDS(WRITTEN, COPIED) \
  COPIED(SYCLDeviceUSMSpace) WRITTEN(SYCLSharedUSMSpace) WRITTEN(SYCLHostUSMSpace)
#else
#define LARDER_DEVICE_SPACES(SPACE, ON_INSTANCE)
#define LARDER_DEVICE_RECORDS(WRITTEN, COPIED)
#endif

namespace larder::detail {

#if defined(KOKKOS_ENABLE_CUDA) || defined(KOKKOS_ENABLE_HIP)
#if defined(KOKKOS_ENABLE_CUDA)
using StockDeviceSpace = Kokkos::CudaSpace;
#else
using StockDeviceSpace = Kokkos::HIPSpace;
#endif

// A space has no accessor for its device, but an explicit instantiation may name a private member.
inline int device_of_stock_space(const void* space);
template <int StockDeviceSpace::* device>
struct DeviceMember {
  friend int device_of_stock_space(const void* space) {
    return static_cast<const StockDeviceSpace*>(space)->*device;
  }
};
template struct DeviceMember<&StockDeviceSpace::m_device>;
#else
inline int device_of_stock_space(const void* /*space*/) { return -1; }
#endif

/// Why the pool's memory cannot stand in for that of a stock space. Empty where it can.
inline std::string_view stock_memory_mismatch([[maybe_unused]] Where where) {
#if defined(KOKKOS_ENABLE_CUDA)
  if (where == Where::device &&
      Kokkos::SpaceAccessibility<Kokkos::HostSpace, StockSpace<Where::device>>::accessible) {
    return "this Kokkos puts them in managed memory, and the pool's is not";
  }
  if (where == Where::unified && Kokkos::Cuda().cuda_device_prop().concurrentManagedAccess == 0) {
    return "this device needs Kokkos's fences before the host may touch managed memory";
  }
#elif defined(KOKKOS_ENABLE_HIP)
  if (where == Where::pinned) {
    return "the pool's pinned memory is coherent, where floating-point atomics can fail";
  }
#endif
  return {};
}

}  // namespace larder::detail
