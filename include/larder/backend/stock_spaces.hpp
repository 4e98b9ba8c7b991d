#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include <larder/core/where.hpp>

namespace larder {

/// The stock Kokkos space whose kind of memory a place has on this build.
template <Where where>
using StockSpace =
    std::tuple_element_t<static_cast<std::size_t>(where),
                         std::tuple<Kokkos::HostSpace, Kokkos::DefaultExecutionSpace::memory_space,
                                    Kokkos::SharedSpace, Kokkos::SharedHostPinnedSpace>>;

namespace detail {

inline constexpr bool has_device = !std::is_same_v<StockSpace<Where::device>, Kokkos::HostSpace>;

/// An execution space instance, without its type and without owning it.
struct Stream {
  int device = -1;  ///< Negative for the host, or where no instance was named.
  void* native = nullptr;
  const void* instance = nullptr;
};

template <class ExecutionSpace>
Stream stream_of(const ExecutionSpace& exec) {
  if constexpr (requires { exec.impl_internal_space_instance(); }) {
    return {.instance = exec.impl_internal_space_instance()};
  } else {
    return {};
  }
}

#if defined(KOKKOS_ENABLE_CUDA)
inline Stream stream_of(const Kokkos::Cuda& exec) {
  return {exec.cuda_device(), exec.cuda_stream(), exec.impl_internal_space_instance()};
}
#elif defined(KOKKOS_ENABLE_HIP)
inline Stream stream_of(const Kokkos::HIP& exec) {
  return {exec.hip_device(), exec.hip_stream(), exec.impl_internal_space_instance()};
}
#elif defined(KOKKOS_ENABLE_SYCL)
inline Stream stream_of(const Kokkos::SYCL& exec) {
  return {0, &exec.sycl_queue(), exec.impl_internal_space_instance()};
}
#endif

}  // namespace detail
}  // namespace larder
