// The packed tier, with and without a tolerance.

#include <cmath>
#include <cstring>
#include <random>

#include <larder/ledger/shelf.hpp>

#include "array/array_fixture.hpp"
#include "store/packing/packers.hpp"

namespace larder::test {
namespace {

using testing::Each;

template <class T>
std::vector<T> waves(std::size_t size, double phase = 0) {
  std::vector<T> values(size);
  for (std::size_t i = 0; i < size; ++i) {
    const auto along = [&](std::size_t step) { return static_cast<double>(i / step % 32) / 20; };
    values[i] = static_cast<T>(std::sin(along(1) + phase) * std::cos(along(32)) +
                               static_cast<double>(i >> 10) / 64);
  }
  return values;
}

std::vector<std::uint64_t> noise(std::size_t size) {
  std::vector<std::uint64_t> values(size);
  std::ranges::generate(values, std::mt19937_64(3));
  return values;
}

template <class T>
bool has_same_bits(const std::vector<T>& values, detail::ByteView bytes) {
  return std::ranges::equal(std::as_bytes(std::span(values)), bytes);
}

template <class T>
bool holds(const Store& store, const std::string& name, const std::vector<T>& values) {
  const Blob blob = store.get("t", name).value();
  return has_same_bits(values, {blob.data(), blob.size()});
}

/// An array of numbers, and what it has been given.
template <class T>
struct Numbers {
  Numbers(const Store& store, const Axes& shape, const Axes& page)
      : array(Array::create(
            store.tiers(), "x",
            {element_type_of<T>(), {shape, page, detail::c_order(shape.size()), sizeof(T)}})) {}

  detail::StridedSpan span_on(const Section& section, const std::vector<T>& values) const {
    return {detail::StridedBox::dense(section, array->grid().order(), sizeof(T)),
            reinterpret_cast<const std::byte*>(values.data())};
  }
  void write(const std::vector<T>& values, double tolerance) const {
    array->write(span_on(array->grid().whole(), values), tolerance);
  }
  std::vector<T> read() const {
    std::vector<T> values(array->grid().whole().size());
    array->read(span_on(array->grid().whole(), values));
    return values;
  }

  /// What is not finite must have its bits.
  double error_from(const std::vector<T>& given) const {
    const std::vector<T> found = read();
    double worst = 0;
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (has_same_bits<T>({given[i]}, std::as_bytes(std::span(&found[i], 1)))) continue;
      const double error = std::abs(static_cast<double>(found[i]) - static_cast<double>(given[i]));
      worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
    }
    return worst;
  }

