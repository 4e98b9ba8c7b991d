#pragma once

// Resizes a large View along its slowest axis, where its elements keep their order in memory.

#include <Kokkos_Core.hpp>
#include <array>
#include <type_traits>

#include <larder/spaces/detail/kokkos_adapter.hpp>

namespace larder::detail {

template <class View, class Properties, class... Extents>
constexpr bool may_keep_pages() {
  using Value = typename View::non_const_value_type;
  using Layout = typename View::array_layout;
  return (std::is_integral_v<Extents> && ...) && sizeof...(Extents) == View::rank_dynamic() &&
         sizeof...(Extents) > 0 &&
         (std::is_same_v<Layout, Kokkos::LayoutRight> ||
          (std::is_same_v<Layout, Kokkos::LayoutLeft> && sizeof...(Extents) == View::rank())) &&
         std::is_trivially_copyable_v<Value> && std::is_copy_assignable_v<Value> &&
         std::is_default_constructible_v<Value> && !Properties::allow_padding &&
         !Properties::sequential_host_init;
}

template <class Space, class Exec, class Value>
void initialize_elements(const Exec& exec, Value* first, std::size_t count) {
  using Device = Kokkos::Device<Exec, typename Space::stock_space>;
  if constexpr (std::is_trivially_default_constructible_v<Value>) {
    Kokkos::deep_copy(
        exec, Kokkos::View<char*, Device>(reinterpret_cast<char*>(first), count * sizeof(Value)),
        0);
  } else {
    Kokkos::deep_copy(exec, Kokkos::View<Value*, Device>(first, count), Value());
  }
}

/// Returns false, and does nothing, for any other resize. `view` is of a pooled type.
template <class View, class Properties, class... Extents>
bool resize_slowest_axis(const Properties& properties, View& view, const Extents&... extents) {
  if constexpr (!may_keep_pages<View, Properties, Extents...>()) {
    return false;
  } else {
    using Space = typename View::memory_space;
    constexpr std::size_t value_bytes = sizeof(typename View::value_type);
    constexpr std::size_t slowest =
        std::is_same_v<typename View::array_layout, Kokkos::LayoutRight> ? 0 : View::rank() - 1;
    const std::array<std::size_t, sizeof...(Extents)> wanted{static_cast<std::size_t>(extents)...};
    std::size_t size = 1;
    for (std::size_t axis = 0; axis != View::rank(); ++axis) {
      const std::size_t extent = axis < wanted.size() ? wanted[axis] : view.extent(axis);
      if ((extent == view.extent(axis)) == (axis == slowest)) return false;
      size *= extent;
    }
    if (!view.span_is_contiguous() ||
        std::max<std::size_t>(size, view.size()) * value_bytes < least_resized_in_place)
      return false;

    const auto exec = instance_in<typename View::execution_space>(properties);
    Allocation* const old = sole_allocation(view);
    const View resized(Kokkos::view_alloc(exec, Space(Succession{true, old}),
                                          Kokkos::WithoutInitializing, view.label()),
                       extents...);
    const View before = std::exchange(view, resized);
    const std::size_t kept = std::min<std::size_t>(size, before.size());
    if (old == nullptr || !old->is_taken_over())
      copy_bytes_within<Space>(exec, view.data(), before.data(), kept * value_bytes);
    if (Properties::initialize && size > kept)
      initialize_elements<Space>(exec, view.data() + kept, size - kept);
    if (!Properties::has_execution_space) Kokkos::fence("larder::spaces::resize");
    return true;
  }
}

}  // namespace larder::detail
