#pragma once

// The stock memory spaces, by their mangled names, so that they can be named without Kokkos.
// src/tool/CMakeLists.txt has the same names for the linker.
//
//   SPACE(name, place)                    has `allocate` and `deallocate`
//   ON_INSTANCE(name, execution, place)   also has an `allocate` that takes an instance

#define LARDER_HOST_SPACES(SPACE, ON_INSTANCE) SPACE(9HostSpace, host)

#define LARDER_CUDA_SPACES(SPACE, ON_INSTANCE) \
  SPACE(9CudaSpace, device)                    \
  SPACE(12CudaUVMSpace, unified)               \
  SPACE(19CudaHostPinnedSpace, pinned)         \
  ON_INSTANCE(9CudaSpace, 4Cuda, device)

#define LARDER_HIP_SPACES(SPACE, ON_INSTANCE) \
  SPACE(8HIPSpace, device)                    \
  SPACE(15HIPManagedSpace, unified)           \
  SPACE(18HIPHostPinnedSpace, pinned)         \
  ON_INSTANCE(8HIPSpace, 3HIP, device)

#define LARDER_SYCL_SPACES(SPACE, ON_INSTANCE)      \
  SPACE(18SYCLDeviceUSMSpace, device)               \
  SPACE(18SYCLSharedUSMSpace, unified)              \
  SPACE(16SYCLHostUSMSpace, pinned)                 \
  ON_INSTANCE(18SYCLDeviceUSMSpace, 4SYCL, device)  \
  ON_INSTANCE(18SYCLSharedUSMSpace, 4SYCL, unified) \
  ON_INSTANCE(16SYCLHostUSMSpace, 4SYCL, pinned)

// Those whose `impl_allocate` and `impl_deallocate` take the name to give to tools. Clang inlines
// the public functions into the records of a shared Kokkos, which then call these.
// clang-format off
#define LARDER_SPACES_WITH_INNER_CALLS(SPACE) \
  SPACE(9HostSpace, host)                     \
  SPACE(9CudaSpace, device)                   \
  SPACE(12CudaUVMSpace, unified)              \
  SPACE(19CudaHostPinnedSpace, pinned)        \
  SPACE(15HIPManagedSpace, unified)
// clang-format on
