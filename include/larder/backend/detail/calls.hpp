#pragma once

// Which compiler's pass this is, and how to keep rare code out of a kernel's registers.

#include <Kokkos_Core.hpp>

#if defined(__CUDA_ARCH__)
#define LARDER_DEVICE_CUDA
#elif defined(__HIP_DEVICE_COMPILE__)
#define LARDER_DEVICE_HIP
#elif defined(__SYCL_DEVICE_ONLY__)
#define LARDER_DEVICE_SYCL
#endif

#if defined(__CUDACC__) || defined(__HIPCC__)
#define LARDER_OUT_OF_LINE KOKKOS_FUNCTION __noinline__ inline
#else
#define LARDER_OUT_OF_LINE __attribute__((noinline)) inline
#endif

// A kernel has the registers of its largest function, so on a GPU functions stay small and loops
// rolled.
#if defined(LARDER_DEVICE_CUDA) || defined(LARDER_DEVICE_HIP)
#define LARDER_OUT_OF_KERNEL LARDER_OUT_OF_LINE
#define LARDER_ROLLED _Pragma("unroll 1")
#else
#define LARDER_OUT_OF_KERNEL KOKKOS_INLINE_FUNCTION
#define LARDER_ROLLED
#endif

// Before a template that is also used, on the host alone, with types that a device cannot have.
#if defined(__NVCC__)
#define LARDER_TAKES_HOST_TYPES _Pragma("nv_exec_check_disable")
#else
#define LARDER_TAKES_HOST_TYPES
#endif

namespace larder::detail {

/// Calls a function that then saves the registers it uses. Along a chain of direct calls, `ptxas`
/// adds them up instead, and under a cap spills the kernel's own. What is called this way must make
/// no such call itself, or the depth of the stack cannot be told.
template <auto function, class... Arguments>
KOKKOS_FORCEINLINE_FUNCTION auto call_apart(Arguments&&... arguments) {
#if defined(LARDER_DEVICE_CUDA) && !defined(__CUDACC_RDC__)
  const volatile auto opaque = function;
  return opaque(static_cast<Arguments&&>(arguments)...);
#else
#if defined(LARDER_DEVICE_HIP) && (defined(__gfx90a__) || defined(__gfx942__))
  // Clang leaves a called function half of the registers as accumulators. Unless the kernel is seen
  // to use those too, it takes all for itself, and the sum is more than its largest team can have.
  asm volatile("" ::: "a0");
#endif
  return function(static_cast<Arguments&&>(arguments)...);
#endif
}

}  // namespace larder::detail
