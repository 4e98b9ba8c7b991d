#pragma once

// Kokkos's GPU spaces, declared as Kokkos declares them so that the compiler mangles the same
// names.

#include <cstddef>

#define LARDER_MOCK_SPACE(Space, Execution)                                             \
  struct Space {                                                                        \
    using execution_space = Execution;                                                  \
    void* allocate(const char* label, std::size_t bytes, std::size_t data_bytes) const; \
    void* allocate(const Execution& instance, const char* label, std::size_t bytes,     \
                   std::size_t data_bytes) const;                                       \
    void deallocate(void* address, std::size_t bytes) const;                            \
    void deallocate(const char* label, void* address, std::size_t bytes,                \
                    std::size_t data_bytes) const;                                      \
  };

#define LARDER_MOCK_SPACES(EACH)  \
  EACH(CudaSpace, Cuda)           \
  EACH(CudaUVMSpace, Cuda)        \
  EACH(CudaHostPinnedSpace, Cuda) \
  EACH(HIPSpace, HIP) EACH(HIPManagedSpace, HIP) EACH(HIPHostPinnedSpace, HIP)

namespace Kokkos {

struct Cuda {};
struct HIP {};
LARDER_MOCK_SPACES(LARDER_MOCK_SPACE)

/// The bytes that the mock's own allocator holds.
std::size_t mock_bytes();

}  // namespace Kokkos
