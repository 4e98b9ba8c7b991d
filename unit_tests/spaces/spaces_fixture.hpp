#pragma once

#include <Kokkos_Core.hpp>

#include <larder/spaces/views.hpp>

#include "support/support.hpp"

namespace larder::test {

using Exec = Kokkos::DefaultExecutionSpace;
using AllSpaces = testing::Types<DeviceSpace, UnifiedSpace, PinnedSpace, HostSpace>;

/// A contiguous View's elements in storage order.
template <class View>
auto values_of(const View& view) {
  using Value = typename View::non_const_value_type;
  std::vector<Value> values(view.span());
  Kokkos::deep_copy(
      Kokkos::View<Value*, Kokkos::HostSpace>(values.data(), values.size()),
      Kokkos::View<const Value*, typename View::memory_space>(view.data(), view.span()));
  return values;
}

/// Fills a contiguous View with 1, 2, 3 and so on, by a kernel of its own execution space.
template <class View>
void number(const View& view) {
  auto* const data = view.data();
  Kokkos::parallel_for(
      "test::number", Kokkos::RangePolicy<typename View::execution_space>(0, view.span()),
      KOKKOS_LAMBDA(std::size_t i) { data[i] = static_cast<typename View::value_type>(i + 1); });
  Kokkos::fence();
}

inline Usage total(Where where) { return shelf("").usage(where); }

}  // namespace larder::test
