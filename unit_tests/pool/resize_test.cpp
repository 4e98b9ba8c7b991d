// Blocks that grow in place, on a simulated device with virtual memory.

#include "pool/pool_fixture.hpp"

namespace larder::test {

struct MappedBlock : testing::Test, SimulatedPool {
  using Refit = detail::Pool::Refit;

  detail::Block* take_resizable(std::size_t bytes) {
    return pool.allocate({.bytes = bytes, .resizable = true}, settings);
  }
  Refit resize(detail::Block* block, std::size_t bytes) {
    return pool.resize(block, {.bytes = bytes}, settings);
  }
};

TEST_F(MappedBlock, GrowsAtItsAddressIntoAllOfTheMemory) {
  gpu->capacity = GiB;
  give(take(200 * MiB));
  detail::Block* const block = take_resizable(512 * MiB);
  const std::byte* const address = block->address();
  for (const std::size_t bytes : {600 * MiB + 1, GiB}) {
    ASSERT_EQ(resize(block, bytes), Refit::done);
    EXPECT_EQ(block->address(), address);
    EXPECT_TRUE(gpu->is_mapped(address, bytes));
    EXPECT_EQ(std::pair(pool.stats().live, pool.stats().reserved), std::pair(bytes, gpu->used()));
  }
  give(block);
  EXPECT_EQ(std::tuple(gpu->used(), gpu->reserved_ranges, gpu->bad_unmappings),
            std::tuple(0U, 0, 0));
}

TEST_F(MappedBlock, GivesMemoryBackOnlyAfterTheKernels) {
  detail::Block* const block = take_resizable(512 * MiB);
  gpu->launch(1);
  ASSERT_EQ(resize(block, 100 * MiB), Refit::done);
  EXPECT_EQ(gpu->used(), 128 * MiB);
  gpu->launch(2);
  give(block);
  EXPECT_EQ(std::pair(gpu->used(), gpu->bad_unmappings), std::pair(std::size_t{0}, 0));
}

TEST_F(MappedBlock, StaysAsItWasWhenTheMemoryIsFull) {
  gpu->capacity = GiB;
  detail::Block* const other = take(400 * MiB);
  detail::Block* const block = take_resizable(512 * MiB);
  EXPECT_EQ(resize(block, 700 * MiB), Refit::no_room);
  EXPECT_EQ(std::pair(gpu->used(), pool.stats().live), std::pair(912 * MiB, 912 * MiB));
  EXPECT_TRUE(gpu->is_mapped(block->address(), 512 * MiB));
  give(other);
  EXPECT_EQ(resize(block, 700 * MiB), Refit::done);
  give(block);
}

TEST_F(MappedBlock, OtherBlocksStayInOneAllocationOfTheDriver) {
  give(take_resizable(100 * MiB));
  detail::Block* const block = take(100 * MiB);
  EXPECT_TRUE(gpu->in_one_allocation(block->address(), 100 * MiB));
  EXPECT_EQ(resize(block, 200 * MiB), Refit::impossible);
  give(block);
}

TEST_F(MappedBlock, IsNotResizedInACaptureOrOnADeviceWithoutVirtualMemory) {
  detail::Block* const block = take_resizable(100 * MiB);
  devices.begin_capture();
  EXPECT_EQ(resize(block, 50 * MiB), Refit::impossible);
  devices.end_capture();
  give(block);

  gpu->has_virtual_memory = false;
  detail::Pool plain(devices.make_upstream(Where::device, 0));
  detail::Block* const ordinary = plain.allocate({.bytes = 100 * MiB, .resizable = true}, settings);
  EXPECT_TRUE(gpu->in_one_allocation(ordinary->address(), 100 * MiB));
  plain.release(ordinary, 0, settings);
}

}  // namespace larder::test