  std::shared_ptr<Array> array;
};

#define SKIP_WITHOUT_ZFP() \
  if (!detail::has_rounding()) GTEST_SKIP() << "this build has no zfp"

TEST(Packed, AloneHoldsMoreThanItsSizeAndAnyBlob) {
  const Store store = Store::open(" Packed : 1 MiB ");
  const std::vector<float> smooth = waves<float>(1 << 15);
  for (int blob = 0; blob < 10; ++blob) store.put("t", std::to_string(blob), smooth);
  store.put("t", "noise", noise(999));
  store.put("t", "text", std::string_view("a few letters"));
  store.put("t", "none", std::string_view());
  EXPECT_TRUE(holds(store, "9", smooth));
  EXPECT_TRUE(holds(store, "noise", noise(999)));
  EXPECT_EQ(detail::text_of({store.get("t", "text").value().data(), 13}), "a few letters");
  EXPECT_TRUE(store.get("t", "none").value().empty());
  const TierStats tier = store.stats().at(0);
  EXPECT_EQ(tier.name, "packed");
  EXPECT_EQ(tier.unpacked, 10 * 128 * KiB + std::size_t{999} * 8 + 13);
  EXPECT_EQ(tier.packing.bytes_out, tier.used);
  EXPECT_GT(tier.packing.ratio(), 1.25);
  EXPECT_GT(tier.packing.pack_seconds * tier.packing.unpack_seconds, 0);
  EXPECT_THAT(thrown<StoreError>([&] { store.put("t", "9", noise(MiB / 8)); }),
              mentions("tier packed is full"));
  EXPECT_TRUE(holds(store, "9", smooth));
  store.erase("t");
  EXPECT_EQ(store.stats().at(0).used + store.stats().at(0).unpacked, 0U);
}

TEST(Packed, APageOfOneValueTakesOneElement) {
  const Store store = Store::open("packed:64");
  const Numbers<double> x(store, {4, 1000}, {1, 1000});
  x.write(std::vector(4000, -0.1), 0);
  EXPECT_EQ(store.stats().at(0).used, 32U);
  EXPECT_THAT(x.read(), Each(-0.1));
  std::vector<double> part(5);
  x.array->read(x.span_on({{2, 7}, {3, 12}}, part));
  EXPECT_THAT(part, Each(-0.1));
}

TEST(Packed, NoisePassesOnUnlessNothingElseHasRoom) {
  const TemporaryFolder folder;
  const Store store = Store::open("packed:4MiB, spill:" + folder.path().string() + ":1MiB");
  store.put("t", "first", noise(MiB / 8));
  EXPECT_THAT(store.stats(), testing::ElementsAre(testing::Field(&TierStats::used, 0),
                                                  testing::Field(&TierStats::used, MiB)));
  EXPECT_EQ(store.stats().at(0).packing.passed_on, 1U);
  store.put("t", "second", noise(MiB / 8));
  EXPECT_EQ(store.stats().at(0).used, MiB);
  EXPECT_TRUE(holds(store, "first", noise(MiB / 8)) && holds(store, "second", noise(MiB / 8)));
}

TEST(Packed, IsOnTheLedgerAndInTheReportByWhatItTakes) {
  SKIP_WITHOUT_LEDGER();
  const std::size_t before = shelf("larder/store").usage(Where::host).live;
  const Store store = Store::open("packed:1GiB");
  std::vector<std::uint32_t> counting(MiB / 4);
  for (std::uint32_t i = 0; i < counting.size(); ++i) counting[i] = i;
  for (int blob = 0; blob < 40; ++blob) store.put("t", std::to_string(blob), counting);
  const std::size_t held = shelf("larder/store").usage(Where::host).live - before;
  EXPECT_GE(held, store.stats().at(0).used);
  EXPECT_LE(held, store.stats().at(0).used + 2 * MiB);
  EXPECT_LT(held, 10 * MiB);
  EXPECT_GE(take_report().packing.bytes_in, 40 * MiB);
  std::ostringstream text;
  report(text);
  EXPECT_THAT(text.str(), mentions("Packed tiers", "ratio", "unpacking"));
}

template <class T>
class Tolerance : public testing::Test {};
using FloatingTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(Tolerance, FloatingTypes, );

TYPED_TEST(Tolerance, HoldsFourTimesTheTier) {
  SKIP_WITHOUT_ZFP();
  const auto given = waves<TypeParam>(std::size_t{64} * 32 * 32);
  const Store store = Store::open("packed:" + std::to_string(given.size() * sizeof(TypeParam) / 4));
  const Numbers<TypeParam> x(store, {64, 32, 32}, {8, 32, 32});
  x.write(given, 3e-4);
  EXPECT_THAT(x.error_from(given), testing::AllOf(testing::Gt(0), testing::Le(3e-4)));
}

TYPED_TEST(Tolerance, BoundsEveryElementOfAnyPage) {
  using Limits = std::numeric_limits<TypeParam>;
  const std::array odd{
      Limits::quiet_NaN(), -Limits::signaling_NaN(), Limits::infinity(),   -Limits::infinity(),
      Limits::max(),       Limits::lowest(),         Limits::denorm_min(), TypeParam{1e20F}};
  std::mt19937 random(11);
  for (int turn = 0; turn < 200; ++turn) {
    Axes shape;
    Axes page;
    for (std::size_t axis = 0, rank = 1 + random() % 4; axis < rank; ++axis) {
      shape.push_back(1 + random() % (rank == 1 ? 3000 : 48 / rank));
      page.push_back(1 + random() % shape[axis]);
    }
    auto given = waves<TypeParam>(shape.product(), turn);
    for (std::size_t i = random() % 4; i > 0; --i)
      given[random() % given.size()] = odd.at(random() % odd.size());
    const double tolerance = std::pow(10.0, 2 - static_cast<int>(random() % 20));
    const Numbers<TypeParam> x(Store::open("packed:8MiB"), shape, page);
    x.write(given, tolerance);
    ASSERT_LE(x.error_from(given), tolerance) << "turn " << turn;
  }
}

TYPED_TEST(Tolerance, AFieldWithAMaskOfNansIsStillRounded) {
  SKIP_WITHOUT_ZFP();
  auto given = waves<TypeParam>(std::size_t{16} * 32 * 32);
  std::fill_n(given.begin() + 4096, 3000, std::numeric_limits<TypeParam>::quiet_NaN());
  const Store store = Store::open("packed:1MiB");
  const Numbers<TypeParam> x(store, {16, 32, 32}, {16, 32, 32});
  x.write(given, 1e-3);
  EXPECT_LE(x.error_from(given), 1e-3);
  EXPECT_GT(store.stats().at(0).packing.ratio(), 4);
}

TEST(Packed, MovingAPageRoundsItOnceAtMost) {
  SKIP_WITHOUT_ZFP();
  const Store store = Store::open("ram:1MiB, packed:1MiB");
  const Numbers<double> x(store, {16, 32, 32}, {8, 32, 32});
  const auto given = waves<double>(std::size_t{16} * 32 * 32);
  x.write(given, 1e-3);
  EXPECT_EQ(x.error_from(given), 0);
  EXPECT_EQ(store.stats().at(1).packing.pack_seconds, 0);
  const auto move_to = [&](std::size_t tier) {
    store.rescore("x", store.stats().at(tier).score);
    store.settle();
    EXPECT_EQ(store.stats().at(tier).blobs, 2U);
  };
  move_to(1);
  const std::vector<double> rounded = x.read();
  EXPECT_THAT(x.error_from(given), testing::AllOf(testing::Gt(0), testing::Le(1e-3)));
  move_to(0);
  move_to(1);
  EXPECT_EQ(x.read(), rounded);
}

TEST(Packed, AHomeGetsWhatIsRead) {
  const TemporaryFolder folder;
  const std::string home = "dir:" + folder.path().string();
  const Numbers<double> x(Store::open("packed:1MiB, " + home), {16, 32, 32}, {8, 32, 32});
  x.write(waves<double>(std::size_t{16} * 32 * 32), 1e-2);
  x.array->sync();
  x.array->write(x.span_on({{3, 0, 0}, {5, 32, 32}}, waves<double>(2048, 1)), 1e-2);
  const std::vector<double> seen = x.read();
  x.array->sync();
  std::vector<double> saved(seen.size());
  Array::open(Store::open(home).tiers(), "x")->read(x.span_on(x.array->grid().whole(), saved));
  EXPECT_EQ(saved, seen);
  EXPECT_EQ(x.read(), seen);
}

}  // namespace
}  // namespace larder::test
