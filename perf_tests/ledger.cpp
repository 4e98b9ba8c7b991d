// What the ledger costs, in time and in memory.

#include <malloc.h>

#include <sstream>

#include <larder/ledger/report.hpp>
#include <larder/ledger/track.hpp>

#include "side_by_side.hpp"

namespace bench {
namespace {

using larder::Where;
using larder::detail::Entry;

constexpr int events = 100'000;
constexpr std::size_t million = 1'000'000;

// All that a View asks of the ledger.
void open_and_close(std::string_view label, std::size_t bytes = 64) {
  const larder::detail::Request request{label, bytes, Where::pinned};
  Entry entry;
  check_budgets(request);
  open_entry(entry, request, nullptr);
  close_entry(entry);
}

double heap_bytes() { return static_cast<double>(::mallinfo2().uordblks + ::mallinfo2().hblkhd); }

void ledger_entry(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) open_and_close("solver/halo/u");
}
BENCHMARK(ledger_entry);

// The baseline is the same work on a ledger that is nearly empty.
void ledger_with_a_million_live(benchmark::State& state) {
  const auto work = [] {
    for (int i = 0; i < events; ++i) open_and_close("solver/halo/u");
  };
  std::vector<double> ratios;
  for ([[maybe_unused]] auto iteration : state) {
    const double empty = seconds_of(work);
    const double before = heap_bytes();
    std::vector<Entry> live(million);
    for (std::size_t i = 0; i < million; ++i) {
      open_entry(live[i], {"solver/halo/view " + std::to_string(i), 64, Where::pinned}, nullptr);
    }
    state.counters["bytes_each"] = (heap_bytes() - before) / million;
    ratios.push_back(seconds_of(work) / empty);
    for (Entry& entry : live) close_entry(entry);
  }
  state.counters["time_ratio"] = median(ratios);
}
BENCHMARK(ledger_with_a_million_live)->Iterations(9)->Unit(benchmark::kMillisecond);

// The baseline uses one label throughout.
void ledger_with_a_million_labels(benchmark::State& state) {
  std::vector<std::string> labels(million);
  for (std::size_t i = 0; i < million; ++i) labels[i] = "solver/halo/view " + std::to_string(i);
  const double before = heap_bytes();
  side_by_side(
      state, million,
      [&] {
        for (const std::string& label : labels) open_and_close(label);
      },
      [&] {
        for (std::size_t i = 0; i < million; ++i) open_and_close(labels.back());
      });
  state.counters["bytes_kept"] = heap_bytes() - before;
}
BENCHMARK(ledger_with_a_million_labels)->Apply(in_rounds);

void html_report_of_ten_million_events(benchmark::State& state) {
  std::ostringstream page;
  for ([[maybe_unused]] auto iteration : state) {
    for (std::size_t i = 0; i < 5 * million; ++i)
      open_and_close(i % 2 == 0 ? "a/x" : "b/y", i % 99'991);
    larder::report(page, larder::ReportFormat::html);
  }
  state.counters["page_bytes"] = static_cast<double>(page.view().size());
}
BENCHMARK(html_report_of_ten_million_events)->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace bench
