// Stores, and their paged arrays by box.

#include "c/stores.hpp"

#include <larder/core/size.hpp>

#include "array/array.hpp"
#include "c/lifetime.hpp"
#include "c/status.hpp"
#include "core/text.hpp"
#include "paged/paged_array.hpp"

namespace larder::c {
namespace {

Section box_in(const HeldPaged& paged, const std::int64_t* begin, const std::int64_t* end) {
  Section box = Section::whole(paged.array.shape());
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    const auto extent = static_cast<std::int64_t>(box.end[axis]);
    const std::int64_t from = begin != nullptr ? begin[axis] : 0;
    const std::int64_t to = end != nullptr ? end[axis] : extent;
    if (from < 0 || from > to || to > extent) {
      throw UsageError(detail::concat('[', from, ", ", to, ") is out of bounds on axis ", axis,
                                      " of ", detail::quote(paged.array.label()),
                                      ", whose extent is ", extent));
    }
    box.begin[axis] = static_cast<std::size_t>(from);
    box.end[axis] = static_cast<std::size_t>(to);
  }
  return box;
}

// The same elements, with the axes of the box.
Elements fitted(const HeldPaged& paged, const Section& box, const Elements& values) {
  paged.require_type(values.type());
  larder_array own = values.array();
  own.rank = static_cast<int>(box.rank());
  std::size_t next = 0;
  const auto skip_ones = [&] {
    while (next < values.shape().size() && values.shape()[next] == 1) ++next;
  };
  bool fits = true;
  for (std::size_t axis = 0; axis < box.rank() && fits; ++axis) {
    own.shape[axis] = static_cast<std::int64_t>(box.extent(axis));
    own.strides[axis] = 0;
    if (box.extent(axis) == 1) continue;
    skip_ones();
    fits = next < values.shape().size() && values.shape()[next] == box.extent(axis);
    if (fits) own.strides[axis] = values.array().strides[next++];
  }
  skip_ones();
  if (fits && next == values.shape().size()) return {"the values", own};
  throw UsageError(detail::concat("the values are ", values.text(), ", but the section of ",
                                  detail::quote(paged.array.label()), " is ",
                                  detail::format_extents(box.extents())));
}

detail::ViewKind kind_of(std::string_view name, ElementType type, std::size_t rank, bool left) {
  if (rank == 0) throw UsageError("the paged array " + detail::quote(name) + " needs an axis");
  return {.type = type, .rank = rank, .where = Where::host, .left = left};
}

bool is_encodable(const detail::Array& array) {
  try {
    array.require_encodable();
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

}  // namespace

void HeldPaged::require_type(const Type& type) const {
  if (type.stored == kind.type) return;
  throw UsageError(detail::concat(detail::quote(array.label()), " holds ",
                                  type_of(code_of(kind.type)).name, ", not ", type.name));
}

void HeldPaged::require_writable() const {
  if (kind.read_only) array.array().array().require_encodable();
}

void HeldPaged::read(const Section& box, const Elements& values) const {
  const Elements own = fitted(*this, box, values);
  fence();
  const detail::HostCopy copy = own.on_host(false);
  array.read(box, const_cast<void*>(copy.data), copy.strides);
  if (copy.copy_back) copy.copy_back();
}

void HeldPaged::write(const Section& box, const Elements& values) const {
  const Elements own = fitted(*this, box, values);
  require_writable();
  fence();
  const detail::HostCopy copy = own.on_host(true);
  array.write(box, copy.data, kind.read_only, copy.strides);
}

}  // namespace larder::c

int larder_store_open(const char* tiers, larder_store** store) {
  using namespace larder::c;
  return guarded([&] {
    given(store, "store");
    require_running();
    *store = open_handle<HeldStore>(tiers != nullptr ? larder::Store::open(tiers)
                                                     : larder::Store::temporary());
  });
}

int larder_store_sync(larder_store* store) {
  return larder::c::guarded([&] { larder::c::behind<larder::c::HeldStore>(store)->finish(); });
}

int larder_store_close(larder_store* store) {
  return larder::c::guarded([&] { larder::c::close_handle<larder::c::HeldStore>(store); });
}

int larder_paged_create(larder_store* store, const char* name, int type, int rank,
                        const int64_t* shape, int order, const int64_t* page_shape,
                        const void* fill, larder_paged** paged) {
  using namespace larder;
  using namespace larder::c;
  return guarded([&] {
    given(paged, "paged");
    const Axes extents = shape_of(given(name, "name"), rank, shape);
    const Type& element = type_of(type);
    const detail::ViewKind kind =
        kind_of(name, element.stored, extents.size(), is_fortran_order(order));
    Paging paging;
    if (page_shape != nullptr) {
      const Axes page = shape_of(std::string("a page of ") + name, rank, page_shape);
      paging.page_shape.assign(page.begin(), page.end());
    }
    const auto held = behind<HeldStore>(store);
    detail::HostCopy value;
    if (fill != nullptr) {
      const larder_array one{const_cast<void*>(fill), nullptr, type, LARDER_HOST, 0, {}, {}};
      value = Elements(name, one).on_host(true);
    }
    const std::span bytes(static_cast<const std::byte*>(value.data),
                          fill != nullptr ? element.stored.bytes : 0);
    *paged = open_handle<HeldPaged>(
        detail::ArrayHandle::create(kind, held->store, name, {extents.begin(), extents.end()},
                                    paging, bytes),
        kind);
  });
}

int larder_paged_open(larder_store* store, const char* name, larder_paged** paged) {
  using namespace larder;
  using namespace larder::c;
  return guarded([&] {
    given(paged, "paged");
    const auto held = behind<HeldStore>(store);
    const auto array = detail::Array::open(held->store.tiers(), given(name, "name"));
    const ElementType type = array->spec().type;
    if (code_of(type) == 0) {
      throw FormatError(detail::concat("cannot open ", detail::quote(name), ": it holds ",
                                       type.name(), ", which C and Fortran have no type for"));
    }
    const std::size_t rank = array->grid().rank();
    detail::ViewKind kind =
        kind_of(name, type, rank, array->grid().order() == detail::fortran_order(rank));
    kind.read_only = !is_encodable(*array);
    *paged = open_handle<HeldPaged>(detail::ArrayHandle::open(kind, held->store, name, {}), kind);
  });
}

int larder_paged_info(larder_paged* paged, int* type, int* rank, int64_t* shape,
                      int64_t* page_shape) {
  using namespace larder::c;
  return guarded([&] {
    const auto held = behind<HeldPaged>(paged);
    if (shape != nullptr) std::ranges::copy(held->array.shape(), shape);
    if (page_shape != nullptr) std::ranges::copy(held->array.page_shape(), page_shape);
    if (type != nullptr) *type = code_of(held->kind.type);
    if (rank != nullptr) *rank = static_cast<int>(held->kind.rank);
  });
}

int larder_paged_read(larder_paged* paged, const int64_t* begin, const int64_t* end,
                      const larder_array* values) {
  using namespace larder::c;
  return guarded([&] {
    const auto held = behind<HeldPaged>(paged);
    held->read(box_in(*held, begin, end), {"the values", *given(values, "values")});
  });
}

int larder_paged_write(larder_paged* paged, const int64_t* begin, const int64_t* end,
                       const larder_array* values) {
  using namespace larder::c;
  return guarded([&] {
    const auto held = behind<HeldPaged>(paged);
    held->write(box_in(*held, begin, end), {"the values", *given(values, "values")});
  });
}

int larder_paged_sync(larder_paged* paged) {
  return larder::c::guarded([&] { larder::c::behind<larder::c::HeldPaged>(paged)->finish(); });
}

int larder_paged_close(larder_paged* paged) {
  return larder::c::guarded([&] { larder::c::close_handle<larder::c::HeldPaged>(paged); });
}
