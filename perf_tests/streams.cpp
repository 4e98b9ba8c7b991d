// A Pager's sum of an array through a small cache, and the latency of one fault.

#include <numeric>

#include <larder/larder.hpp>

#include "cached_file.hpp"
#include "comparison.hpp"

namespace bench {

using Number = std::uint64_t;
using Numbers = larder::PagedView<const Number*>;
using Pinned = Kokkos::View<Number*, larder::PinnedSpace>;  // In huge pages, as tiers are.
using OnDevice = Kokkos::View<Number*, larder::DeviceSpace>;
using larder::detail::has_device;

std::vector<Number> counting() {
  std::vector<Number> values((is_short ? 32 : 512) * MiB / sizeof(Number));
  std::iota(values.begin(), values.end(), 0);
  return values;
}

Pinned pinned_copy_of(const std::vector<Number>& values) {
  const Pinned pinned("pinned", values.size());
  std::ranges::copy(values, pinned.data());
  return pinned;
}

bool holds(const OnDevice& view, std::span<const Number> values) {
  const auto host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), view);
  return std::ranges::equal(std::span(host.data(), host.size()), values);
}

Numbers in_ram_tier(const std::vector<Number>& values, const larder::Paging& paging) {
  const auto x = larder::PagedView<Number*>::create(larder::Store::open("ram:1GiB"), "x",
                                                    {values.size()}, paging);
  x.write({0, values.size()}, values.data());
  return x;
}

template <class Team>
KOKKOS_FUNCTION void add_page(const Team& team, const Number* page, std::size_t size,
                              Number& total) {
  Number sum = 0;
  Kokkos::parallel_reduce(
      Kokkos::TeamVectorRange(team, size), [&](std::size_t i, Number& own) { own += page[i]; },
      sum);
  Kokkos::single(Kokkos::PerTeam(team), [&] { total += sum; });
}

Number paged_sum(const Numbers& x) {
  Number result = 0;
  Kokkos::parallel_reduce(
      "bench::paged_sum",
      Kokkos::TeamPolicy<>(static_cast<int>(x.page_count()), has_device ? 256 : 1),
      KOKKOS_LAMBDA(const larder::Team& team, Number& total) {
        larder::Pager pager(team, x.pins(1));
        const larder::Range range = x.page_range(team.league_rank());
        if (pager.fetch(x, range, larder::read))
          add_page(team, pager.hold(x, range).data(), range.size(), total);
      },
      result);
  return result;
}

Number sum_by_a_loop(const Numbers& x) {
  Number result = 0;
  larder::parallel_reduce(
      "bench::loop_sum", x.size(), larder::uses(larder::reads(x)),
      KOKKOS_LAMBDA(std::size_t i, Number& total) { total += x(i); }, result);
  return result;
}

/// `page_at(offset)` brings a page to the calling thread.
template <class PageAt>
Number host_sum(std::size_t bytes, std::size_t page_bytes, const PageAt& page_at) {
  using Policy = Kokkos::TeamPolicy<Kokkos::DefaultHostExecutionSpace>;
  Number result = 0;
  Kokkos::parallel_reduce(
      "bench::host_sum", Policy(static_cast<int>(bytes / page_bytes), 1),
      [&](const Policy::member_type& team, Number& total) {
        add_page(team, page_at(team.league_rank() * page_bytes), page_bytes / sizeof(Number),
                 total);
      },
      result);
  return result;
}

larder::Paging small_cache(std::size_t page_bytes) {
  return {.page_bytes = page_bytes, .cache_bytes = (has_device ? 64 : 16) * MiB};
}

void note_rate(benchmark::State& state, std::size_t bytes) {
  state.counters["GB/s"] = static_cast<double>(bytes) / state.counters["larder_s"] / 1e9;
}

void cached_file(benchmark::State& state, std::size_t page_bytes,
                 Number (*sum_of)(const Numbers&)) {
  const std::vector<Number> values = counting();
  const std::size_t bytes = std::span(values).size_bytes();
  CachedFile file(std::as_bytes(std::span(values)));
  const auto x =
      Numbers::open_file(file.path(), small_cache(page_bytes), {.shape = {values.size()}});
  const auto check = [&](Number sum, const char* peer) {
    require(state, sum == values.size() * (values.size() - 1) / 2, peer);
  };
  const auto in_place = [&](const void* start) {
    check(host_sum(bytes, page_bytes,
                   [&](std::size_t at) {
                     return static_cast<const Number*>(start) + at / sizeof(Number);
                   }),
          "mmap");
  };
  const auto by_a_fresh_mapping = [&] {
    void* const start = file.map(PROT_READ);
    in_place(start);
    ::munmap(start, bytes);
  };
  // One buffer a thread, which stays in the processor's cache.
  const auto read_page = [&](std::size_t at) {
    thread_local std::vector<Number> buffer;
    buffer.resize(page_bytes / sizeof(Number));
    file.read(buffer.data(), page_bytes, at);
    return buffer.data();
  };
  compare(state, 1, [&] { check(sum_of(x), "Larder"); },
          {{"mmap", [&] { in_place(file.mapping()); }},
           {"mmap anew", by_a_fresh_mapping},
           {"pread", [&] { check(host_sum(bytes, page_bytes, read_page), "pread"); }}});
  note_rate(state, bytes);
}

