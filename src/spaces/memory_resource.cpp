#include <larder/spaces/memory_resource.hpp>

#include <larder/core/error.hpp>
#include <larder/spaces/detail/allocation.hpp>

#include "core/text.hpp"

namespace larder {

MemoryResource::MemoryResource(std::string label, Where where)
    : label_(std::move(label)), where_(where) {
  if (where != Where::device) return;
  throw UsageError(detail::concat("the MemoryResource ", detail::quote(label_),
                                  " needs memory that the host can read: host, pinned or unified"));
}

void* MemoryResource::do_allocate(std::size_t bytes, std::size_t alignment) {
  return detail::allocate_pointer(
      detail::pointer_request(label_, std::max<std::size_t>(bytes, 1), where_),
      {.alignment = alignment});
}

void MemoryResource::do_deallocate(void* pointer, std::size_t /*bytes*/,
                                   std::size_t /*alignment*/) {
  detail::free_pointer(pointer);
}

bool MemoryResource::do_is_equal(const std::pmr::memory_resource& other) const noexcept {
  return this == &other;
}

}  // namespace larder
