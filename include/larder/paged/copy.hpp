#pragma once

#include <larder/core/size.hpp>
#include <larder/paged/detail/host_copy.hpp>
#include <larder/paged/tile_loops.hpp>

namespace larder {

namespace detail {

/// An ordinary View that stands for a box of a paged one.
template <class T, std::size_t rank>
struct Strided {
  T* data;
  Index<rank> corner;
  Index<rank> strides;

  template <class Tile, class... Indices>
  KOKKOS_FORCEINLINE_FUNCTION T& at(const Tile& tile, Indices... indices) const {
    std::size_t axis = 0;
    std::size_t offset = 0;
    ((offset +=
      (tile.box.begin[axis] - corner[axis] + static_cast<std::size_t>(indices)) * strides[axis],
      ++axis),
     ...);
    return data[offset];
  }
};

template <class Tile, class To, class From>
struct CopyElement {
  const Tile& tile;
  const To& to;
  const From& from;

  template <class... Indices>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(Indices... indices) const {
    element(to, indices...) = element(from, indices...);
  }

 private:
  template <class Side, class... Indices>
  KOKKOS_FORCEINLINE_FUNCTION auto& element(const Side& side, Indices... indices) const {
    if constexpr (requires { side.at(tile, indices...); }) {
      return side.at(tile, indices...);
    } else {
      return side(indices...);
    }
  }
};

template <class Ordinary, bool to_paged>
struct CopyTile {
  Ordinary ordinary;

  template <class Tile, class Held>
  KOKKOS_FUNCTION void operator()(const Tile& tile, const Held& held) const {
    if constexpr (to_paged) {
      tile.for_each(CopyElement<Tile, Held, Ordinary>{tile, held, ordinary});
    } else {
      tile.for_each(CopyElement<Tile, Ordinary, Held>{tile, ordinary, held});
    }
  }
};

struct CopyBetweenTiles {
  template <class Tile, class To, class From>
  KOKKOS_FUNCTION void operator()(const Tile& tile, const To& to, const From& from) const {
    tile.for_each(CopyElement<Tile, To, From>{tile, to, from});
  }
};

void require_extents(const ArrayHandle& paged, const Section& box, const Axes& extents);

template <bool to_paged, class Paged, class View>
void copy_box(const Paged& paged, const typename Paged::box_type& box, const View& view) {
  static_assert(
      std::is_same_v<typename Paged::non_const_value_type, typename View::non_const_value_type> &&
          Paged::rank() == View::rank(),
      "deep_copy needs Views of one element type and rank");
  static_assert(
      !std::is_const_v<
          std::conditional_t<to_paged, typename Paged::value_type, typename View::value_type>>,
      "deep_copy cannot write to a const View");
  using Exec = typename Paged::memory_space::execution_space;
  require_extents(paged.handle(), section_of(box), extents_of(view));
  Kokkos::fence("larder::paged::deep_copy");
  paged.check();
  if constexpr (Kokkos::SpaceAccessibility<Exec, typename View::memory_space>::accessible) {
    Strided<typename View::value_type, View::rank()> ordinary{view.data(), box.begin, {}};
    for (std::size_t axis = 0; axis < View::rank(); ++axis)
      ordinary.strides[axis] = view.stride(axis);
    const TileOperand<Paged, to_paged ? Access::overwrite : Access::read> operand{paged};
    for_each_tile("larder::paged::deep_copy", TilePolicy(Exec(), box, operand),
                  CopyTile<decltype(ordinary), to_paged>{ordinary});
    paged.check();
  } else if constexpr (to_paged) {
    const HostCopy copy = host_copy_of(view, true);
    paged.handle().write(section_of(box), copy.data, false, copy.strides);
  } else {
    const HostCopy copy = host_copy_of(view, false);
    paged.handle().read(section_of(box), const_cast<void*>(copy.data), copy.strides);
    if (copy.copy_back) copy.copy_back();
  }
}

}  // namespace detail

/// Copies between an ordinary View and a box of a paged one with the same extents, in any layouts
/// and spaces. Fences before and after, and throws what fails.
template <class View, class... Parameters>
  requires Kokkos::is_view_v<View>
void deep_copy(const PagedView<Parameters...>& to,
               const typename PagedView<Parameters...>::box_type& box, const View& from) {
  detail::copy_box<true>(to, box, from);
}

template <class View, class... Parameters>
  requires Kokkos::is_view_v<View>
void deep_copy(const View& to, const PagedView<Parameters...>& from,
               const typename PagedView<Parameters...>::box_type& box) {
  detail::copy_box<false>(from, box, to);
}

/// The same for all of a paged View.
template <class View, class... Parameters>
  requires Kokkos::is_view_v<View>
void deep_copy(const PagedView<Parameters...>& to, const View& from) {
  detail::copy_box<true>(to, to.box(), from);
}

template <class View, class... Parameters>
  requires Kokkos::is_view_v<View>
void deep_copy(const View& to, const PagedView<Parameters...>& from) {
  detail::copy_box<false>(from, from.box(), to);
}

/// A box, between paged Views of one shape, whose caches one execution space can reach.
template <class... To, class... From>
void deep_copy(const PagedView<To...>& to, const typename PagedView<To...>::box_type& box,
               const PagedView<From...>& from) {
  static_assert(std::is_same_v<typename PagedView<To...>::value_type,
                               typename PagedView<From...>::non_const_value_type>,
                "deep_copy needs Views of one element type, and cannot write to a const one");
  using Exec = typename PagedView<To...>::memory_space::execution_space;
  from.check();
  for_each_tile("larder::paged::deep_copy", TilePolicy(Exec(), box, overwrites(to), reads(from)),
                detail::CopyBetweenTiles());
  to.check();
}

/// All of them. Throws `UsageError` if MPI ranks share `to`, since each should copy its own box.
template <class... To, class... From>
void deep_copy(const PagedView<To...>& to, const PagedView<From...>& from) {
  to.handle().require_unshared("copy all of", "give deep_copy a box, such as mpi::owned");
  larder::deep_copy(to, to.box(), from);
}

}  // namespace larder
