// What a View costs to create and drop, and how much the pool reserves for Views.

#include <cmath>
#include <random>

#include <larder/larder.hpp>

#include "comparison.hpp"
#include "peer_spaces.hpp"

namespace bench {
namespace {

template <class Space = larder::DeviceSpace>
Kokkos::View<char*, Space> untouched(std::size_t bytes) {
  return Kokkos::View<char*, Space>(Kokkos::view_alloc(Kokkos::WithoutInitializing, "bench/view"),
                                    bytes);
}

template <class Space>
void create_and_drop(std::size_t bytes, int count) {
  for (; count > 0; --count) benchmark::DoNotOptimize(untouched<Space>(bytes).data());
}

void view(benchmark::State& state, std::size_t bytes) {
  const int count = is_short ? 20 : 2000;
  std::vector<Peer> peers;
  for_each_peer_space<larder::DeviceSpace::stock_space>([&]<class Space>(const char* name, Space) {
    peers.push_back(without_tools(name, [=] { create_and_drop<Space>(bytes, count); }));
  });
  compare(state, count, [&] { create_and_drop<larder::DeviceSpace>(bytes, count); }, peers);
}

template <class Step>
void footprint(benchmark::State& state, int steps, const Step& step) {
  larder::trim();
  larder::PoolStats most;
  const auto look = [&] {
    const larder::PoolStats now = larder::pool_stats<larder::DeviceSpace>();
    most.live = std::max(most.live, now.live);
    most.reserved = std::max(most.reserved, now.reserved);
  };
  compare(state, 1,
          [&] {
            for (int i = 0; i < steps / 2; ++i) step(look);
          },
          {});
  state.counters["reserved_over_live"] =
      static_cast<double>(most.reserved) / static_cast<double>(most.live);
}

void footprint_of_churn(benchmark::State& state) {
  std::vector<decltype(untouched(0))> live(1000);
  std::mt19937 random(1);
  footprint(state, is_short ? 2000 : 200'000, [&](const auto& look) {
    auto& replaced = live[random() % live.size()] = {};
    replaced = untouched(
        static_cast<std::size_t>(std::exp2(std::uniform_real_distribution<>(8, 24)(random))));
    look();
  });
}

void footprint_of_growth(benchmark::State& state) {
  decltype(untouched(0)) grown;
  footprint(state, 70, [&](const auto& look) {
    const auto larger = untouched(std::max<std::size_t>(MiB, grown.size() * 11 / 10));
    look();
    grown = larger;
  });
}

double sum_of(const Kokkos::View<const double*>& line) {
  double sum = 0;
  Kokkos::parallel_reduce(
      "bench::sum", line.size(), KOKKOS_LAMBDA(std::size_t i, double& own) { own += line(i); },
      sum);
  return sum;
}

// From 512 MiB by a quarter, in four steps. Both ways zero what is new, and so touch it.
void resize_in_steps(benchmark::State& state) {
  using Line = Kokkos::View<double*, larder::DeviceSpace>;
  const std::size_t size = (is_short ? 16 : 512) * MiB / sizeof(double);
  const std::size_t final_size = size + size / 4;
  std::size_t most_reserved = 0;
  const auto grow = [&](const std::string& name, const auto& resize) -> Timed {
    return {name, [&, name, resize] {
              larder::trim();
              const std::size_t others = larder::pool_stats<larder::DeviceSpace>().reserved;
              Line line("bench/growing " + name + "/line", size);
              Kokkos::deep_copy(line, 1);
              double seconds = 0;
              for (std::size_t step = 1; step <= 4; ++step) {
                seconds += seconds_of([&] { resize(line, size + step * size / 16); });
                if (name.empty())
                  most_reserved = std::max(
                      most_reserved, larder::pool_stats<larder::DeviceSpace>().reserved - others);
              }
              require(state, sum_of(line) == static_cast<double>(size) && line.size() == final_size,
                      name);
              return seconds;
            }};
  };
  compare_timed(
      state, 1,
      {grow("", [](Line& line, std::size_t n) { larder::resize(line, n); }),
       grow("Kokkos::resize", [](Line& line, std::size_t n) { Kokkos::resize(line, n); })});
  const std::size_t peak = larder::shelf("bench/growing").usage(larder::Where::device).peak;
  state.counters["peak_over_final"] = static_cast<double>(std::max(peak, most_reserved)) /
                                      static_cast<double>(final_size * sizeof(double));
}

}  // namespace

void add_views() {
  for (const std::size_t bytes : {8 * KiB, MiB, 16 * MiB, 64 * MiB})
    add("view/" + size_name(bytes), [=](benchmark::State& state) { view(state, bytes); }, 31);
  add("resize/steps", resize_in_steps, 5);
  add("footprint/churn", footprint_of_churn, 1);
  add("footprint/growth", footprint_of_growth, 1);
}

}  // namespace bench
