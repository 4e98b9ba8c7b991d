#include <larder/store/store.hpp>

#include "core/device_memory.hpp"
#include "core/system/system.hpp"
#include "support/support.hpp"
#include "support/variable.hpp"

namespace larder::test {
namespace {

Settings settings_with(const char* name, const char* value) {
  const ScopedVariable variable(name, value);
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
  EXPECT_EQ(settings_with("LARDER_POOL_LIMIT", "'1\u00A0GiB'").pool_limit.of(400), GiB);
  EXPECT_EQ(settings_with("LARDER_TRACE", "a\u00A0b").trace, "a\u00A0b");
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

TEST(Settings, ReadBudgetsAsPeopleTypeThem) {
  using testing::FieldsAre;
  for (const char* const text :
       {"time step=2GiB,b@host=512", "time step=2GiB b@host=512",
        "time step = 2 GiB  b @ HOST = 512 B", "\"time step=2 G; b@host=512\"",
        "time step=2GiB\r\nb@host=512\r\n", "time step=2GiB\tb@host=512"}) {
    EXPECT_THAT(settings_with("LARDER_BUDGETS", text).budgets,
                testing::ElementsAre(FieldsAre("time step", 2 * GiB, std::nullopt),
                                     FieldsAre("b", 512, Where::host)))
        << text;
  }
  // A name may look like a unit, and may hold an equals sign.
  EXPECT_THAT(
      settings_with("LARDER_BUDGETS", "a=1 k=none n=3=2 @host=4").budgets,
      testing::ElementsAre(FieldsAre("a", 1, std::nullopt), FieldsAre("k", unlimited, std::nullopt),
                           FieldsAre("n=3", 2, std::nullopt), FieldsAre("", 4, Where::host)));
}

TEST(Settings, TakeNoFractionForBytes) {
  const CapturedMessages messages;
  for (const char* const name : {"LARDER_POOL_LIMIT", "LARDER_POOL_MAX_CACHED", "LARDER_LIMIT_HOST",
                                 "LARDER_LIMIT_DEVICE"}) {
    for (const auto& each : std::vector<std::array<const char*, 2>>{
             {"0.8", " 80%"}, {".07", " 7%"}, {"1.0", " 100%"}, {"1.5", " 1.5GiB"}}) {
      EXPECT_THAT(thrown<UsageError>([&] { settings_with(name, each[0]); }),
                  mentions(name, each[1]));
    }
    settings_with(name, "80");
    ASSERT_FALSE(messages.lines.empty());
    EXPECT_THAT(messages.lines.back(), mentions(name, "counts bytes", "80%"));
  }
  for (const auto& each :
       std::vector<std::array<const char*, 2>>{{"LARDER_POOL_MAX_BLOCK_SIZE", "0.5"},
                                               {"LARDER_MESSAGE_THRESHOLD", "0.5"},
                                               {"LARDER_JUMP_THRESHOLD", "0.5"},
                                               {"LARDER_BUDGETS", "a=0.5"},
                                               {"LARDER_BUDGETS", "a=0.5 b=1G"},
                                               {"LARDER_NODE_CACHE", "0.5"},
                                               {"LARDER_NODE_CACHE", "/scratch:.5"}}) {
    EXPECT_THAT(thrown<UsageError>([&] { settings_with(each[0], each[1]); }),
                mentions(each[0], "no unit"));
  }
  const ScopedSettings halved(settings_with("LARDER_STORE", "ram:0.5, spill"));
  EXPECT_THAT(thrown<UsageError>([] { Store::temporary(); }), mentions("LARDER_STORE", "no unit"));
}

TEST(Settings, SayWhatAPoolOfOneMeans) {
  const CapturedMessages messages;
  using Places = std::array<bool, 4>;
  for (const char* const text : {"on", "True", "yes", "15"}) {
    EXPECT_EQ(settings_with("LARDER_POOL", text).pool.values, (Places{true, true, true, true}));
  }
  EXPECT_EQ(settings_with("LARDER_POOL", "false").pool.values, Places{});
  EXPECT_EQ(settings_with("LARDER_POOL", "unified").pool.values,
            (Places{false, false, true, false}));
  EXPECT_THAT(messages.lines, testing::IsEmpty());
  EXPECT_EQ(settings_with("LARDER_POOL", "1").pool.values, (Places{false, false, true, false}));
  EXPECT_THAT(messages.lines,
              testing::ElementsAre(mentions("LARDER_POOL", "unified memory alone")));
}

TEST(Settings, SuggestTheNearestName) {
  const CapturedMessages messages;
  settings_with("LARDER_POOL_MAX_CACHE", "1G");
  settings_with("larder_limit_host", "1G");
  settings_with("Larder_ROOT", "/opt");
  EXPECT_THAT(messages.lines, testing::ElementsAre(mentions("did you mean LARDER_POOL_MAX_CACHED"),
                                                   mentions("did you mean LARDER_LIMIT_HOST")));
}

TEST(Settings, TakeAPercentageOfARanksHostMemory) {
  const ScopedVariable ranks("OMPI_COMM_WORLD_LOCAL_SIZE", "4");
  const std::size_t given = detail::host_memory().capacity(4);
  EXPECT_EQ(settings_with("LARDER_LIMIT_HOST", "100%").limit_host, given);
  EXPECT_EQ(settings_with("LARDER_LIMIT_HOST", " 50 % ").limit_host, given / 2);
  EXPECT_EQ(settings_with("LARDER_LIMIT_HOST", "3MiB").limit_host, 3 * MiB);
}

TEST(Settings, TakeAPercentageOfTheDeviceOnceItIsKnown) {
  const ScopedSettings limited(settings_with("LARDER_LIMIT_DEVICE", "25%"));
  Settings by_program = settings();
  EXPECT_EQ(by_program.limit_device, unlimited);
  detail::set_device_memory([] { return 8 * GiB; });
  EXPECT_EQ(settings().limit_device, 2 * GiB);
  configure(settings_with("LARDER_LIMIT_DEVICE", "50%"));
  EXPECT_EQ(settings().limit_device, 4 * GiB);

  by_program.limit_device = 5 * GiB;
  configure(by_program);
  EXPECT_EQ(settings().limit_device, 5 * GiB);
  by_program = settings();
  by_program.limit_device = unlimited;
  configure(by_program);
  EXPECT_EQ(settings().limit_device, unlimited);
  detail::set_device_memory(nullptr);
}

}  // namespace
}  // namespace larder::test
