// What crosses the bus, and from which memory.

#include "paged/device/device_fixture.hpp"
#include "paged/loops/delayed_queue.hpp"

namespace larder::test {

TEST_F(OnDevice, TheHostTakesFramesThroughPinnedMemory) {
  const Store store = Store::open("ram:8MiB");
  const auto y = Numbers::create(store, "y", {6 * page_size + 5}, shared_frames(64));
  add_now(y, 3);
  gpu().take_record();
  EXPECT_THAT(read_all(y), testing::Each(3));
  y.sync();
  EXPECT_LT(gpu().take_record().pageable_bytes, 256U);  // Single words.
  EXPECT_THAT(stored(store, y), testing::Each(3));
}

TEST_F(OnDevice, ACheckLetsTeamsReadTheRamTierItself) {
  const auto y = Numbers::create(Store::open("ram:8MiB"), "y", {8 * page_size}, shared_frames(2));
  const auto is_lent = [&] {
    std::vector<Number> staging(page_size);
    // Two pages stay in the cache, and which depends on the threads.
    return std::ranges::any_of(std::array<std::size_t, 3>{0, 1, 2}, [&](std::size_t page) {
      return y.handle()
                 .array()
                 .array()
                 .offer(page, reinterpret_cast<std::byte*>(staging.data()))
                 .lease != nullptr;
    });
  };
  add_now(y, 3);
  EXPECT_FALSE(is_lent());
  y.check();
  EXPECT_TRUE(is_lent());
}

TEST_F(OnDevice, LargePagesHaveSixteenSlotsWhereTheLimitAllows) {
  const auto slots_for = [](std::size_t frames, std::size_t bytes) {
    const auto y = Numbers::create(Store::open("ram:1MiB"), "y", {1}, shared_frames(frames, bytes));
    const detail::Cache& cache = y.handle().array().cache();
    return cache.get(&cache.state()->mailbox.slot_count);
  };
  {
    const ScopedSettings roomy({.limit_host = 4 * GiB});
    EXPECT_EQ(slots_for(20, 16 * MiB), 16U);
    EXPECT_EQ(slots_for(3, 16 * MiB), 3U);
    EXPECT_EQ(slots_for(300, 256 * KiB), 128U);
  }
  trim();
  const ScopedSettings tight({.limit_host = 512 * MiB});
  EXPECT_EQ(slots_for(20, 16 * MiB), 4U);
}

TEST_F(OnDevice, AnOrdinaryViewCrossesInPinnedSlices) {
  SKIP_WITHOUT_LEDGER();
  const SimulatedBus bus;
  std::vector<std::uint8_t> host(9 * MiB + 3);
  for (std::size_t i = 0; i < host.size(); ++i) host[i] = static_cast<std::uint8_t>(i % 251);
  std::vector<std::uint8_t> device(host.size());
  std::vector<std::uint8_t> back(host.size());
  detail::copy_to_device(device.data(), host.data(), host.size());
  detail::copy_from_device(back.data(), device.data(), host.size());
  EXPECT_TRUE(device == host && back == host);
  EXPECT_THAT(shelf("larder").usage(Where::pinned).peak, testing::Ge(2 * MiB));
}

// The figures are an H100's, where 188 registers allow 320 threads.
TEST(Occupancy, FollowsRegistersAndScratchMemory) {
  const detail::Runtime::Multiprocessors h100{132, 2048, 1024, 228 * KiB};
  EXPECT_EQ(h100.teams_at_once(128, 0, 1024), 2112U);
  EXPECT_EQ(h100.teams_at_once(128, 0, 320), 264U);
  EXPECT_EQ(h100.teams_at_once(128, 48 * KiB, 1024), 528U);
  EXPECT_EQ(h100.teams_at_once(512, 0, 320), 132U);
}

}  // namespace larder::test