// On a GPU, one copy from pinned memory is the speed of the bus.
void ram_tier(benchmark::State& state, std::size_t page_bytes) {
  const std::vector<Number> values = counting();
  const Numbers x = in_ram_tier(values, small_cache(page_bytes));
  const Pinned pinned = pinned_copy_of(values);
  const OnDevice on_device("on device", values.size());
  compare(
      state, 1,
      [&] { require(state, paged_sum(x) == values.size() * (values.size() - 1) / 2, "Larder"); },
      {{"pinned copy", [&] { Kokkos::deep_copy(on_device, pinned); }}});
  require(state, holds(on_device, values), "pinned copy");
  note_rate(state, std::span(values).size_bytes());
}

// One team takes one page after another, in a cache of one frame. Returns the sum of their first
// and last elements.
Number fault_in_turn(const Numbers& x) {
  Number result = 0;
  Kokkos::parallel_reduce(
      "bench::faults", Kokkos::TeamPolicy<>(1, has_device ? 256 : 1),
      KOKKOS_LAMBDA(const larder::Team& team, Number& total) {
        larder::Pager pager(team, x.pins(1));
        for (std::size_t page = 0; page < x.page_count(); ++page) {
          const larder::Range range = x.page_range(page);
          if (!pager.fetch(x, range, larder::read)) return;
          const auto held = pager.hold(x, range);
          const Number ends = held(0) + held(range.size() - 1);
          Kokkos::single(Kokkos::PerTeam(team), [&] { total += ends; });
          pager.unpin(x, range);
        }
      },
      result);
  return result;
}

void fault(benchmark::State& state, std::size_t page_bytes, larder::Transport transport) {
  const std::size_t pages = is_short ? 8 : std::min<std::size_t>(1024, 128 * MiB / page_bytes);
  const std::size_t size = page_bytes / sizeof(Number);
  std::vector<Number> values(pages * size);
  std::iota(values.begin(), values.end(), 0);
  const Numbers x = in_ram_tier(
      values, {.page_bytes = page_bytes, .cache_bytes = page_bytes, .transport = transport});
  const Pinned pinned = pinned_copy_of(values);
  const OnDevice frame("frame", size);
  const auto copy_each = [&] {
    const Kokkos::DefaultExecutionSpace exec;
    for (std::size_t at = 0; at < values.size(); at += size) {
      if (!has_device) benchmark::DoNotOptimize(std::memcpy(frame.data(), &pinned(at), page_bytes));
      if (has_device)
        Kokkos::deep_copy(exec, frame, Kokkos::subview(pinned, std::pair(at, at + size))),
            exec.fence();
    }
  };
  compare(state, static_cast<double>(pages),
          [&] { require(state, fault_in_turn(x) == pages * (values.size() - 1), "Larder"); },
          {{"one copy", copy_each}});
  require(state, holds(frame, std::span(values).last(size)), "one copy");
  state.counters["us"] = state.counters["larder_s"] * 1e6;
}

void add_streams() {
  for (const std::size_t page : {4 * KiB, 64 * KiB, 256 * KiB, MiB}) {
    add("cached_file/" + size_name(page),
        [=](benchmark::State& state) { cached_file(state, page, paged_sum); });
    add("cached_file_loop/" + size_name(page),
        [=](benchmark::State& state) { cached_file(state, page, sum_by_a_loop); });
    add("ram_tier/" + size_name(page), [=](benchmark::State& state) { ram_tier(state, page); });
    add("fault/mailbox/" + size_name(page),
        [=](benchmark::State& state) { fault(state, page, larder::Transport::mailbox); });
    if (!has_device)
      add("fault/direct/" + size_name(page),
          [=](benchmark::State& state) { fault(state, page, larder::Transport::direct); });
  }
}

}  // namespace bench
