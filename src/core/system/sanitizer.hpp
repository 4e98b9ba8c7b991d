#pragma once

#include <cstddef>

// Weak, so that a program built with AddressSanitizer is served by a Larder built without it.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {
__attribute__((weak)) void __asan_poison_memory_region(const volatile void*, std::size_t);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void*, std::size_t);
__attribute__((weak)) void __tsan_acquire(void*);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace larder::detail {

inline bool asan_is_present() noexcept { return __asan_poison_memory_region != nullptr; }

inline bool tsan_is_present() noexcept { return __tsan_acquire != nullptr; }

inline void poison_for_asan(const void* address, std::size_t bytes) noexcept {
  if (asan_is_present()) __asan_poison_memory_region(address, bytes);
}

inline void unpoison_for_asan(const void* address, std::size_t bytes) noexcept {
  if (asan_is_present()) __asan_unpoison_memory_region(address, bytes);
}

}  // namespace larder::detail
