#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <numeric>

#include <larder/spaces/field_pool.hpp>
#include <larder/spaces/mapped.hpp>
#include <larder/spaces/memory_resource.hpp>
#include <larder/spaces/unified.hpp>

#include "spaces/spaces_fixture.hpp"

namespace larder::test {
namespace {

using Kokkos::View;
using testing::ElementsAre;
using testing::FieldsAre;

TEST(MakeView, KeepsAStockTypeInThePool) {
  SKIP_WITHOUT_LEDGER();
  auto v = make_view<View<int*>>("made/v", 4);
  static_assert(std::is_same_v<decltype(v), View<int*>>);
  const auto h = make_view<View<int*, Kokkos::HostSpace>>(Kokkos::view_alloc("made/h"), 2);
  EXPECT_THAT(shelf("made").usage(Where::host), FieldsAre(8, 8, 1));
  number(v);
  resize(v, 6);
  EXPECT_THAT(values_of(v), ElementsAre(1, 2, 3, 4, 0, 0));
  EXPECT_THAT(shelf("made").usage(Where::device), FieldsAre(24, 40, 1));
  realloc(v, 10);
  EXPECT_THAT(values_of(v), testing::Each(0));
  EXPECT_THAT(shelf("made").usage(Where::device), FieldsAre(40, 40, 1));
}

TEST(MakeView, TellsTheLedgerTypeExtentsAndRegion) {
  SKIP_WITHOUT_LEDGER();
  const Kokkos::Profiling::ScopedRegion outer("step");
  const Kokkos::Profiling::ScopedRegion inner("flux");
  const auto view = make_view<View<float* [3], UnifiedSpace>>("told/q", 5);
  const Report report = take_report();
  EXPECT_THAT(
      report.places[Where::unified].live,
      ElementsAre(FieldsAre("told/q", "float", ElementsAre(5, 3), "step/flux", testing::_, 64)));
  const Report::Memory& host = report.memories.back();
  EXPECT_GT(host.used, 0U);
  EXPECT_GE(host.capacity, host.used);
}

TEST(MakeView, RefusalsChangeNothing) {
  using Matrix = View<double**, DeviceSpace>;
  auto kept = make_view<Matrix>("refused/kept", 2, 2);
  const Usage before = total(Where::device);
  const std::size_t live = pool_stats<DeviceSpace>().live;
  EXPECT_THAT(thrown<UsageError>([] { make_view<Matrix>("refused/wraps", 4 * GiB, 4 * GiB); }),
              mentions("'refused/wraps'", "overflows"));
  EXPECT_THAT(thrown<UsageError>([&] { resize(kept, -1, 2); }), mentions("negative"));
  EXPECT_THAT(thrown<OutOfMemory>([] { DeviceSpace().allocate("refused/raw", unlimited); }),
              mentions("'refused/raw'", "overflows"));
  EXPECT_THAT(thrown<OutOfMemory>([&] { resize(kept, GiB, MiB); }),
              mentions("memory is full", "idle"));
  {
    const ScopedSettings limited({.pool_limit = {.bytes = 8 * MiB}});
    EXPECT_THAT(thrown<OutOfMemory>([] { Matrix("over", MiB, 2); }), mentions("LARDER_POOL_LIMIT"));
  }
  {
    const Matrix empty("refused/empty", 0, 5);
  }
  EXPECT_THAT(total(Where::device), FieldsAre(before.live, before.peak, before.count));
  EXPECT_EQ(pool_stats<DeviceSpace>().live, live);
  number(kept);
  EXPECT_THAT(values_of(kept), ElementsAre(1, 2, 3, 4));
}

TEST(Budget, IsCheckedBeforeAllocating) {
  SKIP_WITHOUT_LEDGER();
  shelf("budgeted").set_budget(Where::device, MiB);
  const std::size_t slabs = pool_stats<DeviceSpace>().upstream_allocations;
  EXPECT_THROW((View<char*, DeviceSpace>("budgeted/x", GiB)), OutOfMemory);
  EXPECT_EQ(pool_stats<DeviceSpace>().upstream_allocations, slabs);
}

TEST(PoolSetting, TakesOneSpaceOutOfThePool) {
  const ScopedSettings unpooled({.pool = {{false, true, true, true}}});
  trim();
  {
    const View<char*, HostSpace> view("direct", 1000);
  }
  EXPECT_EQ(pool_stats<HostSpace>().reserved, 0U);
  {
    const View<char*, PinnedSpace> view("pooled", 1000);
  }
  EXPECT_GT(pool_stats<PinnedSpace>().reserved, 0U);
}

TEST(Mirror, IsTheViewItselfOrPinned) {
  const View<int**, DeviceSpace> u("mirrored/u", 2, 2);
  number(u);
  const auto h = mirror(u);
  Kokkos::deep_copy(h, u);
  EXPECT_EQ(h(1, 1), 4);
  EXPECT_EQ(h.data() == u.data(), !detail::has_device);
  EXPECT_EQ(shelf("mirrored").usage(Where::pinned).live,
            detail::has_device && detail::ledger_enabled ? 16U : 0U);
}

TEST(Unified, HintsLeaveTheValuesAlone) {
  const StackGuard guard;
  const View<int*, UnifiedSpace> view("hinted", 3);
  advise(view, Advice::prefer_device);
  prefetch(Exec(), view);
  number(view);
  prefetch_to_host(Exec(), view);
  EXPECT_THAT(values_of(view), ElementsAre(1, 2, 3));
}

TEST(MemoryResource, ServesHostContainers) {
  SKIP_WITHOUT_LEDGER();
  MemoryResource resource("pmr/cells");
  {
    std::pmr::vector<int> cells(1000, 3, &resource);
    EXPECT_EQ(std::accumulate(cells.begin(), cells.end(), 0), 3000);
    void* const aligned = resource.allocate(0, 8192);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(aligned) % 8192, 0U);
    resource.deallocate(aligned, 0, 8192);
  }
  EXPECT_THAT(shelf("pmr").usage(Where::host), FieldsAre(0, 4001, 0));
  EXPECT_THROW(MemoryResource("pmr/device", Where::device), UsageError);
}

TEST(FieldPool, ReordersBetweenEveryDirection) {
  // Groups of 4 pencils, the last of them padded.
  const FieldPool<int> fields("fields", {{4, 3, 9}, {4, 5, 6}, {4, 7, 4}, {3, 5, 7}});
  const auto start = fields.get_host("start", 3);
  number(start);
  const auto along_y = fields.get_host("y", 1);
  auto from = fields.get("x", 0);
  fields.copy(from, 0, start, 3);
  fields.copy(along_y, 1, from, 0);
  EXPECT_EQ(along_y((2 + 3 * 6) % 4, 4, (2 + 3 * 6) / 4), start(2, 4, 6));
  const auto along_z = fields.get("z", 2);
  const auto end = fields.get("end", 3);
  fields.copy(along_z, 2, along_y, 1);
  fields.copy(end, 3, along_z, 2);
  EXPECT_EQ(values_of(end), values_of(start));

  EXPECT_THAT(thrown<UsageError>([&] { fields.get("w", 4); }), mentions("'fields'", "0 to 3"));
  EXPECT_THAT(thrown<UsageError>([&] { fields.copy(end, 0, from, 0); }), mentions("3 x 5 x 7"));
}

TEST(FieldPool, StagesInItsOwnBlocksOnACpu) {
  if (detail::has_device) GTEST_SKIP() << "staging is pinned memory on a device";
  trim();
  const FieldPool<double> fields("staging", {{64, 128, 128}});
  fields.get("w", 0);
  const std::size_t reserved = pool_stats<DeviceSpace>().reserved;
  const auto staged = fields.get_host("w", 0);
  EXPECT_EQ(pool_stats<DeviceSpace>().reserved, reserved);
}

TEST(Mapped, KeepsTwoSidesAndFreesTheDeviceFirst) {
  SKIP_WITHOUT_LEDGER();
  const Mapped<int**> g("mapped/g", 2, 2);
  EXPECT_THAT(thrown<UsageError>([&] { g.to_device(); }), mentions("'mapped/g'", "not mapped"));
  g.host()(0, 0) = 9;
  g.map();
  EXPECT_THAT(thrown<UsageError>([&] { g.map(); }), mentions("mapped already"));
  EXPECT_THAT(values_of(g.device()), ElementsAre(9, 0, 0, 0));
  number(g.device());
  EXPECT_EQ(g.host()(1, 1), 0);
  g.to_host();
  EXPECT_EQ(g.host()(1, 1), 4);

  const ScopedSettings talkative({.messages = true, .message_threshold = 1});
  shelf("");
  const CapturedMessages messages;
  g.free();
  EXPECT_THAT(messages.lines, ElementsAre(mentions("freed", "device"), mentions("freed", "host")));
  EXPECT_THAT(thrown<UsageError>([&] { g.host(); }), mentions("freed"));
}

}  // namespace
}  // namespace larder::test
