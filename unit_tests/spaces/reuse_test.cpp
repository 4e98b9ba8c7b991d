// The reuse rule on the real backend.

#include <thread>

#include <larder/backend/detail/atomics.hpp>

#include "core/system/sanitizer.hpp"
#include "spaces/spaces_fixture.hpp"

namespace larder::test {

using Kokkos::View;
using Kokkos::view_alloc;
using Kokkos::WithoutInitializing;

Exec other_instance() { return Kokkos::Experimental::partition_space(Exec(), std::vector{1})[0]; }

// Words that a kernel and the host share.
struct Signals {
  unsigned started;
  unsigned proceed;
  int seen;
};

// Reads `data` once the host says so, or after a bounded wait: the pool may rightly wait for it.
void read_late(const Exec& exec, const int* data, Signals* signals) {
  Kokkos::parallel_for(
      "test::read_late", Kokkos::RangePolicy<Exec>(exec, 0, 1), KOKKOS_LAMBDA(int) {
        using detail::Scope;
        constexpr long most_polls = detail::has_device ? 20'000'000 : 1'000'000'000;
        detail::store_release<Scope::system>(&signals->started, 1U);
        for (long polls = 0; polls < most_polls; ++polls) {
          if (detail::peek<Scope::system>(&signals->proceed) != 0) break;
        }
        detail::device_fence<Scope::system>();
        signals->seen = *data;
      });
  exec.fence();
}

template <class Space>
class Reuse : public testing::Test {};
using SpacesThatKernelsReach = testing::Types<DeviceSpace, UnifiedSpace, PinnedSpace>;
TYPED_TEST_SUITE(Reuse, SpacesThatKernelsReach, );

TYPED_TEST(Reuse, AKernelOnAnotherInstanceKeepsItsBlock) {
  const View<Signals, Kokkos::SharedHostPinnedSpace> signals("signals");
  trim();
  View<int*, TypeParam> old("old", MiB / 2);
  Kokkos::deep_copy(old, 1);
  const int* const address = old.data();
  const Exec exec = other_instance();
  std::jthread launcher([&] { read_late(exec, address, signals.data()); });
  while (detail::load_acquire(&signals().started) == 0) std::this_thread::yield();

  old = {};
  const View<int*, TypeParam> next(view_alloc(WithoutInitializing, "next"), MiB / 2);
  if constexpr (!detail::has_device || TypeParam::where == Where::pinned) next(0) = 2;
  const bool reused_early = next.data() == address && detail::peek(&signals().seen) == 0;
  detail::store_release(&signals().proceed, 1U);
  launcher.join();
  EXPECT_FALSE(reused_early);
  EXPECT_EQ(signals().seen, 1);
}

int fences = 0;

TYPED_TEST(Reuse, AWarmViewCostsNoDriverCallAndNoFence) {
  namespace tools = Kokkos::Tools::Experimental;
  const Exec exec;
  const auto churn = [&](int views) {
    for (int i = 0; i < views; ++i) {
      const View<double*, TypeParam> view(view_alloc(WithoutInitializing, "warm"), 100);
    }
  };
  trim();
  churn(1);
  const std::size_t slabs = pool_stats<TypeParam>().upstream_allocations;
  const tools::EventSet before = tools::get_callbacks();
  fences = 0;
  tools::set_begin_fence_callback([](const char*, std::uint32_t, std::uint64_t*) { ++fences; });
  churn(1000);
  const int while_warm = fences;
  exec.fence();
  tools::set_callbacks(before);
  EXPECT_EQ(while_warm, 0);
  EXPECT_EQ(fences, 1);
  EXPECT_EQ(pool_stats<TypeParam>().upstream_allocations, slabs);
}

TEST(OrderedOn, ReusesAtOnceAndOutlivesItsStream) {
  View<int*, DeviceSpace> survivor;
  {
    const Exec exec = other_instance();
    const auto ordered = [&] {
      return View<int*, DeviceSpace>(view_alloc(exec, DeviceSpace::ordered_on(exec), "ordered"),
                                     1000);
    };
    trim();
    const int* const address = ordered().data();
    const std::size_t waits = pool_stats<DeviceSpace>().waits;
    survivor = ordered();
    if (!detail::asan_is_present()) {
      EXPECT_EQ(survivor.data(), address);
    }
    EXPECT_EQ(pool_stats<DeviceSpace>().waits, waits);
    exec.fence();
  }
  std::thread([&] { survivor = {}; }).join();
  trim();
  EXPECT_EQ(pool_stats<DeviceSpace>().reserved, 0U);
}

TEST(HostKernel, MayAllocateWithoutWaitingForItself) {
  using Loop = Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>;
  std::atomic<int> allocated{0};
  Kokkos::parallel_for(Loop(0, 1), [&](int) {
    for (int i = 0; i < 2; ++i, ++allocated)
      HostSpace().deallocate(HostSpace().allocate(65 * MiB), 0);
  });
  EXPECT_EQ(allocated, 2);
  trim();
}

TEST(HostKernel, OfAnotherThreadIsWaitedFor) {
  using Loop = Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>;
  trim();
  void* const block = HostSpace().allocate(65 * MiB);
  std::atomic<bool> started{false};
  std::atomic<bool> ended{false};
  const std::jthread launcher([&] {
    Kokkos::parallel_for(Loop(0, 1), [&](int) {
      started = true;
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      ended = true;
    });
  });
  while (!started) std::this_thread::yield();
  std::jthread([&] {
    HostSpace().deallocate(block, 0);
    EXPECT_GE(trim(), 65 * MiB);
    EXPECT_TRUE(ended);
  }).join();
}

TEST(CaptureScope, GrowsInsteadOfReusing) {
  trim();
  const auto address = [] {
    return View<char*, DeviceSpace>(view_alloc(WithoutInitializing, "captured"), 4 * MiB).data();
  };
  {
    const CaptureScope capture;
    EXPECT_NE(address(), address());
    EXPECT_EQ(trim(), 0U);
  }
  EXPECT_GE(trim(Trim::pools_and_stack), 8 * MiB);
}

}  // namespace larder::test
