// What the Fortran module calls beyond larder.h. src/fortran/bindings.f90 declares these.

#include <larder/core/size.hpp>
#include <larder/fortran.hpp>

#include "c/memory.hpp"
#include "c/status.hpp"

namespace larder::c {
namespace {

// A Fortran pointer to no elements is still associated, so it needs an address.
alignas(64) char nowhere[64];

// The usual array is sized with no call. Any other is checked in full.
std::size_t bytes_of(std::string_view label, const Type& type, int rank, const int64_t* shape) {
  std::size_t bytes = type.bytes;
  bool is_usual = true;
  for (int axis = 0; axis < rank; ++axis)
    is_usual = is_usual && shape[axis] > 0 && !__builtin_mul_overflow(bytes, shape[axis], &bytes);
  if (is_usual && bytes <= detail::largest_size) [[likely]] {
    return bytes;
  }
  return detail::array_bytes(label, shape_of(label, rank, shape), type.bytes);
}

}  // namespace
}  // namespace larder::c

extern "C" {

// The label has trailing blanks, and no final zero.
int larder_fortran_allocate(const char* label, size_t length, int type, int rank,
                            const int64_t* shape, int place, void** data) {
  using namespace larder::c;
  return guarded([&] {
    while (length > 0 && label[length - 1] == ' ') --length;
    const Type& element = type_of(type);
    const std::size_t bytes = bytes_of({label, length}, element, rank, shape);
    void* const made = allocate({label, length}, bytes, place, &element);
    *data = made != nullptr ? made : nowhere;
  });
}

int larder_fortran_free(void* data, int is_whole) {
  using namespace larder::c;
  if (data == nowhere) return LARDER_OK;
  if (is_whole != 0) return deallocate(data);
  return guarded([] {
    throw larder::UsageError(
        "cannot free a section of an array; give the pointer that larder_allocate set");
  });
}

int larder_fortran_require_left(const larder_array* array, int type, int rank) {
  return larder::c::guarded([&] { larder::detail::require_left(*array, type, rank, 1); });
}

void* larder_fortran_nowhere() { return larder::c::nowhere; }
}
