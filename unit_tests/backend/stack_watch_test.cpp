#include "backend/stack_watch.hpp"

#include "support/simulated_device.hpp"
#include "support/support.hpp"

namespace larder::test {
namespace {

class HiddenMemory : public testing::Test {
 protected:
  HiddenMemory() {
    gpu.context = 527 * MiB;
    watch.start(0);
  }

  void launch(const char* kernel, std::size_t stack) {
    gpu.stack = std::max(gpu.stack, stack);
    watch.after_launch(kernel);
  }

  SimulatedDevice gpu;
  detail::StackWatch watch{gpu};
};

TEST_F(HiddenMemory, AddsUpAndNamesTheHungriestKernel) {
  gpu.allocate(Where::device, 0, 100 * MiB);
  gpu.allocate(Where::device, 0, 7 * MiB);  // Another library's.
  launch("modest", 2 * KiB);
  launch("hungry", 8 * KiB);
  launch("later", 4 * KiB);
  const auto memory = watch.reconcile(0, {.live = 60 * MiB, .reserved = 100 * MiB}, 60 * MiB);
  EXPECT_EQ(memory.idle, 40 * MiB);
  EXPECT_EQ(memory.context, 527 * MiB);
  EXPECT_EQ(memory.stack_reserve, 1848 * MiB);
  EXPECT_EQ(memory.stack_kernel, "hungry");
  EXPECT_EQ(memory.unexplained(), 7 << 20);
  EXPECT_EQ(gpu.calls.waits, 0);
}

TEST_F(HiddenMemory, IsRestoredOnRequestAndOnlyIfItRose) {
  launch("modest", 2 * KiB);
  const auto level = watch.level(0);
  watch.restore(level);
  EXPECT_EQ(gpu.calls.waits, 0);
  launch("hungry", 8 * KiB);
  watch.restore(level);
  EXPECT_EQ(gpu.stack, 2 * KiB);
  EXPECT_EQ(watch.reconcile(0, {}, 0).stack_kernel, "modest");
  watch.restore_initial(0);
  EXPECT_EQ(watch.reconcile(0, {}, 0).stack_reserve, 0U);
  EXPECT_EQ(gpu.calls.waits, 2);
}

}  // namespace
}  // namespace larder::test
