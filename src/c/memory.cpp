// Allocating, freeing and copying.

#include "c/memory.hpp"

#include <larder/core/size.hpp>

#include "array/geometry/strided.hpp"
#include "c/lifetime.hpp"
#include "c/status.hpp"
#include "core/text.hpp"
#include "spaces/checker.hpp"
#include "spaces/pools.hpp"

namespace larder::c {
namespace {

[[noreturn]] void refuse_free(void* data) {
  if (const auto label = detail::freed_label(data))
    throw UsageError("double free of " + detail::quote(*label));
  throw UsageError(detail::concat("double free or foreign pointer: ", data,
                                  " is not the start of a live array from larder_allocate"));
}

detail::StridedSpan span_of(const Elements& elements, const detail::HostCopy& copy) {
  detail::StridedBox layout{Section::whole(elements.shape()), copy.strides,
                            elements.type().stored.bytes};
  for (std::size_t axis = 0; axis < layout.strides.size(); ++axis)
    layout.strides[axis] *= layout.element;
  return {layout, static_cast<const std::byte*>(copy.data)};
}

void copy(const Elements& to, const Elements& from) {
  if (to.array().type != from.array().type || to.shape() != from.shape())
    throw UsageError(detail::concat("cannot copy ", from.text(), " to ", to.text()));
  fence();
  if (to.bytes() == 0) return;
  if (to.is_dense(from.is_left()) && from.is_dense(from.is_left())) {
    if (to.array().data == from.array().data) return;
    detail::Pools& all = detail::pools();
    all.copy(to.is_on_device() || from.is_on_device() ? Where::device : Where::host,
             all.default_device(), to.array().data, from.array().data, to.bytes());
    return;
  }
  const detail::HostCopy source = from.on_host(true);
  const detail::HostCopy target = to.on_host(false);
  detail::copy(span_of(to, target), span_of(from, source));
  if (target.copy_back) target.copy_back();
}

}  // namespace

void* allocate(std::string_view label, std::size_t bytes, int place, const Type* type) {
  const Where where = where_of(place);
  if (bytes == 0) require_running();
  try {
    return detail::allocate_pointer(label, bytes, where,
                                    type != nullptr ? type->in_reports : nullptr,
                                    type != nullptr && type->holds_floats);
  } catch (const UsageError&) {
    require_running();  // Its message suits these callers better.
    throw;
  }
}

int deallocate(void* data) noexcept {
  if (detail::try_to_free_pointer(data)) [[likely]] {
    return LARDER_OK;
  }
  return guarded([&] { refuse_free(data); });
}

larder_array allocated(std::string_view label, larder_array array) {
  const Type& type = type_of(array.type);
  const Axes shape = shape_of(label, array.rank, array.shape);
  array.data = allocate(label, detail::array_bytes(label, shape, type.bytes), array.place, &type);
  return array;
}

}  // namespace larder::c

int larder_allocate(const char* label, size_t bytes, int place, void** data) {
  using namespace larder::c;
  return guarded([&] {
    given(data, "data");
    larder::detail::array_bytes(given(label, "label"), {&bytes, 1}, 1);
    *data = allocate(label, bytes, place);
  });
}

int larder_allocate_array(const char* label, int type, int rank, const int64_t* shape, int order,
                          int place, larder_array* array) {
  using namespace larder::c;
  return guarded([&] {
    given(array, "array");
    given(label, "label");
    *array = allocated(label, dense_array(label, type, shape_of(label, rank, shape),
                                          is_fortran_order(order), place));
  });
}

int larder_free(void* data) { return data != nullptr ? larder::c::deallocate(data) : LARDER_OK; }

int larder_trim(size_t* bytes) {
  return larder::c::guarded([&] {
    larder::c::require_running();
    const std::size_t returned = larder::trim();
    if (bytes != nullptr) *bytes = returned;
  });
}

int larder_copy(const larder_array* to, const larder_array* from) {
  using namespace larder::c;
  return guarded([&] {
    copy(Elements("the target", *given(to, "to")), Elements("the source", *given(from, "from")));
  });
}

int larder_map(const char* label, const larder_array* host, int order, larder_array* device) {
  using namespace larder::c;
  return guarded([&] {
    given(device, "device");
    const Elements from(given(label, "label"), *given(host, "host"));
    const larder_array made = allocated(label, dense_array(label, host->type, from.shape(),
                                                           is_fortran_order(order), LARDER_DEVICE));
    std::unique_ptr<void, decltype(&larder_free)> memory(made.data, larder_free);
    copy(Elements(label, made), from);
    *device = made;
    device->data = memory.release();
  });
}
