#pragma once

#include <Kokkos_Core.hpp>
#include <string>
#include <vector>

#include <larder/spaces/detail/field_layout.hpp>
#include <larder/spaces/views.hpp>

namespace larder {

/// Hands out a solver's fields, in one shape for each direction. A field is an ordinary pooled
/// View that its last copy releases, and it may outlive this object. Thread-safe.
///
/// For `copy`, one shape, usually the last, is the grid `{nx, ny, nz}`. Each other one is
/// `{lanes, n, groups}`: pencils along the first axis of extent `n` that no earlier shape took.
/// Pencils are numbered along the lower of the other two axes first, and `lanes` make a group.
template <class T, class Layout = Kokkos::LayoutLeft>
class FieldPool {
 public:
  using field_type = Kokkos::View<T***, Layout, DeviceSpace>;
  using host_field_type = Kokkos::View<T***, Layout, PinnedSpace>;
  using Shape = detail::FieldLayout::Shape;

  /// Fields go on the shelf `name`.
  FieldPool(std::string name, std::vector<Shape> shapes)
      : layout_(std::move(name), std::move(shapes), sizeof(T)) {}

  std::size_t directions() const { return layout_.directions(); }

  /// A field whose values are undefined. Throws `UsageError` for an unknown direction.
  field_type get(const std::string& label, std::size_t direction) const {
    return make<field_type>(label, direction);
  }

  /// The same where the host can reach it: pinned memory on a GPU, and otherwise the very blocks
  /// that `get` draws on.
  host_field_type get_host(const std::string& label, std::size_t direction) const {
    return make<host_field_type>(label, direction);
  }

  /// Copies each point of the grid between two fields, host or device, in order on `exec`.
  /// Padding is left alone. Throws `UsageError` if a field is not of its direction's shape.
  template <class ExecutionSpace, class To, class From>
  void copy(const ExecutionSpace& exec, const To& to, std::size_t to_direction, const From& from,
            std::size_t from_direction) const {
    const detail::Reorder<To, From> reorder{to, from, order(to, to_direction),
                                            order(from, from_direction)};
    if (to.size() == 0) return;
    if (to.data() == from.data() && to_direction != from_direction) {
      detail::refuse_reorder_in_place(to.label());
    }
    using Rank = Kokkos::Rank<3, Kokkos::Iterate::Left, Kokkos::Iterate::Left>;
    using Policy = Kokkos::MDRangePolicy<ExecutionSpace, Rank, Kokkos::IndexType<std::int64_t>>;
    const auto& grid = reorder.to_order.grid;
    Kokkos::parallel_for("larder::spaces::reorder",
                         Policy(exec, {0, 0, 0}, {grid[0], grid[1], grid[2]}), reorder);
  }

  /// The same, fenced before and after like `Kokkos::deep_copy`.
  template <class To, class From>
  void copy(const To& to, std::size_t to_direction, const From& from,
            std::size_t from_direction) const {
    Kokkos::fence("larder::spaces::reorder: before");
    copy(Kokkos::DefaultExecutionSpace(), to, to_direction, from, from_direction);
    Kokkos::fence("larder::spaces::reorder: after");
  }

 private:
  template <class Field>
  Field make(const std::string& label, std::size_t direction) const {
    const auto& shape = layout_.shape(direction);
    return make_view<Field>(
        Kokkos::view_alloc(Kokkos::WithoutInitializing, layout_.name() + '/' + label), shape[0],
        shape[1], shape[2]);
  }

  template <class Field>
  detail::FieldOrder order(const Field& field, std::size_t direction) const {
    return layout_.order(direction, {field.extent(0), field.extent(1), field.extent(2)});
  }

  detail::FieldLayout layout_;
};

}  // namespace larder
