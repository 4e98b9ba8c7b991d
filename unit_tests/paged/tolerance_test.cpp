// Paged Views with a tolerance.

#include <cmath>

#include "paged/paged_fixture.hpp"
#include "store/packing/packers.hpp"

namespace larder::test {

class WithATolerance : public testing::Test {
 protected:
  using Field = PagedView<double***>;
  static constexpr double tolerance = 2e-4;
  static constexpr std::size_t field_bytes = std::size_t{64} * 24 * 24 * sizeof(double);

  WithATolerance() {
    for (std::size_t i = 0; i < given.size(); ++i) {
      const auto along = [&](std::size_t step, std::size_t extent) {
        return static_cast<double>(i / step % extent) / 15;
      };
      given.data()[i] = std::sin(along(1, 24) + along(576, 64)) * std::cos(along(24, 24));
    }
  }

  static Field field_in(const Store& store, std::size_t cache_bytes) {
    return Field::create(
        store, "u", {64, 24, 24},
        {.page_bytes = field_bytes / 16, .cache_bytes = cache_bytes, .tolerance = tolerance});
  }

  double error_of(const Field& field) const {
    const std::vector<double> found = read_all(field);
    double worst = 0;
    for (std::size_t i = 0; i < found.size(); ++i)
      worst = std::max(worst, std::abs(found[i] - given.data()[i]));
    return worst;
  }

  Kokkos::View<double***, Kokkos::LayoutRight, Kokkos::HostSpace> given{"given", 64, 24, 24};
};

TEST_F(WithATolerance, AViewOfFourTimesTheTierFitsAndReadingAddsNoError) {
  if (!detail::has_rounding()) GTEST_SKIP() << "this build has no zfp";
  const Store store = Store::open("packed:" + std::to_string(field_bytes / 4));
  const Field u = field_in(store, field_bytes / 8);
  deep_copy(u, given);
  u.sync();
  const std::size_t packed = store.stats().at(0).packing.bytes_in;
  const Kokkos::View<double***, Kokkos::LayoutRight> copy("copy", 64, 24, 24);
  for (int turn = 0; turn < 3; ++turn) deep_copy(copy, u);
  EXPECT_THAT(error_of(u), testing::AllOf(testing::Gt(0), testing::Le(tolerance)));
  EXPECT_EQ(store.stats().at(0).packing.bytes_in, packed);
  EXPECT_EQ(store.stats().at(0).unpacked, field_bytes);
}

TEST_F(WithATolerance, AHomeAndACheckpointAddNoError) {
  const TemporaryFolder folder;
  const Store home = Store::open("dir:" + folder.path().string());
  const Store store = Store::open("packed:8MiB, dir:" + folder.path().string());
  const Field u = field_in(store, 2 * field_bytes);
  const Kokkos::View<double***, Kokkos::LayoutRight> resident("resident", 64, 24, 24);
  Kokkos::deep_copy(resident, given);
  deep_copy(u, resident);
  const std::vector<double> seen = read_all(u);
  checkpoint_async(store, "run", 1, {{"u", u}}).wait();
  u.sync();
  EXPECT_EQ(read_all(Field::open(home, "u")), seen);
  const Field back = field_in(Store::open("packed:8MiB"), field_bytes / 8);
  restore(store, "run", {{"u", back}});
  EXPECT_EQ(read_all(back), seen);
}

TEST_F(WithATolerance, OneThatMeansNothingIsRefused) {
  const Store store = Store::open("packed:1MiB");
  for (const double bad : {-1e-9, std::nan(""), HUGE_VAL}) {
    EXPECT_THAT(
        thrown<UsageError>([&] { PagedView<float*>::create(store, "u", {9}, {.tolerance = bad}); }),
        mentions("the tolerance of 'u'"));
  }
  EXPECT_THAT(thrown<UsageError>([&] { Numbers::create(store, "u", {9}, {.tolerance = 1}); }),
              mentions("uint64", "float and double"));
  EXPECT_EQ(PagedView<float*>::create(store, "u", {9}, {.tolerance = 1}).size(), 9U);
}

}  // namespace larder::test
