#pragma once

#include <larder/paged/detail/loops/window.hpp>

namespace larder::detail {

/// A tile's View that holds each access against the tile and its halo, if it is given a watch.
template <class Base>
class CheckedTile : public Base {
  static constexpr std::size_t axes = Base::rank();

 public:
  using Base::Base;
  CheckedTile() = default;

  template <class Other>
    requires(!std::is_same_v<Other, Base> && std::is_constructible_v<Base, const Other&>)
  KOKKOS_FUNCTION CheckedTile(const CheckedTile<Other>& other)  // NOLINT
      : Base(static_cast<const Other&>(other)), watch(other.watch), corner(other.corner) {}
  KOKKOS_FUNCTION CheckedTile(const Base& unwatched) : Base(unwatched) {}  // NOLINT

  template <class... Indices>
    requires(sizeof...(Indices) == axes)
  KOKKOS_FUNCTION typename Base::value_type& operator()(Indices... indices) const {
    if (watch == nullptr) return Base::operator()(indices...);
    std::int64_t index[axes] = {static_cast<std::int64_t>(indices)...};
    std::int64_t nearest[axes];
    bool is_inside = true;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const auto extent = static_cast<std::int64_t>(this->extent(axis));
      const std::int64_t halo = watch->rules[0].last[axis];
      is_inside = is_inside && index[axis] >= 0 && index[axis] < extent;
      nearest[axis] = corner[axis] + Kokkos::clamp(index[axis], halo, extent - 1 - halo);
      index[axis] += corner[axis];
    }
    if (is_inside) return watch->touch(Base::operator()(indices...));
    watch->note_stray(index, nearest);
    return *static_cast<typename Base::value_type*>(watch->decoy);
  }

  template <class Index>
    requires(axes == 1)
  KOKKOS_FUNCTION typename Base::value_type& operator[](Index index) const {
    return (*this)(index);
  }

  Watch* watch = nullptr;
  /// Of the halo, in the whole array.
  Kokkos::Array<std::int64_t, axes> corner{};
};

}  // namespace larder::detail

/// \cond
template <class Base>
struct Kokkos::is_view<larder::detail::CheckedTile<Base>> : Kokkos::is_view<Base> {};
/// \endcond
