#pragma once

#include <larder/core/size.hpp>
#include <larder/paged/detail/moving.hpp>
#include <larder/paged/tile_loops.hpp>

namespace larder {

namespace detail {

template <class To, class From>
constexpr void require_copyable() {
  static_assert(
      std::is_same_v<typename To::non_const_value_type, typename From::non_const_value_type> &&
          To::rank() == From::rank(),
      "deep_copy needs Views of one element type and rank");
  static_assert(!std::is_const_v<typename To::value_type>,
                "deep_copy cannot write to a const View");
}

template <class Paged>
std::shared_ptr<const Queue> queue_for() {
  return queue_of(typename Paged::execution_space());
}

template <class Paged, class View>
void copy_in(const Slice& to, const View& from) {
  require_copyable<Paged, View>();
  if constexpr (can_reach<Paged, View>) {
    copy_slice(to, ordinary_of(from), queue_for<Paged>());
  } else {
    const HostCopy copy = host_copy_of(from, true);
    copy_slice(to, Ordinary{copy.data, extents_of(from), copy.strides}, nullptr);
  }
}

template <class Paged, class View>
void copy_out(const View& to, const Slice& from) {
  require_copyable<View, Paged>();
  if constexpr (can_reach<Paged, View>) {
    copy_slice(ordinary_of(to), from, queue_for<Paged>());
  } else {
    const HostCopy copy = host_copy_of(to, false);
    copy_slice(Ordinary{copy.data, extents_of(to), copy.strides}, from, nullptr);
    if (copy.copy_back) copy.copy_back();
  }
}

template <class To, class From>
void copy_between(const Slice& to, const Slice& from) {
  require_copyable<To, From>();
  copy_slice(to, from,
             can_reach<To, From>   ? queue_for<To>()
             : can_reach<From, To> ? queue_for<From>()
                                   : nullptr);
}

template <class View>
Slice slice_of(const View& view, const typename View::box_type& box) {
  return {&view.handle(), view.handle().narrowed(view.selection(), section_of(box))};
}

}  // namespace detail

/// `Kokkos::deep_copy` between any two of a paged View, a subview and an ordinary View, in any
/// layouts, pages and spaces. Fences before and after, and throws what fails. Extents that differ,
/// and subviews that overlap, are a `UsageError` that changes nothing.
template <class To, class From>
  requires(detail::is_paged_or_part<To> && Kokkos::is_view_v<From>)
void deep_copy(const To& to, const From& from) {
  detail::copy_in<To>(detail::slice_of(to), from);
}

template <class To, class From>
  requires(Kokkos::is_view_v<To> && detail::is_paged_or_part<From>)
void deep_copy(const To& to, const From& from) {
  detail::copy_out<From>(to, detail::slice_of(from));
}

/// Where MPI ranks share a whole `to`, this throws `UsageError`, since each should copy its own
/// box.
template <class To, class From>
  requires(detail::is_paged_or_part<To> && detail::is_paged_or_part<From>)
void deep_copy(const To& to, const From& from) {
  if (detail::is_paged<To>)
    to.handle().require_unshared("copy all of", "give deep_copy a box, such as mpi::owned");
  detail::copy_between<To, From>(detail::slice_of(to), detail::slice_of(from));
}

/// Sets every element. Whole pages are not loaded.
template <class To>
  requires detail::is_paged_or_part<To>
void deep_copy(const To& to, typename To::const_value_type& value) {
  static_assert(!std::is_const_v<typename To::value_type>,
                "deep_copy cannot write to a const View");
  if (detail::is_paged<To>)
    to.handle().require_unshared("fill all of", "fill a subview of its own box");
  detail::fill_slice(detail::slice_of(to), &value, detail::queue_for<To>());
}

/// The one element of a subview of rank 0.
template <class From>
  requires(detail::is_subview<From> && From::rank() == 0)
void deep_copy(typename From::non_const_value_type& to, const From& from) {
  from.read({0, 1}, &to);
}

/// The same on an instance. They still fence.
template <class Exec, class To, class From>
  requires(Kokkos::is_execution_space_v<Exec> &&
           (detail::is_paged_or_part<std::remove_cvref_t<To>> || detail::is_paged_or_part<From>))
void deep_copy(const Exec& /*exec*/, To&& to, const From& from) {
  larder::deep_copy(to, from);
}

/// Between an ordinary View and a box of a paged one with the same extents.
template <class View, class... Parameters>
  requires Kokkos::is_view_v<View>
void deep_copy(const PagedView<Parameters...>& to,
               const typename PagedView<Parameters...>::box_type& box, const View& from) {
  detail::copy_in<PagedView<Parameters...>>(detail::slice_of(to, box), from);
}

template <class View, class... Parameters>
  requires Kokkos::is_view_v<View>
void deep_copy(const View& to, const PagedView<Parameters...>& from,
               const typename PagedView<Parameters...>::box_type& box) {
  detail::copy_out<PagedView<Parameters...>>(to, detail::slice_of(from, box));
}

/// A box, to the same place in another paged View.
template <class... To, class... From>
void deep_copy(const PagedView<To...>& to, const typename PagedView<To...>::box_type& box,
               const PagedView<From...>& from) {
  detail::copy_between<PagedView<To...>, PagedView<From...>>(detail::slice_of(to, box),
                                                             detail::slice_of(from, box));
}

/// An ordinary View on the host with the same extents, which is always new and zeroed.
template <class View>
  requires detail::is_paged_or_part<View>
typename View::host_mirror_type create_mirror(const View& view) {
  typename View::array_layout layout;
  for (std::size_t axis = 0; axis != View::rank(); ++axis)
    layout.dimension[axis] = view.extent(axis);
  return typename View::host_mirror_type(view.label() + "_mirror", layout);
}

template <class View>
  requires detail::is_paged_or_part<View>
typename View::host_mirror_type create_mirror_view(const View& view) {
  return larder::create_mirror(view);
}

template <class View>
  requires detail::is_paged_or_part<View>
typename View::host_mirror_type create_mirror_view_and_copy(const Kokkos::HostSpace& /*space*/,
                                                            const View& view) {
  auto mirror = larder::create_mirror(view);
  larder::deep_copy(mirror, view);
  return mirror;
}

}  // namespace larder
