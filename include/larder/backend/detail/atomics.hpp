#pragma once

// Ordered memory operations for host threads and kernels alike. Kokkos's own are relaxed, have no
// system scope, and may be compiled away in a Serial build, where host threads still share words.

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <type_traits>

#include <larder/backend/detail/calls.hpp>

namespace larder::detail {

/// Who must see an operation: the other teams of a kernel, or the host as well.
enum class Scope : std::uint8_t { device, system };

template <class T>
using Same = std::type_identity_t<T>;

#if defined(LARDER_DEVICE_SYCL)
template <Scope scope>
inline constexpr auto sycl_scope =
    scope == Scope::system ? sycl::memory_scope::system : sycl::memory_scope::device;

template <Scope scope, class T>
auto sycl_atomic(const T* word) {
  return sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl_scope<scope>>(*const_cast<T*>(word));
}
#elif defined(LARDER_DEVICE_HIP)
template <Scope scope>
inline constexpr int hip_scope =
    scope == Scope::system ? __HIP_MEMORY_SCOPE_SYSTEM : __HIP_MEMORY_SCOPE_AGENT;
#elif defined(LARDER_DEVICE_CUDA)
template <class T>
using CudaWord = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
#endif

/// Orders this thread's earlier and later accesses. Host operations are ordered without it.
template <Scope scope = Scope::device>
KOKKOS_INLINE_FUNCTION void device_fence() {
#if defined(LARDER_DEVICE_CUDA) || defined(LARDER_DEVICE_HIP)
  if constexpr (scope == Scope::system) {
    __threadfence_system();
  } else {
    __threadfence();
  }
#elif defined(LARDER_DEVICE_SYCL)
  sycl::atomic_fence(sycl::memory_order::seq_cst, sycl_scope<scope>);
#endif
}

// On a GPU with several L2 caches, such as the MI300, a release writes this one back and an acquire
// drops its clean lines. So each half of a fence is paid for only where it is needed.
template <Scope scope = Scope::device>
KOKKOS_INLINE_FUNCTION void acquire_fence() {
#if defined(LARDER_DEVICE_HIP)
  if constexpr (scope == Scope::system) {
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "");
  } else {
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
  }
#else
  device_fence<scope>();
#endif
}

template <Scope scope = Scope::device>
KOKKOS_INLINE_FUNCTION void release_fence() {
#if defined(LARDER_DEVICE_HIP)
  if constexpr (scope == Scope::system) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "");
  } else {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
  }
#else
  device_fence<scope>();
#endif
}

/// A load that orders nothing.
template <Scope scope = Scope::device, class T>
KOKKOS_INLINE_FUNCTION T peek(const T* word) {
#if defined(LARDER_DEVICE_CUDA)
  return *static_cast<const volatile T*>(word);
#elif defined(LARDER_DEVICE_HIP)
  return __hip_atomic_load(word, __ATOMIC_RELAXED, hip_scope<scope>);
#elif defined(LARDER_DEVICE_SYCL)
  return sycl_atomic<scope>(word).load();
#else
  return __atomic_load_n(word, __ATOMIC_RELAXED);
#endif
}

/// A store that orders nothing.
template <Scope scope = Scope::device, class T>
KOKKOS_INLINE_FUNCTION void poke(T* word, Same<T> value) {
#if defined(LARDER_DEVICE_CUDA)
  *static_cast<volatile T*>(word) = value;
#elif defined(LARDER_DEVICE_HIP)
  __hip_atomic_store(word, value, __ATOMIC_RELAXED, hip_scope<scope>);
#elif defined(LARDER_DEVICE_SYCL)
  sycl_atomic<scope>(word).store(value);
#else
  __atomic_store_n(word, value, __ATOMIC_RELAXED);
#endif
}

