#include "ledger/run.hpp"

#include <algorithm>
#include <cstdio>

#include <larder/core/messages.hpp>

#include "core/system/system.hpp"
#include "core/text.hpp"
#include "ledger/findings/watch.hpp"
#include "ledger/report/render.hpp"
#include "ledger/state.hpp"
#include "ledger/stock_views.hpp"
#include "ledger/unused_budgets.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t listed_survivors = 20;

std::atomic<bool> finished{false};
std::atomic<bool> exiting{false};
std::atomic<std::size_t (*)()> device_figure{nullptr};

bool has_survivors() {
  return std::ranges::any_of(all_places,
                             [](Where where) { return shelf("").usage(where).count != 0; });
}

void list_survivors(const Report& report) {
  for (const Where where : all_places) {
    const Usage& usage = report.shelves.front().usage[where];
    if (usage.count == 0) continue;
    say(concat(usage.count, " still alive at finalize in ", name_of(where), " memory, ",
               format_size(usage.live), " in all:\n",
               view_lines(report, views_at(report, where, When::end), listed_survivors)));
  }
}

// The priority puts it after this library's exit handlers, however early those were registered.
// The message sink may refer to objects that are gone by now.
[[gnu::destructor(102)]] void end_exit() noexcept {
  if (!exiting || ledger_state_unchecked().is_inherited) return;
  try {
    for (const std::string& warning : finished ? std::vector<std::string>() : unused_budgets()) {
      (void)std::fprintf(stderr, "larder: %s\n", warning.c_str());
    }
  } catch (const std::exception& error) {
    (void)std::fprintf(stderr, "larder: %s\n", error.what());
  }
  close_trace();
}

}  // namespace

const void* base_library_anchor() noexcept { return &finished; }

void start_run() { ledger_state(); }

void finish_run() noexcept {
  if (finished.exchange(true)) return;
  unshelve_kokkos_scratch();
  if (ledger_state_unchecked().is_inherited) return;
  watch_finalize();
  try {
    const Report taken = take_report({.has_names = settings().print_level >= 1 || has_survivors()});
    list_survivors(taken);
    for (const std::string& warning : unused_budgets()) say(warning);
    if (settings().print_level >= 1) say(strip(render_text(taken)));
    save_configured_report();
  } catch (const std::exception& error) {
    say(error.what());
  }
}

// A GPU's runtime, which the report asks, is shut down before the last destructor runs.
void begin_exit() noexcept {
  exiting = true;
  if (!finished) save_configured_report();
}

void close_trace() noexcept {
  LedgerState& state = ledger_state_unchecked();
  const std::scoped_lock lock(state.mutex);
  state.journal.close_trace();
}

void save_configured_report(ReportParts parts) noexcept {
  if (ledger_state_unchecked().is_inherited) return;
  try {
    if (!settings().report.empty())
      write_report(path_for_rank(settings().report), take_report(parts));
  } catch (const std::exception& error) {
    say(concat("no report was written: ", error.what()));
  }
}

std::optional<std::size_t> system_figure(Where where) {
  if (where == Where::device || where == Where::unified) {
    if (const auto figure = device_figure.load()) return figure();
    if (is_present(Presence::device_memory)) return std::nullopt;
  }
  return resident_bytes();
}

void set_device_figure(std::size_t (*figure)()) { device_figure = figure; }

}  // namespace larder::detail
