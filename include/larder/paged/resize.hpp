#pragma once

#include <larder/paged/copy.hpp>

namespace larder {

namespace detail {

template <class View, class... Extents>
void reshape(View& view, Values values, Extents... extents) {
  static_assert(!std::is_const_v<typename View::value_type>, "a const PagedView keeps its extents");
  static_assert(sizeof...(Extents) == View::rank() || sizeof...(Extents) == View::rank_dynamic(),
                "give one extent for each of the View's run-time axes");
  const Axes shape = ViewAccess::shape<View>(extents...);
  ViewAccess::change(view, [&](ArrayHandle& handle) {
    resize_view(handle, ViewAccess::kind<View>(), shape, values, queue_for<View>());
  });
}

}  // namespace detail

/// `Kokkos::resize`. What both shapes have is kept, and new elements are the fill value. Stored
/// pages stay where they are, but for those at an edge. Fences, and forgets generations.
///
/// A stored array keeps its name, and is durable in its new shape on return. As in Kokkos, other
/// copies and subviews keep the old array: for one in a home, that costs a temporary copy of it.
/// Throws `UsageError`, and changes nothing, for a size that overflows or a View that ranks share.
template <class... Parameters, std::integral... Extents>
void resize(PagedView<Parameters...>& view, Extents... extents) {
  detail::reshape(view, detail::Values::keep, extents...);
}

/// `Kokkos::realloc`: the same, but every element becomes the fill value.
template <class... Parameters, std::integral... Extents>
void realloc(PagedView<Parameters...>& view, Extents... extents) {
  detail::reshape(view, detail::Values::drop, extents...);
}

/// The same two with `Kokkos::WithoutInitializing` or `view_alloc(...)`, which change nothing.
template <class Properties, class... Parameters, std::integral... Extents>
void resize(const Properties& /*properties*/, PagedView<Parameters...>& view, Extents... extents) {
  larder::resize(view, extents...);
}

template <class Properties, class... Parameters, std::integral... Extents>
void realloc(const Properties& /*properties*/, PagedView<Parameters...>& view, Extents... extents) {
  larder::realloc(view, extents...);
}

/// Makes the slowest axis longer by `steps`: a paged View, subview or ordinary View of the same
/// rank or, for one step, without that axis. In a home it is durable on return, and a kill leaves
/// the old length or the new one, whole. One process at a time appends. Otherwise it is a `resize`.
template <class... Parameters, class Steps>
  requires(detail::is_paged_or_part<Steps> || Kokkos::is_view_v<Steps>)
void append(PagedView<Parameters...>& view, const Steps& steps) {
  using View = PagedView<Parameters...>;
  static_assert(std::is_same_v<typename View::value_type, typename Steps::non_const_value_type>,
                "steps have the element type of their View, which cannot be const");
  static_assert(Steps::rank() == View::rank() || Steps::rank() + 1 == View::rank(),
                "steps have the rank of their View, and one step may have one less");
  const detail::ViewKind kind = detail::ViewAccess::kind<View>();
  detail::ViewAccess::change(view, [&](detail::ArrayHandle& handle) {
    if constexpr (detail::is_paged_or_part<Steps>) {
      const detail::Slice slice = detail::slice_of(steps);
      detail::append_steps(handle, kind, &slice, {});
    } else {
      const detail::HostCopy copy = detail::host_copy_of(steps, true);
      detail::append_steps(handle, kind, nullptr,
                           {copy.data, detail::extents_of(steps), copy.strides});
    }
  });
}

}  // namespace larder
