#include "core/json_text.hpp"
#include "core/system/system.hpp"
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
      {"1E", GiB * GiB},
      {"1e3 kB", 1'000'000},
      {"9007199254740993", 9'007'199'254'740'993}};
  for (const auto& [text, bytes] : sizes) EXPECT_EQ(parse_size(text), bytes) << text;
}

TEST(Size, RefusesTheRest) {
  for (const char* text : {"", "GiB", "-1", "1,5G", "1 000", "12 parsecs", "nan", "inf", "1GiBs"}) {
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

Settings settings_with(const char* name, const char* value) {
  ::setenv(name, value, 1);
  const std::unique_ptr<const char, int (*)(const char*)> unset(name, ::unsetenv);
  return Settings::from_environment();
}

TEST(Settings, ComeFromTheEnvironment) {
  // In the order host, device, unified, pinned.
  using Places = std::array<bool, 4>;
  EXPECT_EQ(settings_with("LARDER_POOL", "3").pool.values, (Places{false, true, true, false}));
  EXPECT_EQ(settings_with("LARDER_POOL", "Host, pinned").pool.values,
            (Places{true, false, false, true}));
  EXPECT_EQ(settings_with("LARDER_POOL", "0").pool.values, Places{});
  EXPECT_EQ(settings_with("LARDER_POOL_MAX_CACHED", "25 %").pool_max_cached.of(400), 100U);
  EXPECT_EQ(settings_with("LARDER_POOL_LIMIT", "1 GiB").pool_limit.of(400), GiB);
  EXPECT_EQ(settings_with("LARDER_SYNC", "STRICT").sync, Sync::strict);
  EXPECT_TRUE(settings_with("LARDER_CHECK", "yes").check);
  EXPECT_FALSE(settings_with("LARDER_CHECK", "").check);
  EXPECT_EQ(settings_with("LARDER_PAGING_TIMEOUT", "0.5s").paging_timeout, 0.5);
  const auto budgets = settings_with("LARDER_BUDGETS", "solver = 2GiB, io/out@host=1k,").budgets;
  ASSERT_EQ(budgets.size(), 2U);
  EXPECT_THAT(budgets[0], testing::FieldsAre("solver", 2 * GiB, std::nullopt));
  EXPECT_THAT(budgets[1], testing::FieldsAre("io/out", KiB, Where::host));
}

TEST(Settings, NameABadValueAndWhatIsAccepted) {
  const std::vector<std::array<const char*, 3>> cases{
      {"LARDER_POOL", "16", "1, 2, 4 and 8"},
      {"LARDER_SYNC", "fast", "deferred or strict"},
      {"LARDER_PRINT_LEVEL", "5", "0, 1, 2, 3 or 4"},
      {"LARDER_CHECK", "maybe", "on, off"},
      {"LARDER_POOL_MAX_CACHED", "120%", "100%"},
      {"LARDER_LIMIT_HOST", "lots", "1.5 GiB"},
      {"LARDER_PAGING_TIMEOUT", "0", "positive"},
      {"LARDER_BUDGETS", "a=1G,b", "the part 'b'"},
      {"LARDER_BUDGETS", "a=1G,b=big", "'big' is not a size"},
      {"LARDER_BUDGETS", "a@gpu=1G", "'gpu' is not a place"}};
  for (const auto& each : cases) {
    EXPECT_THAT(thrown<UsageError>([&] { settings_with(each[0], each[1]); }),
                mentions(each[0], each[1], each[2]));
  }
}

TEST(Settings, SuggestTheNearestName) {
  const CapturedMessages messages;
  settings_with("LARDER_POOL_MAX_CACHE", "1G");
  EXPECT_THAT(messages.lines,
              testing::ElementsAre(mentions("did you mean LARDER_POOL_MAX_CACHED")));
}

TEST(System, TakesTheTightestCgroup) {
  const TemporaryFolder root;
  root.write("proc/meminfo", "MemTotal: 8000 kB\nMemFree: 1 kB\nMemAvailable: 6000 kB\n");
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  root.write("sys/fs/cgroup/job/memory.max", "1000000\n");
  root.write("sys/fs/cgroup/job/memory.current", "700000\n");
  root.write("sys/fs/cgroup/job/memory.stat", "anon 500000\ninactive_file 200000\n");
  EXPECT_THAT(detail::host_memory(root.path()), testing::FieldsAre(8000 * KiB, 1'000'000, 500'000));
}

}  // namespace
}  // namespace larder::test
