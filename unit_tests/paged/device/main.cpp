// Larder takes a simulated device for its GPU.

#include "paged/device/device_fixture.hpp"
#include "spaces/pools.hpp"

larder::test::RunningDevice& larder::test::gpu() {
  return static_cast<RunningDevice&>(*detail::pools().devices().runtime());
}

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  larder::detail::simulate_runtime(std::make_unique<larder::test::RunningDevice>());
  const Kokkos::ScopeGuard kokkos(argc, argv);
  return RUN_ALL_TESTS();
}
