#include <larder/spaces/detail/tensor.hpp>

#include <limits>

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

template <class... Words>
[[noreturn]] void refuse_tensor(const Words&... words) {
  throw UsageError(concat("the DLPack tensor cannot be this View: ", words...));
}

template <class Numbers>
std::string in_brackets(const Numbers& numbers) {
  std::string text;
  for (const auto number : numbers) text += concat(text.empty() ? "" : ", ", number);
  return concat('(', text, ')');
}

std::string tensor_type_name(TensorType type) {
  constexpr std::array<std::string_view, 7> names{"int",    "uint",    "float", "handle",
                                                  "bfloat", "complex", "bool"};
  const std::string one = type.code < names.size()
                              ? concat(names[type.code], int{type.bits})
                              : concat("type ", int{type.code}, " of ", int{type.bits}, " bits");
  return type.lanes == 1 ? one : concat(one, " in ", type.lanes, " lanes");
}

bool is_on_a_device(int kind) {
  return kind == tensor_kind::cuda || kind == tensor_kind::rocm || kind == tensor_kind::one_api;
}

std::string tensor_device_name(TensorDevice device) {
  switch (device.kind) {
    case tensor_kind::cpu:
      return "host memory";
    case tensor_kind::cuda_host:
    case tensor_kind::rocm_host:
      return "pinned host memory";
    case tensor_kind::cuda_managed:
      return "CUDA's managed memory";
    case tensor_kind::cuda:
      return concat("the memory of CUDA device ", device.id);
    case tensor_kind::rocm:
      return concat("the memory of ROCm device ", device.id);
    case tensor_kind::one_api:
      return concat("the memory of oneAPI device ", device.id);
    default:
      return concat("the memory of a device of type ", device.kind);
  }
}

void check_tensor_device(TensorDevice found, const TensorNeeds& needs) {
  using namespace tensor_kind;
  const TensorDevice wanted{needs.kinds[needs.where], needs.device};
  // Such a kind is the device's too, and a host thread that took it at its word could crash.
  const bool is_ambiguous = wanted.kind != cpu
                                ? needs.where == Where::unified && is_on_a_device(wanted.kind)
                                : needs.where == Where::pinned && needs.kinds[Where::device] != cpu;
  if (is_ambiguous) {
    refuse_tensor("on this backend, DLPack cannot tell that memory is ", name_of(needs.where),
                  "; use a View in the memory of the host or the device");
  }
  const bool is_same =
      found.kind == wanted.kind && (found.id == wanted.id || !is_on_a_device(found.kind));
  const bool is_pinned = found.kind == cuda_host || found.kind == rocm_host;
  const bool is_reached = (wanted.kind == cpu && (is_pinned || found.kind == cuda_managed)) ||
                          (wanted.kind == cuda && found.kind == cuda_managed);
  if (is_same || is_reached) return;
  refuse_tensor("it is in ", tensor_device_name(found), ", and the View in ",
                tensor_device_name(wanted), "; copy it there first");
}

Axes tensor_extents(const Tensor& tensor, const Axes& fixed) {
  if (std::cmp_not_equal(tensor.rank, fixed.size()))
    refuse_tensor("it has rank ", tensor.rank, ", and the View ", fixed.size());
  if (tensor.rank > 0 && tensor.shape == nullptr) refuse_tensor("its shape is null");
  Axes extents;
  for (const std::int64_t extent : std::span(tensor.shape, fixed.size())) {
    const std::size_t axis = extents.size();
    if (extent < 0) refuse_tensor("its axis ", axis, " has the negative extent ", extent);
    if (fixed[axis] != 0 && std::cmp_not_equal(extent, fixed[axis]))
      refuse_tensor("its axis ", axis, " has ", extent, " elements, and the View's ", fixed[axis]);
    extents.push_back(static_cast<std::size_t>(extent));
  }
  return extents;
}

std::size_t tensor_product(std::size_t one, std::size_t other) {
  // It leaves room for a sum over the axes, in bytes.
  constexpr std::size_t most = std::numeric_limits<std::int64_t>::max() / (16 * most_axes);
  if (other != 0 && one > most / other) refuse_tensor("its extents or strides overflow");
  return one * other;
}

