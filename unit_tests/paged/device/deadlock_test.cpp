// Nothing that a waiting kernel depends on may wait for the device.

#include "paged/device/device_fixture.hpp"

namespace larder::test {

using namespace std::chrono_literals;
using testing::Each;

namespace {

void produce(const Numbers& view, std::size_t page, Number value) {
  HostPager pager(view.pins(1));
  const Range range = view.page_range(page);
  pager.fetch(view, range, overwrite);
  std::fill_n(pager.hold(view, range).data(), range.size(), value);
  pager.flush(view, range, 1);
}

void produce_all(const Numbers& view, Number value) {
  for (std::size_t page = 0; page < view.page_count(); ++page) produce(view, page, value);
}

/// Whether a call stays stuck for as long as a kernel runs, which has a copy after it.
bool is_held_up(const std::function<void()>& call) {
  std::promise<void> end;
  gpu().launch(1, [ended = end.get_future().share()] { ended.wait(); });
  gpu().copy_later(1);
  const std::future<void> returned = std::async(std::launch::async, call);
  const bool is_stuck = returned.wait_for(200ms) == std::future_status::timeout;
  end.set_value();
  returned.wait();
  gpu().synchronize(0);
  return is_stuck;
}

}  // namespace

TEST_F(OnDevice, TheSimulationHoldsCallsUpBehindAKernel) {
  std::uint64_t from = 5;
  std::uint64_t to = 0;
  const auto copy = [&] { gpu().copy(0, &to, &from, sizeof to); };
  gpu().set_hardware({.has_one_copy_engine = true});
  EXPECT_TRUE(is_held_up(copy));
  gpu().set_hardware({.queues = 1});
  EXPECT_TRUE(is_held_up(copy));
  EXPECT_EQ(to, from);
  gpu().set_hardware({});
  std::byte* const memory = gpu().allocate(Where::device, 0, 4096);
  EXPECT_TRUE(is_held_up([&] { gpu().deallocate(Where::device, 0, memory); }));
}

TEST_F(OnDevice, AProducerWithAHostPagerForEachPageNeverCallsTheRuntime) {
  const auto y = Numbers::create(Store::open("ram:64MiB"), "y", {32 * MiB / sizeof(Number)},
                                 shared_frames(2, MiB));
  launch(1, {y, 2, 1});
  gpu().take_record();
  produce_all(y, 5);
  EXPECT_THAT(gpu().take_record().callers, testing::IsEmpty());
  gpu().synchronize(0);
  EXPECT_THAT(read_all(y), Each(7));
  EXPECT_EQ(y.stats().misses, 2 * y.page_count());
}

TEST_F(OnDevice, AKernelIsFedWhileAnotherThreadIsStuckInTheDriver) {
  const auto y = Numbers::create(Store::open("ram:64MiB"), "y", {12 * page_size}, shared_frames(2));
  std::byte* const memory = gpu().allocate(Where::device, 0, 4096);
  Kokkos::View<char*, HostSpace> pending("pending", 8 * MiB);
  pending = {};
  launch(1, {y, 2, 1});
  gpu().take_record();
  const std::jthread in_the_pool([] { trim(); });
  const std::jthread in_the_driver([&] { gpu().deallocate(Where::device, 0, memory); });
  ASSERT_TRUE(comes_true([] { return !gpu().take_record().callers.empty(); }));
  produce_all(y, 5);
  gpu().synchronize(0);
  EXPECT_THAT(read_all(y), Each(7));
}

TEST_F(OnDevice, AProducerPassesABudgetRatherThanWaitForACache) {
  SKIP_WITHOUT_LEDGER();
  const auto y = Numbers::create(Store::open("ram:64MiB"), "y", {2 * page_size}, shared_frames(2));
  const ShelfScope scope("tight");
  shelf("tight").set_budget(Where::host, page_size * sizeof(Number));
  Kokkos::View<Number*, HostSpace> spare("spare", page_size);
  EXPECT_THROW(produce(y, 0, 5), OutOfMemory);
  const Reclaimable cache(
      "spare", Where::host, [&] { return spare.size() * sizeof(Number); },
      [&](std::size_t) { spare = {}; });
  produce_all(y, 5);
  EXPECT_EQ(spare.size(), page_size);
  EXPECT_EQ(shelf("tight").usage(Where::host).live, page_size * sizeof(Number));
  EXPECT_THAT(read_all(y), Each(5));
  EXPECT_TRUE(HostPager(y.pins(1)).fetch(y, y.page_range(0), read));
  EXPECT_EQ(spare.size(), 0U);
}

TEST_F(OnDevice, ALaunchPinsNothing) {
  const Paging paging = shared_frames(4);
  const auto y = Numbers::create(Store::open("ram:64MiB"), "y", {2 * page_size}, paging);
  const auto x = Numbers::create(Store::open("ram:64MiB"), "x", {2 * page_size}, paging, 3);
  launch(1, {y, 2, 1});
  launch(1, {x, 1});
  produce_all(y, 5);
  gpu().synchronize(0);
  EXPECT_THAT(read_all(y), Each(7));
  EXPECT_THAT(read_all(x), Each(4));
}

TEST_F(OnDevice, ASlowDiskHoldsUpNoOtherRequest) {
  constexpr std::size_t slow_pages = 8;
  const FaultyStore faulty;
  Paging paging = shared_frames(32);
  paging.staging_slots = slow_pages + 1;
  const auto slow = Numbers::create(faulty.store, "slow", {slow_pages * page_size}, paging);
  const auto quick = Numbers::create(Store::open("ram:1MiB"), "quick", {page_size}, paging, 9);
  slow.write({0, slow.size()}, std::vector<Number>(slow.size(), 4).data());
  faulty.disk->stalled = true;
  std::vector<std::future<Number>> readers;
  const auto first_of = [&](const Numbers& view, std::size_t page) {
    LoneTeam team(slow, quick);
    const Number* const held = team.fetch(view, view.page_range(page), read);
    return held != nullptr ? *held : 0;
  };
  readers.reserve(slow_pages);
  for (std::size_t page = 0; page < slow_pages; ++page)
    readers.push_back(std::async(std::launch::async, first_of, std::cref(slow), page));
  EXPECT_TRUE(comes_true([&] { return faulty.disk->stalled_calls == slow_pages; }));
  EXPECT_EQ(first_of(quick, 0), 9U);
  faulty.disk->stalled = false;
  for (std::future<Number>& reader : readers) EXPECT_EQ(reader.get(), 4U);
  EXPECT_TRUE(is_at_rest(slow));
}

// One View's dirty frames are stored by the host while a kernel is launched on another.
class AtTheGate : public OnDevice, public testing::WithParamInterface<RunningDevice::Hardware> {
 protected:
  AtTheGate() {
    add_now(dirty, 3);
    add_now(other, 1);
    gpu().set_hardware(GetParam());
  }

