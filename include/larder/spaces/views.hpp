#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <string>
#include <type_traits>

#include <larder/core/size.hpp>
#include <larder/spaces/detail/resize_in_place.hpp>
#include <larder/spaces/spaces.hpp>

namespace larder {
namespace detail {

template <class Property>
constexpr bool names_host_memory() {
  if constexpr (Kokkos::is_memory_space_v<Property> || Kokkos::is_device_v<Property>) {
    return std::is_same_v<typename Property::memory_space, Kokkos::HostSpace>;
  } else {
    return false;
  }
}

/// Without a GPU all stock spaces are one type. A View is then in `Where::device` unless it names
/// its memory space, just as it would be with one.
template <class Data, class... Properties>
constexpr Where place_of(const Kokkos::View<Data, Properties...>* /*type*/) {
  using View = Kokkos::View<Data, Properties...>;
  using Memory = typename View::memory_space;
  if constexpr (spaces::is_pooled<Memory>) {
    return Memory::where;
  } else if constexpr (std::is_same_v<Memory, Kokkos::HostSpace>) {
    const bool is_default =
        std::is_same_v<typename View::execution_space, Kokkos::DefaultExecutionSpace>;
    return is_default && !(names_host_memory<Properties>() || ...) ? Where::device : Where::host;
  } else if constexpr (std::is_same_v<Memory, StockSpace<Where::device>>) {
    return Where::device;
  } else if constexpr (std::is_same_v<Memory, StockSpace<Where::unified>>) {
    return Where::unified;
  } else {
    static_assert(std::is_same_v<Memory, StockSpace<Where::pinned>>,
                  "Larder has no pool for this View's memory space");
    return Where::pinned;
  }
}

/// `View` with the pooled space of its place.
template <class View>
using Pooled =
    Kokkos::View<typename View::non_const_data_type, typename View::array_layout,
                 Kokkos::Device<typename View::execution_space,
                                spaces::Space<place_of(static_cast<const View*>(nullptr))>>>;

/// Kokkos multiplies extents unchecked, and would allocate whatever they wrap to.
template <class View, class... Extents>
void require_size_fits(std::string_view label, const Extents&... extents) {
  if constexpr ((std::is_integral_v<Extents> && ...)) {
    std::array<std::size_t, std::max<std::size_t>(View::rank(), sizeof...(Extents))> all{
        static_cast<std::size_t>(extents)...};
    for (std::size_t axis = sizeof...(Extents); axis != all.size(); ++axis) {
      all[axis] = View::static_extent(axis);
    }
    array_bytes(label, all, sizeof(typename View::value_type));
  }
}

/// Applies a Kokkos function that allocates to the pooled twin of `view`.
template <class View, class Change>
void change_in_pool(View& view, const Change& change) {
  Pooled<View> pooled = view;
  view = View();  // realloc frees before it allocates, which needs the last reference.
  try {
    change(pooled);
  } catch (...) {
    view = pooled;
    throw;
  }
  note_extents(pooled);
  view = pooled;
}

}  // namespace detail

/// A View of any type, stock or pooled, whose memory is pooled. `properties` is a label or a
/// `Kokkos::view_alloc(...)`, and `extents` are extents or a layout. Throws `OutOfMemory`, or
/// `UsageError` when the size overflows.
template <class View, class Properties, class... Extents>
View make_view(const Properties& properties, const Extents&... extents) {
  detail::require_size_fits<View>(detail::label_in(properties), extents...);
  const detail::Pooled<View> view(properties, extents...);
  detail::note_extents(view);
  return view;
}

/// `Kokkos::resize` and `Kokkos::realloc`, with or without a leading `view_alloc(...)`. Kokkos's
/// own would move a View of a stock type out of the pool.
///
/// A large View with one owner keeps its pages when only its slowest axis changes, after a wait for
/// all work under way. Its address may change. If `resize` throws, the View is as it was.
template <class Properties, class Data, class... Rest, class... Extents>
void resize(const Properties& properties, Kokkos::View<Data, Rest...>& view,
            const Extents&... extents) {
  detail::require_size_fits<Kokkos::View<Data, Rest...>>(view.label(), extents...);
  detail::change_in_pool(view, [&](auto& pooled) {
    if (!detail::resize_slowest_axis(detail::as_view_alloc(properties), pooled, extents...))
      Kokkos::resize(properties, pooled, extents...);
  });
}

template <class Data, class... Rest, class... Extents>
void resize(Kokkos::View<Data, Rest...>& view, const Extents&... extents) {
  larder::resize(Kokkos::view_alloc(), view, extents...);
}

template <class Properties, class Data, class... Rest, class... Extents>
void realloc(const Properties& properties, Kokkos::View<Data, Rest...>& view,
             const Extents&... extents) {
  detail::require_size_fits<Kokkos::View<Data, Rest...>>(view.label(), extents...);
  detail::change_in_pool(view,
                         [&](auto& pooled) { Kokkos::realloc(properties, pooled, extents...); });
}

template <class Data, class... Rest, class... Extents>
void realloc(Kokkos::View<Data, Rest...>& view, const Extents&... extents) {
  larder::realloc(Kokkos::view_alloc(), view, extents...);
}

/// `view` itself where the host can read it. Otherwise a zeroed View of its shape in pooled,
/// pinned memory. Like `Kokkos::create_mirror_view`, it copies nothing.
template <class View>
auto mirror(const View& view) {
  if constexpr (Kokkos::SpaceAccessibility<Kokkos::HostSpace,
                                           typename View::memory_space>::accessible) {
    return view;
  } else {
    using Mirror =
        Kokkos::View<typename View::non_const_data_type, typename View::array_layout, PinnedSpace>;
    return make_view<Mirror>(view.label() + "_mirror", view.layout());
  }
}

}  // namespace larder
