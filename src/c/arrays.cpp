#include "c/arrays.hpp"

#include <cstring>

#include <larder/core/size.hpp>
#include <larder/fortran.hpp>

#include "array/geometry/strided.hpp"
#include "c/handles.hpp"
#include "c/status.hpp"
#include "core/text.hpp"

namespace larder::c {
namespace {

using detail::concat;
using detail::quote;

Axes order_of(std::size_t rank, bool left) {
  return left ? detail::fortran_order(rank) : detail::c_order(rank);
}

std::shared_ptr<detail::Allocation> staging(std::size_t bytes) {
  return std::make_shared<detail::Allocation>(
      detail::Request{"larder/host copy", bytes, Where::host, nullptr, false}, detail::Placement{});
}

template <class Word>
void move_logical(std::byte* element, std::byte* packed, bool to_packed) {
  Word word = 0;
  if (to_packed) {
    std::memcpy(&word, element, sizeof(Word));
    *packed = word != 0 ? std::byte{1} : std::byte{0};
  } else {
    word = *packed != std::byte{0} ? 1 : 0;
    std::memcpy(element, &word, sizeof(Word));
  }
}

struct SharedView : Held {
  using Handle = larder_owner;
  static constexpr const char* what = "shared View";

  explicit SharedView(std::shared_ptr<void> kept) : view(std::move(kept)) {}
  std::shared_ptr<void> view;
};

}  // namespace

Axes shape_of(std::string_view label, int rank, const std::int64_t* extents) {
  if (rank < 0 || rank > LARDER_MOST_AXES)
    throw UsageError(concat(quote(label), " has the rank ", rank, "; give 0 to ", most_axes));
  Axes shape;
  for (int axis = 0; axis < rank; ++axis) {
    if (given(extents, "shape")[axis] < 0) {
      throw UsageError(concat(quote(label), " has the negative extent ", extents[axis],
                              "; look for an overflow, or give 0 for an empty array"));
    }
    shape.push_back(static_cast<std::size_t>(extents[axis]));
  }
  return shape;
}

larder_array dense_array(std::string_view label, int type, const Axes& shape, bool left,
                         int place) {
  where_of(place);
  detail::array_bytes(label, shape, type_of(type).bytes);
  const auto layout = detail::StridedBox::dense(Section::whole(shape), order_of(shape.size(), left),
                                                type_of(type).bytes);
  larder_array array{nullptr, nullptr, type, place, static_cast<int>(shape.size()), {}, {}};
  std::ranges::copy(shape, array.shape);
  std::ranges::copy(layout.strides, array.strides);
  return array;
}

Elements::Elements(std::string_view label, const larder_array& array)
    : array_(array),
      type_(&type_of(array.type)),
      shape_(shape_of(label, array.rank, array.shape)),
      bytes_(detail::array_bytes(label, shape_, type_->bytes)) {
  where_of(array.place);
  if (array.data == nullptr && bytes_ != 0)
    throw UsageError(concat(quote(label), " is not allocated: its pointer is null"));
}

std::string Elements::text() const {
  return concat(type_->name, " of shape (", detail::format_extents(shape_), ')');
}

bool Elements::is_left() const {
  if (is_dense(true) || is_dense(false)) return is_dense(true);
  return std::abs(array_.strides[0]) <= std::abs(array_.strides[array_.rank - 1]);
}

bool Elements::is_dense(bool left) const {
  if (bytes_ == 0) return true;
  const larder_array dense = dense_array("", array_.type, shape_, left, array_.place);
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] > 1 && array_.strides[axis] != dense.strides[axis]) return false;
  }
  return true;
}

void Elements::move(std::byte* first, std::byte* packed, bool to_packed) const {
  const Axes order = order_of(shape_.size(), is_left());
  detail::for_each_index(Section::whole(shape_), order, [&](const Axes& index) {
    std::byte* element = first;
    for (std::size_t axis = 0; axis < index.size(); ++axis)
      element += static_cast<std::int64_t>(index[axis]) * array_.strides[axis];
    if (!type_->is_wide_logical()) {
      std::memcpy(to_packed ? packed : element, to_packed ? element : packed, type_->bytes);
    } else if (type_->bytes == 2) {
      move_logical<std::uint16_t>(element, packed, to_packed);
    } else if (type_->bytes == 4) {
      move_logical<std::uint32_t>(element, packed, to_packed);
    } else {
      move_logical<std::uint64_t>(element, packed, to_packed);
    }
    packed += type_->stored.bytes;
  });
}

