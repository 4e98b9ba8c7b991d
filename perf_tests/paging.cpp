// Streaming sums through a small page cache.

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <numeric>

#include <larder/larder.hpp>

#include "side_by_side.hpp"

namespace bench {

constexpr std::size_t array_bytes = 512 * MiB;
constexpr std::size_t elements = array_bytes / sizeof(std::uint64_t);
constexpr std::uint64_t right_sum = elements * (elements - 1) / 2;

using Numbers = larder::PagedView<std::uint64_t*>;

larder::Paging small_cache(const benchmark::State& state) {
  return {.page_bytes = static_cast<std::size_t>(state.range(0) * KiB),
          .cache_bytes = (larder::detail::has_device ? 64 : 16) * MiB};
}

Numbers counting(const larder::Paging& paging) {
  auto numbers = Numbers::create(larder::Store::open("ram:1GiB"), "numbers", {elements}, paging);
  std::vector<std::uint64_t> part(MiB);
  for (std::size_t first = 0; first < elements; first += part.size()) {
    std::iota(part.begin(), part.end(), first);
    numbers.write({first, first + part.size()}, part.data());
  }
  return numbers;
}

template <class Team, class Page>
KOKKOS_FUNCTION void add_page(const Team& team, const Page& page, std::size_t size,
                              std::uint64_t& total) {
  std::uint64_t sum = 0;
  Kokkos::parallel_reduce(
      Kokkos::TeamVectorRange(team, size),
      [&](std::size_t i, std::uint64_t& own) { own += page[i]; }, sum);
  Kokkos::single(Kokkos::PerTeam(team), [&] { total += sum; });
}

std::uint64_t paged_sum(const larder::PagedView<const std::uint64_t*>& x) {
  std::uint64_t result = 0;
  Kokkos::parallel_reduce(
      "bench::paged_sum", Kokkos::TeamPolicy<>(static_cast<int>(x.page_count()), Kokkos::AUTO),
      KOKKOS_LAMBDA(const larder::Team& team, std::uint64_t& total) {
        larder::Pager pager(team, x.pins(1));
        const larder::Range range = x.page_range(team.league_rank());
        if (pager.fetch(x, range, larder::read))
          add_page(team, pager.hold(x, range).data(), range.size(), total);
      },
      result);
  return result;
}

// One buffer a thread, which stays in the processor's cache.
std::uint64_t pread_sum(int file, std::size_t offset, std::size_t page_bytes) {
  using Policy = Kokkos::TeamPolicy<Kokkos::DefaultHostExecutionSpace>;
  std::uint64_t result = 0;
  Kokkos::parallel_reduce(
      "bench::pread_sum", Policy(static_cast<int>(array_bytes / page_bytes), 1),
      [=](const Policy::member_type& team, std::uint64_t& total) {
        thread_local std::vector<std::uint64_t> buffer;
        buffer.resize(page_bytes / sizeof(std::uint64_t));
        const auto at = static_cast<off_t>(offset + team.league_rank() * page_bytes);
        if (::pread(file, buffer.data(), page_bytes, at) > 0)
          add_page(team, buffer.data(), buffer.size(), total);
      },
      result);
  return result;
}

void report_rates(benchmark::State& state, bool right, const larder::PagingStats& stats) {
  if (!right) state.SkipWithError("a sum is wrong");
  state.counters["larder_GB/s"] = array_bytes / state.counters["larder_s"] / 1e9;
  state.counters["speed_ratio"] = 1 / state.counters["time_ratio"];
  state.counters["hit_share"] =
      static_cast<double>(stats.hits) / static_cast<double>(stats.hits + stats.misses);
}

void cached_file(benchmark::State& state) {
  const auto path = std::filesystem::temp_directory_path() /
                    ("larder-bench-" + std::to_string(::getpid()) + ".npy");
  counting({}).save_file(path);
  const auto x = larder::PagedView<const std::uint64_t*>::open_file(path, small_cache(state));
  const int file = ::open(path.c_str(), O_RDONLY);
  const std::size_t offset = std::filesystem::file_size(path) - array_bytes;
  std::filesystem::remove(path);
  bool right = true;
  side_by_side(
      state, 1, [&] { right &= paged_sum(x) == right_sum; },
      [&] { right &= pread_sum(file, offset, small_cache(state).page_bytes) == right_sum; });
  ::close(file);
  report_rates(state, right, x.stats());
}
BENCHMARK(cached_file)->ArgName("page_KiB")->Arg(64)->Arg(256)->Arg(1024)->Apply(in_rounds);

// The baseline is one copy from pinned memory, which on a GPU is the speed of the bus.
void ram_tier(benchmark::State& state) {
  const Numbers x = counting(small_cache(state));
  const Kokkos::View<std::uint64_t*, Kokkos::SharedHostPinnedSpace> pinned("pinned", elements);
  const Kokkos::View<std::uint64_t*> on_device("on device", elements);
  bool right = true;
  side_by_side(
      state, 1, [&] { right &= paged_sum(x) == right_sum; },
      [&] { Kokkos::deep_copy(on_device, pinned); });
  report_rates(state, right, x.stats());
}
BENCHMARK(ram_tier)->ArgName("page_KiB")->Arg(64)->Arg(1024)->Apply(in_rounds);

}  // namespace bench
