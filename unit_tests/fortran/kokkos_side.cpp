// The C++ half of interop_test.f90.

#include <larder/fortran.hpp>
#include <larder/paged/checkpoint.hpp>

#include <cstring>

namespace {

template <class Work>
bool is_refused(const char* words, const Work& work) {
  try {
    work();
  } catch (const larder::UsageError& error) {
    return std::strstr(error.what(), words) != nullptr;
  }
  return false;
}

}  // namespace

extern "C" {

void start_kokkos() { Kokkos::initialize(); }
void end_kokkos() { Kokkos::finalize(); }
bool kokkos_runs() { return Kokkos::is_initialized(); }

void number_elements(const larder_array* array) {
  const auto view = larder::view_of<double**>(*array);
  static_assert(std::is_same_v<decltype(view)::array_layout, Kokkos::LayoutLeft>);
  for (std::size_t i = 0; i < view.extent(0); ++i) {
    for (std::size_t j = 0; j < view.extent(1); ++j) view(i, j) = static_cast<double>(10 * i + j);
  }
}

bool refuses_wrong_views(const larder_array* whole, const larder_array* section) {
  using larder::view_of;
  return is_refused("not float32 of rank 2", [&] { view_of<float**>(*whole); }) &&
         is_refused("not float64 of rank 3", [&] { view_of<double***>(*whole); }) &&
         is_refused("not contiguous", [&] { view_of<const double**>(*section); }) &&
         is_refused("host memory cannot be a View of device",
                    [&] { view_of<double**, larder::DeviceSpace>(*whole); });
}

bool sees_logicals_and_complexes(const larder_array* logicals, const larder_array* complexes) {
  const auto flags = larder::view_of<const int*>(*logicals);
  const auto numbers = larder::view_of<Kokkos::complex<double>*, larder::HostSpace>(*complexes);
  return flags(0) == 0 && flags(1) != 0 && numbers(1) == Kokkos::complex<double>(3, -4);
}

larder_array make_shared_view(int rows, bool left) {
  if (!left)
    return larder::share(Kokkos::View<double**, Kokkos::LayoutRight, larder::HostSpace>("r", 3, 4));
  const Kokkos::View<double**, Kokkos::LayoutLeft, larder::HostSpace> view("kokkos/v", rows, 4);
  if (rows != 0) view(2, 1) = 21;
  return larder::share(view);
}

// Reads the Fortran side's checkpoint into the other layout, and saves twice its values.
bool double_checkpoint(const char* tiers) {
  const larder::Store store = larder::Store::open(tiers);
  const Kokkos::View<double**, Kokkos::LayoutRight, larder::HostSpace> u("u", 3, 4);
  const Kokkos::View<bool*, larder::HostSpace> mask("mask", 2);
  bool agrees = larder::restore(store, "both", {{"u", u}, {"mask", mask}}) == 1;
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 4; ++j) {
      agrees = agrees && u(i, j) == 10 * i + j;
      u(i, j) *= 2;
    }
  }
  larder::checkpoint(store, "both", 2, {{"u", u}});
  return agrees && !mask(0) && mask(1);
}
}
