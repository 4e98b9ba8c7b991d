// The preloaded library's CUDA and HIP stand-ins, with a pool on the simulated device behind them.

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <map>

#include "mock_spaces.hpp"
#include "pool/pool.hpp"
#include "spaces/stock_pool.hpp"
#include "support/simulated_device.hpp"

namespace larder::test {
namespace {

struct SimulatedStockPool {
  SimulatedBackend backend;
  detail::Pool pool{backend.devices.make_upstream(Where::device, 0)};
  std::map<void*, detail::Block*> blocks;
  detail::StockRequest last;
};

SimulatedStockPool* simulated = nullptr;

constexpr detail::StockPool stock_pool{[](const detail::StockRequest& request) -> void* {
                                         simulated->last = request;
                                         if (request.data_bytes == 0) return nullptr;
                                         detail::Block* const block = simulated->pool.allocate(
                                             {.bytes = request.bytes}, settings());
                                         simulated->blocks[block->address()] = block;
                                         return block->address();
                                       },
                                       [](const char* /*label*/, void* address) {
                                         const auto found = simulated->blocks.extract(address);
                                         if (found)
                                           simulated->pool.release(found.mapped(), 0, settings());
                                         return !found.empty();
                                       }};

class Interposers : public testing::Test {
 protected:
  void SetUp() override {
    attach = reinterpret_cast<decltype(attach)>(::dlsym(RTLD_DEFAULT, "larder_attach_stock_pool"));
    if (attach == nullptr) GTEST_FAIL() << "run it through CTest, which preloads the library";
    simulated = &state;
  }
  void TearDown() override {
    if (attach != nullptr) attach(nullptr);
  }

  template <class Space>
  void expect_pooled_only_once_attached(Where where) {
    const Space space;
    attach(nullptr);
    void* const early = space.allocate("early", 1128, 1000);
    EXPECT_EQ(Kokkos::mock_bytes(), 1128U);

    attach(&stock_pool);
    void* const pooled = space.allocate("pooled", 2128, 2000);
    EXPECT_EQ(state.last.where, where);
    EXPECT_EQ(state.last.space, &space);
    EXPECT_STREQ(state.last.label, "pooled");
    EXPECT_EQ(state.last.data_bytes, 2000U);
    EXPECT_TRUE(state.backend.gpu->in_one_allocation(static_cast<std::byte*>(pooled), 2128));
    void* const declined = space.allocate("scratch", 64, 0);
    EXPECT_EQ(Kokkos::mock_bytes(), 1128U + 64);

    space.deallocate("early", early, 1128, 1000);
    space.deallocate(declined, 64);
    space.deallocate(pooled, 2128);
    EXPECT_EQ(Kokkos::mock_bytes(), 0U);
    EXPECT_EQ(state.pool.stats().live, 0U);
  }

  template <class Space>
  void expect_no_reuse_under_a_kernel() {
    attach(&stock_pool);
    const Space space;
    const typename Space::execution_space instance;
    constexpr std::size_t bytes = 4 * detail::MiB;
    std::map<void*, SimulatedDevice::Kernel> last_use;
    const int allocations_before = state.backend.gpu->calls.allocations;
    for (int step = 0; step < 200; ++step) {
      void* const address = space.allocate(instance, "temporary", bytes, bytes - 128);
      ASSERT_EQ(state.last.instance, &instance);
      ASSERT_FALSE(state.backend.gpu->is_running(last_use[address]));
      last_use[address] = state.backend.gpu->launch(step % 3);
      space.deallocate("temporary", address, bytes, bytes - 128);
    }
    EXPECT_LE(state.backend.gpu->calls.allocations - allocations_before, 10);
    EXPECT_EQ(Kokkos::mock_bytes(), 0U);
  }

  SimulatedStockPool state;
  void (*attach)(const detail::StockPool*) = nullptr;
};

TEST_F(Interposers, SendEachBlockBackToWhereItCameFrom) {
  expect_pooled_only_once_attached<Kokkos::CudaSpace>(Where::device);
  expect_pooled_only_once_attached<Kokkos::CudaUVMSpace>(Where::unified);
  expect_pooled_only_once_attached<Kokkos::CudaHostPinnedSpace>(Where::pinned);
  expect_pooled_only_once_attached<Kokkos::HIPSpace>(Where::device);
  expect_pooled_only_once_attached<Kokkos::HIPManagedSpace>(Where::unified);
  expect_pooled_only_once_attached<Kokkos::HIPHostPinnedSpace>(Where::pinned);
}

TEST_F(Interposers, KeepTheReuseRuleWithMarkers) {
  expect_no_reuse_under_a_kernel<Kokkos::CudaSpace>();
}

TEST_F(Interposers, KeepTheReuseRuleWithoutMarkers) {
  state.backend.gpu->has_markers = false;
  expect_no_reuse_under_a_kernel<Kokkos::HIPSpace>();
}

}  // namespace
}  // namespace larder::test
