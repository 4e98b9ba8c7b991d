// What the ledger costs, in time and in memory.

#include <malloc.h>

#include <sstream>

#include <larder/ledger/report.hpp>
#include <larder/ledger/track.hpp>

#include "comparison.hpp"

namespace bench {
namespace {

using larder::Where;
using larder::detail::Entry;

constexpr int events = 100'000;
std::size_t many() { return is_short ? 10'000 : 1'000'000; }

// All that a View asks of the ledger.
void open_and_close(std::string_view label, std::size_t bytes = 64) {
  const larder::detail::Request request{label, bytes, Where::pinned};
  Entry entry;
  check_budgets(request);
  open_entry(entry, request, nullptr);
  close_entry(entry);
}

double heap_bytes() { return static_cast<double>(::mallinfo2().uordblks + ::mallinfo2().hblkhd); }

void many_times(std::string_view label) {
  for (int i = 0; i < events; ++i) open_and_close(label);
}

void with_many_live(benchmark::State& state) {
  const auto work = [] { many_times("solver/halo/u"); };
  const auto crowded = [&] {
    const double before = heap_bytes();
    std::vector<Entry> live(many());
    for (std::size_t i = 0; i < live.size(); ++i)
      open_entry(live[i], {"solver/halo/view " + std::to_string(i), 64, Where::pinned}, nullptr);
    state.counters["bytes_each"] = (heap_bytes() - before) / static_cast<double>(live.size());
    const double seconds = seconds_of(work);
    for (Entry& entry : live) close_entry(entry);
    return seconds;
  };
  compare_timed(state, events,
                {{"", crowded}, {"itself when empty", [&] { return seconds_of(work); }}});
}

void with_many_labels(benchmark::State& state) {
  std::vector<std::string> labels(many());
  for (std::size_t i = 0; i < labels.size(); ++i)
    labels[i] = "solver/halo/view " + std::to_string(i);
  const auto go_through = [&](bool distinct) {
    for (const std::string& label : labels) open_and_close(distinct ? label : labels.back());
  };
  const double before = heap_bytes();
  compare(state, static_cast<double>(labels.size()), [&] { go_through(true); },
          {{"itself with one label", [&] { go_through(false); }}});
  state.counters["bytes_kept"] = heap_bytes() - before;
}

void html_report(benchmark::State& state) {
  for (std::size_t i = 0; i < 5 * many(); ++i)
    open_and_close(i % 2 == 0 ? "a/x" : "b/y", i % 99'991);
  compare(state, 1,
          [&] {
            std::ostringstream page;
            larder::report(page, larder::ReportFormat::html);
            state.counters["page_MB"] = static_cast<double>(page.view().size()) / 1e6;
          },
          {});
}

}  // namespace

void add_ledger() {
  add("ledger/entry", [](benchmark::State& state) {
    compare(state, events, [] { many_times("solver/halo/u"); }, {});
    state.counters["ns"] = state.counters["larder_s"] * 1e9;
  });
  add("ledger/a_million_live", with_many_live, 7);
  add("ledger/a_million_labels", with_many_labels, 7);
  add("ledger/html_of_ten_million_events", html_report, 1);
}

}  // namespace bench
