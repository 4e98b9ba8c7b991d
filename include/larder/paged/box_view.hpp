#pragma once

#include <Kokkos_Core.hpp>
#include <utility>

#include <larder/paged/box.hpp>
#include <larder/paged/detail/loops/checked_tile.hpp>

namespace larder {

/// An unmanaged View of a box inside a larger block of `Layout`, such as a page. To Kokkos it is
/// a View of `LayoutStride`; its own `operator()` knows that the fastest axis has no gaps, so that
/// loops over it vectorise.
template <class DataType, class Layout, class Space>
class BoxView : public Kokkos::View<DataType, Kokkos::LayoutStride, Space,
                                    Kokkos::MemoryTraits<Kokkos::Unmanaged>> {
 public:
  using strided_type =
      Kokkos::View<DataType, Kokkos::LayoutStride, Space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  using typename strided_type::value_type;

  BoxView() = default;

  /// `block` has the extents of what the box lies in.
  KOKKOS_FUNCTION BoxView(value_type* first, const Index<strided_type::rank()>& extents,
                          const Index<strided_type::rank()>& block)
      : strided_type(first, layout_of(extents, block)) {}

  template <class Writable>
    requires(!std::is_same_v<Writable, DataType> &&
             std::is_same_v<Writable, typename strided_type::non_const_data_type>)
  KOKKOS_FUNCTION BoxView(const BoxView<Writable, Layout, Space>& other)  // NOLINT
      : strided_type(
            static_cast<const typename BoxView<Writable, Layout, Space>::strided_type&>(other)) {}

  template <class... Indices>
    requires(sizeof...(Indices) == strided_type::rank())
  KOKKOS_FORCEINLINE_FUNCTION value_type& operator()(Indices... indices) const {
#ifdef KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK
    return strided_type::operator()(indices...);
#else
    return this->data()[offset(std::index_sequence_for<Indices...>(), indices...)];
#endif
  }

 private:
  static constexpr std::size_t axes = strided_type::rank();
  static constexpr std::size_t fastest = detail::is_left<Layout> ? 0 : axes - 1;

  template <std::size_t... axis, class... Indices>
  KOKKOS_FORCEINLINE_FUNCTION std::ptrdiff_t offset(std::index_sequence<axis...> /*axes*/,
                                                    Indices... indices) const {
    return ((static_cast<std::ptrdiff_t>(indices) *
             (axis == fastest ? 1 : static_cast<std::ptrdiff_t>(this->stride(axis)))) +
            ...);
  }

  KOKKOS_FUNCTION static Kokkos::LayoutStride layout_of(const Index<axes>& extents,
                                                        const Index<axes>& block) {
    Kokkos::LayoutStride layout;
    std::size_t step = 1;
    for (std::size_t place = 0; place < axes; ++place) {
      const std::size_t axis = fastest == 0 ? place : axes - 1 - place;
      layout.dimension[axis] = extents[axis];
      layout.stride[axis] = step;
      step *= Kokkos::max(block[axis], std::uint64_t{1});
    }
    return layout;
  }
};

namespace detail {

/// A box of rank 1 has no gaps, so it is a plain View.
template <class DataType, class Layout, class Space>
using PlainBoxView = std::conditional_t<
    Kokkos::View<DataType>::rank() == 1,
    Kokkos::View<DataType, Layout, Space, Kokkos::MemoryTraits<Kokkos::Unmanaged>>,
    BoxView<DataType, Layout, Space>>;

template <class DataType, class Layout, class Space>
using BoxViewOf =
    std::conditional_t<checks_footprints, CheckedTile<PlainBoxView<DataType, Layout, Space>>,
                       PlainBoxView<DataType, Layout, Space>>;

template <class Held, std::size_t rank>
KOKKOS_FUNCTION Held box_view(std::byte* first, const Index<rank>& extents,
                              const Index<rank>& block) {
  auto* const data = reinterpret_cast<typename Held::value_type*>(first);
  if constexpr (rank == 1) {
    return Held(data, extents[0]);
  } else {
    return Held(data, extents, block);
  }
}

}  // namespace detail
}  // namespace larder
