#pragma once

#include <Kokkos_Core.hpp>
#include <type_traits>

#include <larder/array/element_type.hpp>
#include <larder/paged/box_view.hpp>

namespace larder::detail {

template <class T>
inline constexpr bool is_complex<Kokkos::complex<T>> = true;

template <class T, std::size_t rank>
struct Starred {
  using type = typename Starred<T, rank - 1>::type*;
};
template <class T>
struct Starred<T, 0> {
  using type = T;
};
/// The data type of a View of that many run-time extents.
template <class T, std::size_t rank>
using WithStars = typename Starred<T, rank>::type;

/// What generic code asks of a View's type.
template <class DataType, class Layout, class Space>
struct ViewTypes {
 private:
  using Plain = Kokkos::View<DataType, Layout, Space>;

 public:
  using data_type = DataType;
  using const_data_type = typename Plain::const_data_type;
  using non_const_data_type = typename Plain::non_const_data_type;
  using value_type = typename Plain::value_type;
  using const_value_type = typename Plain::const_value_type;
  using non_const_value_type = typename Plain::non_const_value_type;
  using reference_type = value_type&;
  using pointer_type = value_type*;
  using size_type = std::size_t;
  using array_layout = Layout;
  using memory_space = Space;
  using execution_space = typename Space::execution_space;
  using device_type = Kokkos::Device<execution_space, Space>;
  /// An ordinary View.
  using host_mirror_type = Kokkos::View<non_const_data_type, Layout, Kokkos::HostSpace>;
  using HostMirror = host_mirror_type;

  static constexpr auto rank = Plain::rank;
  static constexpr auto rank_dynamic = Plain::rank_dynamic;

  /// Zero for one that is given at run time.
  KOKKOS_FUNCTION static constexpr std::size_t static_extent(std::size_t axis) {
    return axis < Plain::rank_dynamic() ? 0
           : axis < Plain::rank()       ? extent_in<DataType>(axis - Plain::rank_dynamic())
                                        : 1;
  }

 private:
  template <class Array>
  KOKKOS_FUNCTION static constexpr std::size_t extent_in([[maybe_unused]] std::size_t place) {
    if constexpr (std::is_array_v<Array>) {
      return place == 0 ? std::extent_v<Array> : extent_in<std::remove_extent_t<Array>>(place - 1);
    } else {
      return 1;
    }
  }
};

/// Whether a View of one data type can stand for one of the other, if their extents agree.
template <class To, class From>
concept can_stand_for = Kokkos::View<To>::rank() == Kokkos::View<From>::rank() &&
                        (std::is_same_v<typename Kokkos::View<To>::value_type,
                                        typename Kokkos::View<From>::value_type> ||
                         std::is_same_v<typename Kokkos::View<To>::value_type,
                                        typename Kokkos::View<From>::const_value_type>);

}  // namespace larder::detail
