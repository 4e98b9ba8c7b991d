#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include <larder/array/section.hpp>
#include <larder/paged/box.hpp>
#include <larder/spaces/spaces.hpp>

namespace larder::detail {

/// An ordinary View's elements where the host can reach them.
struct HostCopy {
  const void* data = nullptr;
  Axes strides{};  ///< In elements.
  std::shared_ptr<void> owner{};
  std::function<void()> copy_back{};  ///< Empty if `data` is the View's own.
};

/// Through pinned memory, in several lanes. They wait for no kernel, and are done when they return.
void copy_from_device(void* host, const void* device, std::size_t bytes);
void copy_to_device(void* device, const void* host, std::size_t bytes);

template <class View>
Axes extents_of(const View& view) {
  Axes extents;
  if constexpr (View::rank() > 0) {
    for (std::size_t axis = 0; axis < View::rank(); ++axis) extents.push_back(view.extent(axis));
  }
  return extents;
}

template <class View>
Axes strides_of(const View& view) {
  Axes strides;
  if constexpr (View::rank() > 0) {
    for (std::size_t axis = 0; axis < View::rank(); ++axis) strides.push_back(view.stride(axis));
  }
  return strides;
}

/// With `load`, a copy gets the View's values. Fences.
template <class View>
HostCopy host_copy_of(const View& view, bool load) {
  if constexpr (Kokkos::SpaceAccessibility<Kokkos::HostSpace,
                                           typename View::memory_space>::accessible) {
    Kokkos::fence("larder::host_copy");
    return {view.data(), strides_of(view)};
  } else {
    // Only a dense View can cross to the host, so any other is first packed on its own device.
    using Dense = std::conditional_t<is_left<typename View::array_layout>, Kokkos::LayoutLeft,
                                     Kokkos::LayoutRight>;
    using Packed =
        Kokkos::View<typename View::non_const_data_type, Dense, typename View::device_type>;
    using Mirror = Kokkos::View<typename View::non_const_data_type, Dense, HostSpace>;
    Dense layout;
    std::ranges::copy(extents_of(view), layout.dimension);
    const auto blank = Kokkos::view_alloc(Kokkos::WithoutInitializing, "larder/host copy");
    const auto mirror = std::make_shared<Mirror>(blank, layout);
    const bool is_dense =
        std::is_same_v<typename View::array_layout, Dense> && view.span_is_contiguous();
    const Packed packed =
        is_dense ? Packed(const_cast<typename View::non_const_value_type*>(view.data()), layout)
                 : Packed(blank, layout);
    if (load && !is_dense) Kokkos::deep_copy(packed, view);
    const std::size_t bytes = packed.size() * sizeof(typename View::value_type);
    Kokkos::fence("larder::host_copy");
    if (load) copy_from_device(mirror->data(), packed.data(), bytes);
    return {mirror->data(), strides_of(*mirror), mirror, [=] {
              copy_to_device(packed.data(), mirror->data(), bytes);
              if constexpr (!std::is_const_v<typename View::value_type>) {
                if (!is_dense) Kokkos::deep_copy(view, packed);
              }
            }};
  }
}

}  // namespace larder::detail