template <Scope scope = Scope::device, class T>
KOKKOS_INLINE_FUNCTION T load_acquire(const T* word) {
  KOKKOS_IF_ON_HOST((return __atomic_load_n(word, __ATOMIC_SEQ_CST);))
  KOKKOS_IF_ON_DEVICE((const T value = peek<scope>(word); acquire_fence<scope>(); return value;))
}

template <Scope scope = Scope::device, class T>
KOKKOS_INLINE_FUNCTION void store_release(T* word, Same<T> value) {
  KOKKOS_IF_ON_HOST((__atomic_store_n(word, value, __ATOMIC_RELEASE);))
  KOKKOS_IF_ON_DEVICE((release_fence<scope>(); poke<scope>(word, value);))
}

/// Releases only what `poke` and `count` have written. Those go through the MI300's L2 cache, so
/// there it waits for them and writes nothing back.
template <class T>
KOKKOS_INLINE_FUNCTION void release_pokes(T* word, Same<T> value) {
#if defined(LARDER_DEVICE_HIP) && defined(__gfx942__)
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
  poke(word, value);
#else
  store_release(word, value);
#endif
}

/// Adds, and returns the old value. On a device it orders nothing. Never use it across the bus.
template <class T>
KOKKOS_INLINE_FUNCTION T count(T* word, Same<T> amount) {
#if defined(LARDER_DEVICE_CUDA)
  return atomicAdd(reinterpret_cast<CudaWord<T>*>(word), CudaWord<T>{amount});
#elif defined(LARDER_DEVICE_HIP)
  return __hip_atomic_fetch_add(word, amount, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
#elif defined(LARDER_DEVICE_SYCL)
  return sycl_atomic<Scope::device>(word).fetch_add(amount);
#else
  return __atomic_fetch_add(word, amount, __ATOMIC_SEQ_CST);
#endif
}

template <class T>
KOKKOS_INLINE_FUNCTION void count_down(T* word) {
  count(word, ~T{0});
}

/// Replaces `expected` by `desired`, and acquires if it did. Never use it across the bus.
template <class T>
KOKKOS_INLINE_FUNCTION bool try_swap(T* word, Same<T> expected, Same<T> desired) {
#if defined(LARDER_DEVICE_CUDA)
  const bool swapped = atomicCAS(reinterpret_cast<CudaWord<T>*>(word), CudaWord<T>{expected},
                                 CudaWord<T>{desired}) == expected;
#elif defined(LARDER_DEVICE_HIP)
  const bool swapped = __hip_atomic_compare_exchange_strong(
      word, &expected, desired, __ATOMIC_RELAXED, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
#elif defined(LARDER_DEVICE_SYCL)
  const bool swapped = sycl_atomic<Scope::device>(word).compare_exchange_strong(expected, desired);
#else
  const bool swapped = __atomic_compare_exchange_n(word, &expected, desired, false,
                                                   __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
#endif
  if (swapped) acquire_fence();
  return swapped;
}

/// The unit of a team's copies.
struct alignas(16) Wide {
  std::uint64_t low;
  std::uint64_t high;
};

/// Reads memory that the host has written since this device may have cached it.
KOKKOS_INLINE_FUNCTION Wide load_fresh(const Wide* source) {
#if defined(LARDER_DEVICE_CUDA)
  const ulonglong2 pair = __ldcv(reinterpret_cast<const ulonglong2*>(source));
  return {pair.x, pair.y};
#elif defined(LARDER_DEVICE_HIP)
  return {__builtin_nontemporal_load(&source->low), __builtin_nontemporal_load(&source->high)};
#else
  return *source;  // Each thread's system fence has dropped its stale lines.
#endif
}

/// Lets other threads of the device run between two polls.
KOKKOS_INLINE_FUNCTION void device_pause() {
#if defined(LARDER_DEVICE_CUDA) && __CUDA_ARCH__ >= 700
  __nanosleep(64);
#elif defined(LARDER_DEVICE_HIP)
  __builtin_amdgcn_s_sleep(2);
#endif
}

}  // namespace larder::detail
