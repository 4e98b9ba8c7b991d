#include "core/json_text.hpp"
#include "core/system/workers.hpp"
#include "core/text.hpp"
#include "support/support.hpp"

namespace larder::test {
namespace {

TEST(Size, ReadsWhatPeopleWrite) {
  const std::vector<std::pair<const char*, std::size_t>> sizes{
      {"1048576", MiB},
      {"1e9", 1'000'000'000},
      {"512M", 512 * MiB},
      {"4Gi", 4 * GiB},
      {"1.5 GiB", 3 * GiB / 2},
      {"2gb", 2'000'000'000},
      {" 7 b\r\n", 7},
      {"0", 0},
      {".5k", 512},
      {"6871947673.6", 6'871'947'674},
      {"0.0", 0},
      {"1E", GiB * GiB},
      {"1e3 kB", 1'000'000},
      {"9007199254740993", 9'007'199'254'740'993}};
  for (const auto& [text, bytes] : sizes) EXPECT_EQ(parse_size(text), bytes) << text;
}

TEST(Size, RefusesTheRest) {
  for (const char* text : {"", "GiB", "-1", "1,5G", "1 000", "12 parsecs", "nan", "inf", "1GiBs",
                           "0.8", "1.0", "8e-1", "1.5", "16.0"}) {
    EXPECT_THAT(thrown<UsageError>([&] { parse_size(text); }), mentions("is not a size", text));
  }
  for (const char* text : {"5EiB", "1e30", "99999999999999999999", "1e999"}) {
    EXPECT_THAT(thrown<UsageError>([&] { parse_size(text); }), mentions("overflows", text));
  }
}

TEST(Size, IsWrittenToThreeFigures) {
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size(3 * GiB / 2), "1.50 GiB");
  EXPECT_EQ(format_size(unlimited), "16.0 EiB");
}

TEST(Text, StaysText) {
  EXPECT_EQ(detail::printable("é\n\x1b[2J\xff\xc0\x80"), "é\\x0a\\x1b[2J\\xff\\xc0\\x80");
  std::string accents;
  for (int i = 0; i < 200; ++i) accents += "é";
  EXPECT_THAT(detail::printable(detail::shorten(accents)), testing::EndsWith("é..."));
}

TEST(Json, AMemberIsFoundAtTheTopAlone) {
  const auto type_in = [](std::string_view json) { return detail::string_member(json, "type"); };
  EXPECT_EQ(type_in(R"({"a": [NaN, -Infinity, "\"NaN"], "b": {"type": "x"}, "type": "y"})"), "y");
  EXPECT_EQ(type_in(R"({"b": {"type": "x"}})"), std::nullopt);
  EXPECT_EQ(type_in(R"({"type": 1})"), std::nullopt);
  EXPECT_EQ(type_in(R"({"type": "x\)"), std::nullopt);
  EXPECT_EQ(type_in(std::string(100'000, '[')), std::nullopt);
}

TEST(Workers, ThrowTheFirstFailureOnceAndGoOn) {
  detail::Workers workers(1);
  int ran = 0;
  workers.hint([] { throw StoreError("a hint"); });
  workers.post([] { throw StoreError("first"); });
  workers.post([] { throw StoreError("second"); });
  workers.post([&] { ++ran; });
  EXPECT_THAT(thrown<StoreError>([&] { workers.wait(); }), mentions("first"));
  EXPECT_EQ(ran, 1);
  EXPECT_NO_THROW(workers.wait());
}

TEST(Workers, StopAtAFailureUnlessAllAreToBeTried) {
  std::atomic<std::size_t> calls{0};
  const auto work = [&](std::size_t index) {
    ++calls;
    if (index >= 3) throw StoreError(detail::concat("call ", index));
  };
  EXPECT_THAT(thrown<StoreError>([&] { detail::in_parallel(100, work, 1); }), mentions("call 3"));
  EXPECT_EQ(calls.exchange(0), 4U);
  EXPECT_THROW(detail::in_parallel(100, work, 4), StoreError);
  EXPECT_LE(calls.exchange(0), 3U + 4U);
  EXPECT_THROW(detail::try_all(100, work, 4), StoreError);
  EXPECT_EQ(calls, 100U);
}

}  // namespace
}  // namespace larder::test