detail::HostCopy Elements::on_host(bool load) const {
  const Axes dense =
      detail::StridedBox::dense(Section::whole(shape_), order_of(shape_.size(), is_left()), 1)
          .strides;
  if (bytes_ == 0) return {array_.data, dense};

  if (is_on_device()) {
    if (!is_dense(is_left()))
      throw UsageError(concat("an array on the device, ", text(), ", must be contiguous"));
    const auto mirror = staging(bytes_);
    Elements here = *this;
    here.array_.data = mirror->address();
    here.array_.place = LARDER_HOST;
    if (load) detail::copy_from_device(mirror->address(), array_.data, bytes_);
    const detail::HostCopy inner = here.on_host(load);
    return {inner.data, inner.strides, inner.owner ? inner.owner : mirror,
            [inner, mirror, device = array_.data] {
              if (inner.copy_back) inner.copy_back();
              detail::copy_to_device(device, mirror->address(), mirror->bytes());
            }};
  }

  const auto element = static_cast<std::int64_t>(type_->bytes);
  bool is_direct = !type_->is_wide_logical();
  Axes strides = dense;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] == 1) continue;
    is_direct = is_direct && array_.strides[axis] > 0 && array_.strides[axis] % element == 0;
    strides[axis] = static_cast<std::size_t>(array_.strides[axis] / element);
  }
  if (is_direct) return {array_.data, strides};

  const auto packed = staging(shape_.product() * type_->stored.bytes);
  auto* const first = static_cast<std::byte*>(array_.data);
  if (load) move(first, packed->address(), true);
  return {packed->address(), dense, packed,
          [own = *this, first, packed] { own.move(first, packed->address(), false); }};
}

}  // namespace larder::c

void larder::detail::require_left(const larder_array& array, int type, int rank,
                                  std::size_t alignment) {
  const c::Elements elements("the array", array);
  const c::Type& wanted = c::type_of(type);
  const bool is_logical_as_integer = elements.type().is_wide_logical() &&
                                     wanted.stored.kind == ElementType::Kind::signed_integer &&
                                     wanted.bytes == elements.type().bytes;
  if ((array.type != type && !is_logical_as_integer) || array.rank != rank) {
    throw UsageError(
        concat("the array is ", elements.text(), ", not ", wanted.name, " of rank ", rank));
  }
  if (!elements.is_dense(true)) {
    throw UsageError(concat("the array, ", elements.text(),
                            ", is not contiguous in Fortran's order; pass a whole array, or a "
                            "LayoutLeft View without padding"));
  }
  if (reinterpret_cast<std::uintptr_t>(array.data) % alignment != 0) {
    throw UsageError(concat("the array, ", elements.text(), ", is not aligned to ", alignment,
                            " bytes; allocate it with larder_allocate"));
  }
}

void larder::detail::refuse_place(const larder_array& array, std::string_view space) {
  throw UsageError(concat("an array in ", name_of(c::where_of(array.place)),
                          " memory cannot be a View of ", space,
                          " memory; give its place where it is described, or another space"));
}

larder_owner* larder::detail::keep_for_c(std::shared_ptr<void> view) {
  return c::open_handle<c::SharedView>(std::move(view));
}

int larder_describe(void* data, int type, int rank, const int64_t* shape, int order, int place,
                    larder_array* array) {
  using namespace larder::c;
  return guarded([&] {
    larder_array made = dense_array("the array", type, shape_of("the array", rank, shape),
                                    is_fortran_order(order), place);
    made.data = data;
    *given(array, "array") = Elements("the array", made).array();
  });
}

int larder_release(larder_array* array) {
  using namespace larder::c;
  return guarded([&] {
    if (given(array, "array")->owner == nullptr)
      throw larder::UsageError("this array is not from larder::share, or has been released");
    close_handle<SharedView>(array->owner);
    *array = {};
  });
}