  void launch_on_the_other() const {
    launch(1, {other, 1});
    gpu().copy_later(1);
  }

  void expect_both_right() const {
    gpu().synchronize(0);
    EXPECT_THAT(stored(faulty.store, dirty), Each(3));
    EXPECT_THAT(read_all(other), Each(2));
    EXPECT_TRUE(is_at_rest(other));
  }

  const FaultyStore faulty;
  const Paging paging = shared_frames(8);
  const Numbers dirty = Numbers::create(faulty.store, "dirty", {3 * page_size}, paging);
  const Numbers other = Numbers::create(Store::open("ram:1MiB"), "other", {2 * page_size}, paging);
};

INSTANTIATE_TEST_SUITE_P(, AtTheGate,
                         testing::Values(RunningDevice::Hardware{.has_one_copy_engine = true},
                                         RunningDevice::Hardware{.queues = 1}),
                         [](const auto& each) {
                           return each.index == 0 ? "OneCopyEngine" : "OneQueue";
                         });

TEST_P(AtTheGate, ALaunchComesWhileTheHostHasTheDirectory) {
  faulty.disk->stalled = true;
  std::future<void> synced = std::async(std::launch::async, [&] { dirty.sync(); });
  ASSERT_TRUE(comes_true([&] { return faulty.disk->stalled_calls != 0; }));
  std::future<void> launched = std::async(std::launch::async, [&] { launch_on_the_other(); });
  launched.wait_for(100ms);
  faulty.disk->stalled = false;
  synced.get();
  launched.get();
  expect_both_right();
}

TEST_P(AtTheGate, AKernelHasBeenLaunchedButHasNotBegun) {
  gpu().launch(1, [] { std::this_thread::sleep_for(100ms); });
  launch_on_the_other();
  {
    const detail::Cache::DirectoryLock lock(dirty.handle().array().cache());
  }
  dirty.sync();
  expect_both_right();
}

}  // namespace larder::test
