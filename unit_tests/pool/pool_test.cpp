// The faults that users of other pools have met.

#include <cmath>
#include <random>
#include <thread>

#include "pool/pool_fixture.hpp"

namespace larder::test {
namespace {

using detail::Block;

class PoolTest : public testing::Test, public SimulatedPool {};

TEST_F(PoolTest, GrowsRatherThanReusingWhatAKernelStillReads) {
  Block* const first = take(2 * MiB);
  const std::byte* const address = first->address();
  const auto kernel = gpu->launch(1);
  give(first);
  EXPECT_NE(take(2 * MiB)->address(), address);
  EXPECT_TRUE(gpu->is_running(kernel));
  gpu->finish_one(1);
  EXPECT_EQ(take(2 * MiB)->address(), address);
  EXPECT_EQ(gpu->calls.waits, 0);
}

TEST(Pool, HostVisibleBlocksWaitForEveryDeviceInUse) {
  for (const Where where : {Where::pinned, Where::unified}) {
    SimulatedPool sim(where);
    sim.devices.note_in_use(1);
    Block* const buffer = sim.take(128 * MiB);
    const std::byte* const address = buffer->address();
    const auto copy = sim.gpu->launch(3, 1);
    sim.give(buffer);
    EXPECT_TRUE(sim.gpu->is_running(copy));
    EXPECT_EQ(sim.take(128 * MiB)->address(), address);
    EXPECT_FALSE(sim.gpu->is_running(copy));
  }
}

TEST_F(PoolTest, DeviceBlocksWaitForTheirOwnDeviceAlone) {
  devices.note_in_use(1);
  const auto elsewhere = gpu->launch(0, 1);
  give(take(128 * MiB));
  take(128 * MiB);
  EXPECT_TRUE(gpu->is_running(elsewhere));
  EXPECT_EQ(gpu->calls.allocations, 1);
}

TEST_F(PoolTest, AnOrderedBlockGoesAtOnceToItsOwnStreamAlone) {
  Block* const block = take(2 * MiB);
  const std::byte* const address = block->address();
  gpu->launch(7);
  give(block, 7);
  EXPECT_EQ(take(2 * MiB, 7), block);
  EXPECT_EQ(gpu->calls.markers, 0);
  give(block, 7);
  EXPECT_NE(take(2 * MiB, 8)->address(), address);
  EXPECT_NE(take(2 * MiB)->address(), address);
}

TEST_F(PoolTest, ManySmallBlocksMakeRoomForOneOfNearlyTheLimit) {
  settings.pool_limit = {.bytes = 256 * MiB};
  std::vector<Block*> small(600);
  for (Block*& block : small) block = take(300 * KiB);
  gpu->launch(0);
  for (Block* const block : small) give(block);
  EXPECT_NE(take(255 * MiB), nullptr);
  EXPECT_LE(pool.stats().peak_reserved, 256 * MiB);
}

TEST_F(PoolTest, ASmallBlockDoesNotPinALargeSlab) {
  gpu->capacity = 10 * GiB;
  give(take(6 * GiB));
  const Block* const lasting = take(KiB);
  EXPECT_NE(take(9 * GiB), nullptr);
  EXPECT_LT(lasting->slab->bytes, GiB);
}

TEST(Pool, NoBlockPinsASlabThatIsMuchOfTheLimit) {
  for (const std::size_t lasting : {std::size_t{8}, MiB, 65 * MiB}) {
    SimulatedPool sim;
    sim.settings.pool_limit = {.bytes = 4 * GiB};
    sim.give(sim.take(lasting == 8 ? 4 * GiB : 3 * GiB));

    ASSERT_NE(sim.take(lasting), nullptr);
    EXPECT_NE(sim.take(3900 * MiB), nullptr) << lasting;
  }
}

TEST_F(PoolTest, AGrowingViewLeavesNoOldSizesBehind) {
  std::size_t peak_live = 0;
  Block* view = take(MiB);
  for (std::size_t bytes = MiB; bytes < 2 * GiB; bytes += bytes / 10) {
    Block* const larger = take(bytes);
    peak_live = std::max(peak_live, pool.stats().live);
    give(std::exchange(view, larger));
    ASSERT_LE(pool.stats().peak_reserved, peak_live + peak_live / 4 + 4 * MiB);
  }
}

TEST(Pool, JustOverAPowerOfTwoDoesNotReserveDouble) {
  for (const std::size_t bytes : {64 * KiB + 1, MiB + 1, 2 * MiB + 1, GiB + 1}) {
    SimulatedPool sim;
    while (sim.pool.stats().live < GiB) sim.take(bytes);
    EXPECT_LT(sim.pool.stats().reserved, sim.pool.stats().live / 4 * 5) << bytes;
  }
}

TEST_F(PoolTest, ChurnStaysCompactAndStopsCallingTheDriver) {
  std::mt19937 random(1);
  std::uniform_real_distribution<> exponent(8, 24);
  std::vector<Block*> live(1000);
  std::size_t peak_live = 0;
  int warm_calls = 0;
  for (int step = 0; step < 100'000; ++step) {
    Block*& block = live[random() % live.size()];
    if (block != nullptr) give(block);
    block = take(static_cast<std::size_t>(std::exp2(exponent(random))));
    peak_live = std::max(peak_live, pool.stats().live);
    if (step == 50'000) warm_calls = gpu->calls.allocations;
  }
  EXPECT_LE(pool.stats().peak_reserved, peak_live + peak_live / 4);
  EXPECT_LE(gpu->calls.allocations - warm_calls, 2);
}

TEST(Pool, UnfencedStepsRunAheadByABoundedAmount) {
  for (const bool has_markers : {true, false}) {
    for (const std::size_t bytes : {8 * KiB, MiB, 16 * MiB, 64 * MiB, 256 * MiB}) {
      SimulatedPool sim;
      sim.gpu->has_markers = has_markers;
      SimulatedDevice::Calls warm;
      int warm_drains = 0;
      for (int step = 0; step < 2000; ++step) {
        const std::array temporaries{sim.take(bytes), sim.take(bytes), sim.take(bytes)};
        sim.gpu->launch(0);
        for (Block* const block : temporaries) sim.give(block);
        if (step == 1000) std::tie(warm, warm_drains) = std::pair(sim.gpu->calls, sim.gpu->drains);
      }
      EXPECT_LE(sim.pool.stats().peak_reserved, 3 * bytes * 9 / 4 + 256 * MiB) << bytes;
      EXPECT_EQ(sim.gpu->calls.allocations, warm.allocations) << bytes;
      EXPECT_EQ(sim.gpu->calls.frees, warm.frees) << bytes;
      EXPECT_LE(sim.gpu->drains - warm_drains, bytes <= 16 * MiB ? 340 : 1000) << bytes;
    }
  }
}

TEST_F(PoolTest, IdleMemoryIsBoundedAndTrimmed) {
  settings.pool_max_cached = {.bytes = 100 * MiB};
  const std::array blocks{take(80 * MiB), take(80 * MiB), take(80 * MiB)};
  for (Block* const block : blocks) give(block);
  EXPECT_EQ(gpu->used(), 80 * MiB);
  EXPECT_EQ(pool.trim(), 80 * MiB);
  EXPECT_EQ(gpu->used(), 0U);
}

TEST_F(PoolTest, ALargeBlockBypassesThePoolButNotTheRule) {
  settings.pool_max_block_size = MiB;
  Block* const block = take(MiB + 1);
  const auto kernel = gpu->launch(0);
  give(block);
  EXPECT_FALSE(gpu->is_running(kernel));
  EXPECT_EQ(gpu->used(), 0U);
}

TEST_F(PoolTest, StrictFreesWait) {
  settings.sync = Sync::strict;
  const auto kernel = gpu->launch(0);
  give(take(1));
  EXPECT_FALSE(gpu->is_running(kernel));
}

TEST_F(PoolTest, ACaptureSeesNoMarkerAndNoFree) {
  settings.sync = Sync::strict;
  settings.pool_max_cached = {.bytes = 0};
  devices.begin_capture();
  for (int i = 0; i < 5; ++i) give(take(128 * MiB));
  EXPECT_EQ(pool.trim(), 0U);
  EXPECT_THAT(gpu->calls, testing::FieldsAre(5, 0, 0, 0));
  devices.end_capture();
  EXPECT_EQ(pool.trim(), 640 * MiB);
}

TEST_F(PoolTest, FailuresLeaveTheCountsAlone) {
  gpu->capacity = 8 * MiB;
  Block* const block = take(2 * MiB);
  EXPECT_EQ(take(7 * MiB), nullptr);
  EXPECT_EQ(take(unlimited), nullptr);
  give(block);
  gpu->broken = true;
  EXPECT_THROW(take(2 * MiB), Error);
  gpu->broken = false;
  EXPECT_THAT(pool.stats(), testing::FieldsAre(0, 2 * MiB, 2 * MiB, 1, 0, 2 * MiB, 0));
  EXPECT_NE(take(8 * MiB), nullptr);
}

TEST_F(PoolTest, ALateFreeCallsNoDriver) {
  settings.pool_max_cached = {.bytes = 0};
  Block* const block = take(MiB);
  pool.close();
  gpu->calls = {};
  give(block);
  EXPECT_THAT(gpu->calls, testing::FieldsAre(0, 0, 0, 0));
}

TEST_F(PoolTest, ThreadsShareALimitAndFreeEachOthersBlocks) {
  settings.pool_limit = {.bytes = 64 * MiB};
  std::array<std::atomic<Block*>, 4> passed{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (unsigned id = 0; id < 4; ++id) {
      threads.emplace_back([&, id] {
        std::mt19937 random(id);
        for (int step = 0; step < 3000; ++step) {
          Block* const block = take(1 + random() % (2 * MiB));
          ASSERT_NE(block, nullptr);
          if (Block* const other = passed[random() % 4].exchange(block)) give(other);
        }
      });
    }
  }
  for (Block* const block : passed) give(block);
  pool.trim();
  EXPECT_EQ(gpu->used(), 0U);
}

}  // namespace
}  // namespace larder::test
