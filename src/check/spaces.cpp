// The trials of the pooled spaces.

#include <future>
#include <thread>

#include <larder/backend/detail/atomics.hpp>

#include "check/trials.hpp"

namespace larder::check {

struct Signals {
  unsigned has_started;
  unsigned may_read;
  unsigned seen;
};

/// Reads a word once the host says so, or after very many polls.
struct LateReader {
  const unsigned* word;
  Signals* signals;

  KOKKOS_FUNCTION void operator()(int /*only*/) const {
    using detail::Scope;
    detail::store_release<Scope::system>(&signals->has_started, 1U);
    for (int polls = 0; polls < 1'000'000'000; ++polls) {
      if (detail::peek<Scope::system>(&signals->may_read) != 0) break;
    }
    detail::device_fence<Scope::system>();
    detail::store_release<Scope::system>(&signals->seen, *word);
  }
};

namespace {

using Kokkos::view_alloc;
using Kokkos::WithoutInitializing;

// The pool may rightly wait for the reader, so that goes on by itself after a while.
template <class Space>
void try_reuse_in(std::string_view place) {
  using Block = Kokkos::View<unsigned*, Space>;
  constexpr std::size_t elements = MiB / 8;
  constexpr unsigned value = 7;
  const Kokkos::View<Signals, Kokkos::SharedHostPinnedSpace> signals("signals");
  trim();
  Block old("check/old", elements);
  Kokkos::deep_copy(old, value);
  const unsigned* const address = old.data();
  const Exec other = Kokkos::Experimental::partition_space(Exec(), std::vector{1})[0];
  std::future<void> reader = std::async(std::launch::async, [&] {
    Kokkos::parallel_for("larder::check::late_reader", Kokkos::RangePolicy<Exec>(other, 0, 1),
                         LateReader{address, signals.data()});
    other.fence();
  });
  while (detail::load_acquire(&signals().has_started) == 0 &&
         reader.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
  }
  const std::jthread timer([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    detail::store_release(&signals().may_read, 1U);
  });
  old = {};
  std::vector<Block> others;
  const auto takes_the_block = [&] {
    return others.emplace_back(view_alloc(WithoutInitializing, "check/new"), elements).data() ==
           address;
  };
  bool is_reused = false;
  while (others.size() < 6 && !is_reused) is_reused = takes_the_block();
  const bool is_early = is_reused && detail::load_acquire(&signals().seen) == 0;
  reader.get();
  expect(!is_early, concat("a block of ", place,
                           " memory was handed out while a kernel on another stream used it"));
  expect(signals().seen == value, concat("a kernel read ", signals().seen,
                                         " from a freed block of ", place, " memory, not ", value));
  others.clear();
  trim();
  expect(pool_stats<Space>().pending == 0,
         concat("freed ", place, " memory is still pending on an idle device"));
}

template <class Allocate>
bool is_refused(const Allocate& allocate) {
  try {
    allocate();
    return false;
  } catch (const OutOfMemory&) {
    return true;
  }
}

template <class Space>
void churn(int views) {
  for (int i = 0; i < views; ++i) {
    const Kokkos::View<double*, Space> view(view_alloc(WithoutInitializing, "check/churn"),
                                            MiB / sizeof(double));
  }
}

}  // namespace

std::string try_reuse(Length /*length*/) {
  try_reuse_in<DeviceSpace>("device");
  try_reuse_in<UnifiedSpace>("unified");
  try_reuse_in<PinnedSpace>("pinned");
  return "a kernel on another stream kept its freed block, in 3 spaces";
}

std::string try_out_of_memory(Length /*length*/) {
  using Block = Kokkos::View<std::size_t*, DeviceSpace>;
  constexpr std::size_t elements = MiB;
  expect(is_refused([] {
           const Block all(view_alloc(WithoutInitializing, "check/vast"), std::size_t{1} << 45);
         }),
         "256 TiB were not refused");
  Settings tight = settings();
  tight.pool_limit = {.bytes = 64 * MiB};
  configure(tight);
  std::vector<Block> blocks;
  const auto add = [&] {
    const Block block("check/block", elements);
    Kokkos::deep_copy(block, blocks.size());
    blocks.push_back(block);
  };
  while (!is_refused(add)) expect(blocks.size() <= 8, "the pool passed its limit");
  expect(blocks.size() >= 6, concat("64 MiB held only ", blocks.size(), " blocks of 8 MiB"));
  blocks.pop_back();
  expect(!is_refused(add), "a block was refused after another had been freed");
  std::vector<std::size_t> values(elements);
  for (std::size_t number = 0; number < blocks.size(); ++number) {
    Kokkos::deep_copy(Kokkos::View<std::size_t*, Kokkos::HostSpace>(values.data(), elements),
                      blocks[number]);
    expect_each("a block", values, [&](std::size_t /*i*/) { return number; });
  }
  return concat("two refusals left ", blocks.size(), " blocks whole, and allocation went on");
}

std::string time_allocation(Length length) {
  constexpr int views = 1000;
  compare(
      "1,000 Views of 1 MiB", [] { churn<DeviceSpace>(views); }, "the stock space",
      [] { churn<Exec::memory_space>(views); }, length);
  expect(pool_stats<DeviceSpace>().live == 0, "memory is live after every View was dropped");
  return "every block came back";
}

}  // namespace larder::check
