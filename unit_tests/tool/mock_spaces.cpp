#include "mock_spaces.hpp"

namespace Kokkos {
namespace {

std::size_t held = 0;

void* take(std::size_t bytes) {
  held += bytes;
  return new char[bytes];
}

void give(void* address, std::size_t bytes) {
  held -= bytes;
  delete[] static_cast<char*>(address);
}

}  // namespace

std::size_t mock_bytes() { return held; }

#define LARDER_DEFINE_MOCK(Space, Execution)                                                       \
  void* Space::allocate(const char*, std::size_t bytes, std::size_t) const { return take(bytes); } \
  void* Space::allocate(const Execution&, const char*, std::size_t bytes, std::size_t) const {     \
    return take(bytes);                                                                            \
  }                                                                                                \
  void Space::deallocate(void* address, std::size_t bytes) const { give(address, bytes); }         \
  void Space::deallocate(const char*, void* address, std::size_t bytes, std::size_t) const {       \
    give(address, bytes);                                                                          \
  }

LARDER_MOCK_SPACES(LARDER_DEFINE_MOCK)

}  // namespace Kokkos
