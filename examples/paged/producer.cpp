// A host thread feeds a running kernel through generations: each team waits for its page to be
// stamped, and sums it.
//
// usage: larder_producer [PAGES]

#include <future>

#include <larder/larder.hpp>

#include "run.hpp"

namespace producer {

using Samples = larder::PagedView<std::uint64_t*>;

std::uint64_t sample(std::uint64_t index, std::uint64_t frame) {
  return index * index % 1009 + frame;
}

void produce(const Samples& samples, std::uint64_t frame) {
  larder::HostPager pager(samples.pins(1));
  for (std::size_t page = 0; page < samples.page_count(); ++page) {
    const larder::Range range = samples.page_range(page);
    pager.fetch(samples, range, larder::overwrite);
    const auto out = pager.hold(samples, range);
    for (std::size_t i = 0; i < out.size(); ++i) out(i) = sample(range.begin + i, frame);
    pager.flush(samples, range, larder::Generation{frame});
    pager.unpin(samples, range);
  }
}

std::uint64_t consume(const Samples& samples, std::uint64_t frame) {
  const Kokkos::View<std::uint64_t> total("total");
  Kokkos::parallel_for(
      "consume", Kokkos::TeamPolicy<>(static_cast<int>(samples.page_count()), 1),
      KOKKOS_LAMBDA(const larder::Team& team) {
        larder::Pager pager(team, samples.pins(1));
        const larder::Range range = samples.page_range(team.league_rank());
        if (!pager.fetch(samples, range, larder::read, larder::Generation{frame})) return;
        const auto in = pager.hold(samples, range);
        std::uint64_t sum = 0;
        for (std::size_t i = 0; i < in.size(); ++i) sum += in(i);
        Kokkos::atomic_add(&total(), sum);
      });
  samples.check();
  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), total)();
}

bool run(const example::Arguments& arguments) {
  const auto samples =
      Samples::create(larder::Store::temporary(), "samples", {arguments.number(0, 64) * 8192},
                      {.page_bytes = 64 << 10, .cache_bytes = 256 << 10});
  bool matches = true;
  for (std::uint64_t frame = 1; frame <= 3; ++frame) {
    auto producing = std::async(std::launch::async, produce, samples, frame);
    const std::uint64_t total = consume(samples, frame);
    producing.get();
    std::uint64_t expected = 0;
    for (std::size_t i = 0; i < samples.size(); ++i) expected += sample(i, frame);
    std::cout << "frame " << frame << " sums to " << total << '\n';
    matches = matches && total == expected;
  }
  return matches;
}

}  // namespace producer

int main(int argc, char** argv) { return example::run(argc, argv, "[PAGES]", producer::run); }
