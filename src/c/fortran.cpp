// What the Fortran module calls beyond larder.h. src/fortran/bindings.f90 declares these.

#include <larder/core/size.hpp>
#include <larder/fortran.hpp>

#include "c/memory.hpp"
#include "c/status.hpp"

extern "C" {

// `larder_allocate_array` for a label without a final zero, and with no description to fill in.
int larder_fortran_allocate(const char* label, size_t length, int type, int rank,
                            const int64_t* shape, int place, void** data) {
  using namespace larder::c;
  return guarded([&] {
    const std::string_view name(label, length);
    const Type& element = type_of(type);
    const std::size_t bytes =
        larder::detail::array_bytes(name, shape_of(name, rank, shape), element.bytes);
    *data = allocate(name, bytes, place, &element);
  });
}

int larder_fortran_require_left(const larder_array* array, int type, int rank) {
  return larder::c::guarded([&] { larder::detail::require_left(*array, type, rank, 1); });
}

// A Fortran pointer to no elements is still associated, so it needs an address.
void* larder_fortran_nowhere() {
  alignas(64) static char nowhere[64];
  return nowhere;
}
}