Axes dense_strides(const Axes& extents, bool is_left) {
  Axes strides = Axes::all(extents.size(), 0);
  for (std::size_t place = 0, stride = 1; place < extents.size(); ++place) {
    const std::size_t axis = is_left ? place : extents.size() - 1 - place;
    strides[axis] = stride;
    stride = tensor_product(stride, std::max<std::size_t>(extents[axis], 1));
  }
  return strides;
}

// The stride of an axis with one element means nothing, and producers put anything there.
Axes tensor_strides(const Tensor& tensor, const Axes& extents, const Axes& otherwise) {
  const Axes by_default = dense_strides(extents, false);
  Axes strides = otherwise;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) continue;
    if (tensor.strides != nullptr && tensor.strides[axis] <= 0) {
      refuse_tensor("its axis ", axis, " has the stride ", tensor.strides[axis],
                    ", and a View's are positive; copy a reversed or broadcast tensor first");
    }
    strides[axis] = tensor.strides != nullptr ? static_cast<std::size_t>(tensor.strides[axis])
                                              : by_default[axis];
    tensor_product(strides[axis], extents[axis]);
  }
  return strides;
}

bool may_overlap(const Axes& extents, const Axes& strides) {
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    std::size_t reach = 0;
    for (std::size_t other = 0; other < extents.size(); ++other) {
      if (other != axis && strides[other] <= strides[axis])
        reach += (extents[other] - 1) * strides[other];
    }
    if (extents[axis] > 1 && reach >= strides[axis]) return true;
  }
  return false;
}

}  // namespace

CheckedTensor check_tensor(const Tensor& tensor, const TensorNeeds& needs) {
  using Layout = TensorNeeds::Layout;
  if (tensor.type != needs.type) {
    refuse_tensor("its elements are ", tensor_type_name(tensor.type), ", and the View's ",
                  tensor_type_name(needs.type));
  }
  check_tensor_device(tensor.device, needs);
  const Axes extents = tensor_extents(tensor, needs.fixed_extents);
  const Axes dense = dense_strides(extents, needs.layout == Layout::left);
  if (extents.product() == 0) return {nullptr, extents, dense};

  const Axes strides = tensor_strides(tensor, extents, dense);
  if (needs.layout != Layout::stride && strides != dense) {
    refuse_tensor("its strides are ", in_brackets(strides), ", and ",
                  needs.layout == Layout::left ? "LayoutLeft" : "LayoutRight", " needs ",
                  in_brackets(dense), "; use LayoutStride, or copy it");
  }
  if (needs.is_written && may_overlap(extents, strides)) {
    refuse_tensor("with the strides ", in_brackets(strides),
                  " its elements may overlap; use a View of const elements, or copy it");
  }
  const auto base = reinterpret_cast<std::uintptr_t>(tensor.data);
  if (base == 0) refuse_tensor("its data is null");
  if (tensor.byte_offset > std::numeric_limits<std::intptr_t>::max())
    refuse_tensor("its byte_offset ", tensor.byte_offset, " overflows");
  if ((base + tensor.byte_offset) % needs.alignment != 0) {
    refuse_tensor("with its byte_offset of ", tensor.byte_offset, ", it is not aligned to the ",
                  needs.alignment, " bytes that the View needs; copy it");
  }
  return {static_cast<std::byte*>(tensor.data) + tensor.byte_offset, extents, strides};
}

int default_tensor_device() {
  if (!has_device || !Kokkos::is_initialized()) return 0;
  return std::max(0, stream_of(Kokkos::DefaultExecutionSpace()).device);
}

bool is_pooled_record(BaseRecord* record) { return dynamic_cast<PooledRecord*>(record) != nullptr; }

TensorDevice device_to_lend_from(BaseRecord* record, Where where, bool is_empty) {
  if (record == nullptr && !is_empty) {
    throw UsageError(
        "an unmanaged View cannot keep its memory alive for a DLPack tensor; export the View that "
        "owns the memory, or a subview of that");
  }
  const int kind = tensor_kind::of_this_build[where];
  if (!is_on_a_device(kind)) return {kind, 0};
  const auto* const pooled = dynamic_cast<PooledRecord*>(record);
  return {kind, pooled != nullptr ? pooled->device() : default_tensor_device()};
}

}  // namespace larder::detail
