#pragma once

#include <Kokkos_Core.hpp>

#include <larder/backend/advice.hpp>
#include <larder/spaces/spaces.hpp>

namespace larder {
namespace detail {

void prefetch(const void* address, std::size_t bytes, const Stream& stream, bool to_host);
void advise(const void* address, std::size_t bytes, Advice advice);

template <class View>
std::size_t unified_bytes(const View& view) {
  static_assert(std::is_same_v<typename Unpooled<typename View::memory_space>::type,
                               StockSpace<Where::unified>>,
                "only a View in unified memory takes a prefetch or advice");
  return view.span() * sizeof(typename View::value_type);
}

}  // namespace detail

// These are hints: they change speed and never results, and do nothing without a GPU.

/// Starts moving a unified View to the device of `exec`, in order with the work on `exec`.
template <class ExecutionSpace, class View>
void prefetch(const ExecutionSpace& exec, const View& view) {
  detail::prefetch(view.data(), detail::unified_bytes(view), detail::stream_of(exec), false);
}

/// Starts moving it to the host, in order with the work on `exec`.
template <class ExecutionSpace, class View>
void prefetch_to_host(const ExecutionSpace& exec, const View& view) {
  detail::prefetch(view.data(), detail::unified_bytes(view), detail::stream_of(exec), true);
}

/// Advises the driver on a unified View, until other advice is given or the View is freed.
template <class View>
void advise(const View& view, Advice advice) {
  detail::advise(view.data(), detail::unified_bytes(view), advice);
}

}  // namespace larder
