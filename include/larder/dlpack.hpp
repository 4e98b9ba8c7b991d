#pragma once

// Views as DLPack tensors, and tensors as Views, with no copy; see docs/dlpack.md. This header
// needs DLPack's own, of release 0.6 or later, so <larder/larder.hpp> leaves it out.

#include <dlpack/dlpack.h>

#include <Kokkos_Core.hpp>
#include <array>
#include <memory>
#include <string>
#include <type_traits>

#include <larder/core/error.hpp>
#include <larder/spaces/detail/tensor.hpp>
#include <larder/spaces/views.hpp>

namespace larder {
namespace detail {

/// A tensor, and the View that keeps its memory alive.
template <class Managed, class View>
struct LentView {
  Managed managed{};
  View view;
  std::array<std::int64_t, most_axes> shape{};
  std::array<std::int64_t, most_axes> strides{};

  BaseRecord* record() const { return view.impl_track().template get_record<void>(); }

  static void end(Managed* tensor) noexcept {
    auto* const lent = static_cast<LentView*>(tensor->manager_ctx);
    // Kokkos aborts if memory of its own is freed after it has ended.
    if (!Kokkos::is_finalized() || lent->record() == nullptr || is_pooled_record(lent->record()))
      delete lent;
  }
};

template <class Managed, class View>
Managed* lend(const View& view) {
  using Element = typename View::non_const_value_type;
  constexpr TensorType type = tensor_type_of<Element>();
  auto lent = std::make_unique<LentView<Managed, View>>();
  lent->view = view;
  const TensorDevice device =
      device_to_lend_from(lent->record(), place_of(&view), view.size() == 0);
  if constexpr (View::rank() > 0) {
    for (std::size_t axis = 0; axis < View::rank(); ++axis) {
      lent->shape[axis] = static_cast<std::int64_t>(view.extent(axis));
      lent->strides[axis] = static_cast<std::int64_t>(view.stride(axis));
    }
  }
  lent->managed.dl_tensor = {const_cast<Element*>(view.data()),
                             {static_cast<DLDeviceType>(device.kind), device.id},
                             static_cast<int>(View::rank()),
                             {type.code, type.bits, type.lanes},
                             lent->shape.data(),
                             lent->strides.data(),
                             0};
  lent->managed.manager_ctx = lent.get();
  lent->managed.deleter = LentView<Managed, View>::end;
  Kokkos::fence("larder::dlpack::lend");
  return &lent.release()->managed;
}

template <class View>
TensorNeeds needs_of(int device) {
  using Layout = typename View::array_layout;
  using Element = typename View::non_const_value_type;
  constexpr bool is_left = std::is_same_v<Layout, Kokkos::LayoutLeft>;
  constexpr bool is_right = std::is_same_v<Layout, Kokkos::LayoutRight>;
  static_assert(is_left || is_right || std::is_same_v<Layout, Kokkos::LayoutStride>,
                "a DLPack tensor becomes a View of LayoutLeft, LayoutRight or LayoutStride");
  TensorNeeds needs;
  needs.type = tensor_type_of<Element>();
  needs.alignment = alignof(Element);
  for (int axis = 0; axis < static_cast<int>(View::rank()); ++axis) {
    const bool is_fixed = axis >= static_cast<int>(View::rank_dynamic());
    needs.fixed_extents.push_back(is_fixed ? View::static_extent(axis) : 0);
  }
  needs.layout = is_left    ? TensorNeeds::Layout::left
                 : is_right ? TensorNeeds::Layout::right
                            : TensorNeeds::Layout::stride;
  needs.is_written = !std::is_const_v<typename View::value_type>;
  needs.where = place_of(static_cast<const View*>(nullptr));
  needs.device = device < 0 ? default_tensor_device() : device;
  return needs;
}

}  // namespace detail

/// `View`, owning nothing.
template <class View>
using Unmanaged = Kokkos::View<typename View::data_type, typename View::array_layout,
                               typename View::device_type, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

/// A tensor that shares a View's memory, and keeps it alive and on its shelf until the tensor's
/// `deleter` is called. Any thread may call that, once, even after `Kokkos::finalize`; a pooled
/// View's memory can still be used then. Fences. Throws `UsageError` for an unmanaged View.
template <class Data, class... Properties>
[[nodiscard]] DLManagedTensor* to_dlpack(const Kokkos::View<Data, Properties...>& view) {
  static_assert(!std::is_const_v<typename Kokkos::View<Data, Properties...>::value_type>,
                "this tensor cannot say that it is only read; use larder::to_dlpack_versioned");
  return detail::lend<DLManagedTensor>(view);
}

/// An unmanaged View of a tensor's memory, which the caller keeps alive, and whose producer must
/// have finished its work on it. `device` is the GPU that will use it: by default, Kokkos's. Throws
/// `UsageError` unless the type, the rank, the extents, the strides, the alignment and the device
/// all suit `View`.
template <class View>
  requires Kokkos::is_view_v<View>
Unmanaged<View> from_dlpack(const DLTensor& tensor, int device = -1) {
  const detail::CheckedTensor checked =
      detail::check_tensor({tensor.data,
                            {static_cast<int>(tensor.device.device_type), tensor.device.device_id},
                            tensor.ndim,
                            {tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes},
                            tensor.shape,
                            tensor.strides,
                            tensor.byte_offset},
                           detail::needs_of<View>(device));
  typename View::array_layout layout;
  for (std::size_t axis = 0; axis < checked.extents.size(); ++axis) {
    layout.dimension[axis] = checked.extents[axis];
    if constexpr (std::is_same_v<typename View::array_layout, Kokkos::LayoutStride>)
      layout.stride[axis] = checked.strides[axis];
  }
  return Unmanaged<View>(static_cast<typename View::pointer_type>(checked.first), layout);
}

#ifdef DLPACK_MAJOR_VERSION

/// `to_dlpack` in the form of DLPack 1, which marks a View of `const` elements as only read.
template <class Data, class... Properties>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack_versioned(
    const Kokkos::View<Data, Properties...>& view) {
  auto* const tensor = detail::lend<DLManagedTensorVersioned>(view);
  tensor->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  if (std::is_const_v<typename Kokkos::View<Data, Properties...>::value_type>)
    tensor->flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  return tensor;
}

/// Also refuses another major version, and a View that could write to a tensor that is only read.
template <class View>
  requires Kokkos::is_view_v<View>
Unmanaged<View> from_dlpack(const DLManagedTensorVersioned& tensor, int device = -1) {
  if (tensor.version.major != DLPACK_MAJOR_VERSION) {
    throw UsageError("the DLPack tensor is of version " + std::to_string(tensor.version.major) +
                     ", and this program was built for " + std::to_string(DLPACK_MAJOR_VERSION));
  }
  if ((tensor.flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0 &&
      !std::is_const_v<typename View::value_type>) {
    throw UsageError("the DLPack tensor is only to be read; use a View of const elements");
  }
  return from_dlpack<View>(tensor.dl_tensor, device);
}

#endif

}  // namespace larder
