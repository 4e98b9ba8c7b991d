#pragma once

#include <Kokkos_Core.hpp>
#include <bit>
#include <complex>
#include <memory>

#include <larder/larder.h>
#include <larder/spaces/spaces.hpp>

// Arrays that cross between Kokkos and Fortran or C, without a copy. Link `Larder::c`.
namespace larder {
namespace detail {

/// Throws `UsageError` unless the array is dense in Fortran's order, and of this type and rank.
void require_left(const larder_array& array, int type, int rank, std::size_t alignment);
[[noreturn]] void refuse_place(const larder_array& array, std::string_view space);
larder_owner* keep_for_c(std::shared_ptr<void> view);

template <class T, class Real>
inline constexpr bool is_complex_of =
    std::is_same_v<T, Kokkos::complex<Real>> || std::is_same_v<T, std::complex<Real>>;

template <class T>
constexpr int c_type_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return LARDER_BOOL;
  } else if constexpr (std::is_integral_v<T>) {
    return (std::is_signed_v<T> ? LARDER_INT8 : LARDER_UINT8) + std::countr_zero(sizeof(T));
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return std::is_same_v<T, float> ? LARDER_FLOAT32 : LARDER_FLOAT64;
  } else {
    static_assert(is_complex_of<T, float> || is_complex_of<T, double>,
                  "the elements must be bool, integers, or real or complex of float or double");
    return is_complex_of<T, float> ? LARDER_COMPLEX64 : LARDER_COMPLEX128;
  }
}

template <class Space>
constexpr Where place_of_space() {
  if constexpr (spaces::is_pooled<Space>) {
    return Space::where;
  } else if constexpr (std::is_same_v<Space, Kokkos::HostSpace>) {
    return Where::host;
  } else if constexpr (std::is_same_v<Space, StockSpace<Where::device>>) {
    return Where::device;
  } else {
    return std::is_same_v<Space, StockSpace<Where::pinned>> ? Where::pinned : Where::unified;
  }
}

// Larder's spaces are told apart on every build, so a mistake shows without a GPU too.
template <class Space>
constexpr bool can_show(Where place) {
  constexpr Where own = place_of_space<Space>();
  constexpr bool takes_shared = own == Where::host || own == Where::device;
  return place == own || (!has_device && !spaces::is_pooled<Space>) ||
         (takes_shared && (place == Where::unified || place == Where::pinned));
}

}  // namespace detail

/// An unmanaged View of an array from Fortran's `larder_describe`, whose first element is at index
/// zero. A logical that is wider than `bool` is seen as a signed integer. Throws `UsageError`
/// unless the type and the rank match, the array is contiguous, and `Space` can show its place.
template <class DataType, class Space = Kokkos::HostSpace>
auto view_of(const larder_array& array) {
  using View = Kokkos::View<DataType, Kokkos::LayoutLeft, typename Space::memory_space,
                            Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  using Element = typename View::non_const_value_type;
  static_assert(View::rank_dynamic() == View::rank(), "give each axis as *");
  detail::require_left(array, detail::c_type_of<Element>(), View::rank(), alignof(Element));
  if (!detail::can_show<typename Space::memory_space>(static_cast<Where>(array.place)))
    detail::refuse_place(array, name_of(detail::place_of_space<typename Space::memory_space>()));
  Kokkos::LayoutLeft layout;
  for (int axis = 0; axis < array.rank; ++axis)
    layout.dimension[axis] = static_cast<std::size_t>(array.shape[axis]);
  return View(static_cast<Element*>(array.data), layout);
}

/// Describes a View for C, or for Fortran's `larder_associate`. The View's memory stays until
/// `larder_release`, or the end of Kokkos. It does not fence.
template <class View>
  requires Kokkos::is_view_v<View>
larder_array share(const View& view) {
  using Element = typename View::value_type;
  static_assert(!std::is_const_v<Element>, "C and Fortran could write to a View of const");
  larder_array array{};
  array.data = view.data();
  array.type = detail::c_type_of<Element>();
  array.place = static_cast<int>(detail::place_of_space<typename View::memory_space>());
  array.rank = static_cast<int>(View::rank());
  if constexpr (View::rank() > 0) {
    for (int axis = 0; axis < array.rank; ++axis) {
      array.shape[axis] = static_cast<std::int64_t>(view.extent(axis));
      array.strides[axis] = static_cast<std::int64_t>(view.stride(axis) * sizeof(Element));
    }
  }
  array.owner = detail::keep_for_c(std::make_shared<View>(view));
  return array;
}

}  // namespace larder
