#include <bit>

#include "core/system/sanitizer.hpp"
#include "spaces/spaces_fixture.hpp"

namespace larder::test {
namespace {

using Kokkos::View;
using Bytes = View<char*, DeviceSpace>;

// Writes by a kernel, wherever it is told to.
void scribble(char* address) { number(Bytes(address, 1)); }

class CheckDeathTest : public testing::Test {
  void SetUp() override {
    if (detail::asan_is_present()) GTEST_SKIP() << "AddressSanitizer reports these first";
  }
  ScopedSettings checking_{{.check = true}};
};

TEST_F(CheckDeathTest, NamesTheViewThatWasOverrun) {
  EXPECT_DEATH(scribble(Bytes("short", 16).data() + 16), "overrun of 'short': byte 16");
  EXPECT_DEATH(scribble(Bytes("early", 16).data() - 3), "underrun of 'early': byte -3");
}

TEST_F(CheckDeathTest, NamesTheViewThatWasWrittenAfterItsFree) {
  char* const dangling = Bytes("gone", 16).data();
  EXPECT_DEATH((scribble(dangling + 5), trim()), "write after free of 'gone': byte 5");
  trim();
}

TEST_F(CheckDeathTest, NamesADoubleFree) {
  void* const pointer = Kokkos::kokkos_malloc<DeviceSpace>("twice", 8);
  Kokkos::kokkos_free<DeviceSpace>(pointer);
  EXPECT_DEATH(Kokkos::kokkos_free<DeviceSpace>(pointer), "double free of 'twice'");
  trim();
}

TEST(Check, PoisonsFreshViewsWithSignallingNaNs) {
  const ScopedSettings checking({.check = true});
  {
    const auto fresh = Kokkos::view_alloc(Kokkos::WithoutInitializing, "fresh");
    for (const double value : values_of(View<double*, DeviceSpace>(fresh, 3))) {
      EXPECT_EQ(std::bit_cast<std::uint64_t>(value) >> 50, 0x1FFDU);  // Exponent, then 0 and 1.
    }
    for (const float value : values_of(View<float*, DeviceSpace>(fresh, 3))) {
      EXPECT_EQ(std::bit_cast<std::uint32_t>(value) >> 21, 0x3FDU);
    }
    const View<int*, DeviceSpace> used("used in full", 1000);
    EXPECT_THAT(values_of(used), testing::Each(0));
    number(used);
  }
  trim();
  EXPECT_EQ(pool_stats<DeviceSpace>().live, 0U);
}

TEST(AsanDeathTest, SeesIntoThePool) {
  if (!detail::asan_is_present()) GTEST_SKIP() << "this build has no AddressSanitizer";
  using HostBytes = View<volatile char*, HostSpace>;
  const View<char*, HostSpace> view("guarded", 256);
  EXPECT_DEATH(HostBytes(view.data(), 257)(256) = 1, "use-after-poison");
  char* const dangling = View<char*, HostSpace>("gone", 16).data();
  EXPECT_DEATH(HostBytes(dangling, 1)(0) = 1, "use-after-poison");
}

}  // namespace
}  // namespace larder::test
