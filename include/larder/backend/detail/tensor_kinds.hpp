#pragma once

#include <Kokkos_Core.hpp>

#include <larder/core/where.hpp>

// DLPack's numbers for kinds of memory. Its older headers have no names for some.
namespace larder::detail::tensor_kind {

inline constexpr int cpu = 1;
inline constexpr int cuda = 2;
inline constexpr int cuda_host = 3;
inline constexpr int rocm = 10;
inline constexpr int rocm_host = 11;
inline constexpr int cuda_managed = 13;
inline constexpr int one_api = 14;

/// Of the host, device, unified and pinned places. DLPack has no managed memory but CUDA's.
using Kinds = PerPlace<int>;
inline constexpr Kinds of_cpu{{cpu, cpu, cpu, cpu}};
inline constexpr Kinds of_cuda{{cpu, cuda, cuda_managed, cuda_host}};
inline constexpr Kinds of_hip{{cpu, rocm, rocm, rocm_host}};
inline constexpr Kinds of_sycl{{cpu, one_api, one_api, cpu}};

#if defined(KOKKOS_ENABLE_CUDA)
inline constexpr Kinds of_this_build = of_cuda;
#elif defined(KOKKOS_ENABLE_HIP)
inline constexpr Kinds of_this_build = of_hip;
#elif defined(KOKKOS_ENABLE_SYCL)
inline constexpr Kinds of_this_build = of_sycl;
#else
inline constexpr Kinds of_this_build = of_cpu;
#endif

}  // namespace larder::detail::tensor_kind
