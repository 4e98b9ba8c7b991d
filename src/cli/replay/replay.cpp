#include <iostream>

#include <larder/core/messages.hpp>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/reports/advice.hpp"
#include "core/text.hpp"
#include "ledger/report/render.hpp"

namespace larder::cli {
namespace {

using detail::concat;

struct Findings {
  Simulation simulation;
  std::vector<Recommendation> advice;
  std::vector<LabelCounts::Line> labels;
  bool labels_are_exact = true;
};

std::int64_t calls_saved(const PlaceOutcome& place) {
  return static_cast<std::int64_t>(place.stock_calls() - place.pooled_calls());
}

std::string place_table(const Simulation& simulation) {
  std::vector<detail::Row> rows{{"memory", "allocations", "driver calls", "with the pool", "saved",
                                 "peak live", "peak reserved", "waits"}};
  std::string refusals;
  for (const Where where : all_places) {
    const PlaceOutcome& place = simulation.places[where];
    if (place.allocations == 0) continue;
    rows.push_back({concat(name_of(where)), concat(place.allocations), concat(place.stock_calls()),
                    concat(place.pooled_calls()), concat(calls_saved(place)),
                    format_size(place.peak_live), format_size(place.peak_reserved),
                    concat(place.waits)});
    if (place.refusals == 0) continue;
    refusals += concat("  The ", name_of(where), " pool would refuse ", place.refusals,
                       " of them for lack of room.\n");
  }
  return rows.size() == 1 ? "The trace has no allocation.\n" : detail::table(rows) + refusals;
}

std::string label_table(const Findings& findings) {
  if (findings.labels.empty()) return "";
  std::vector<detail::Row> rows{{"label", "memory", "reallocations", "resizes", "largest"}};
  for (const auto& [label, where, count] : findings.labels) {
    rows.push_back({detail::quote(label), concat(name_of(where)), concat(count.reallocations()),
                    concat(count.resizes), format_size(count.largest)});
  }
  return concat("\nReallocated most", findings.labels_are_exact ? "" : " (at least so often)", '\n',
                detail::table(rows));
}

std::string as_text(const Findings& findings) {
  std::string text = concat("Replayed ", findings.simulation.events, " events\n\n",
                            place_table(findings.simulation));
  if (!findings.advice.empty()) text += "\nRecommended settings\n";
  for (const auto& [variable, value, reason] : findings.advice) {
    text += concat("  ", variable, '=', value, "  # ", reason, '\n');
  }
  return text + label_table(findings);
}

int replay_trace(const Arguments& arguments) {
  const bool json = arguments.choice("format", {"text", "json"}) == "json";
  const std::size_t listed = arguments.count("top").value_or(10);
  SimulatedMachine machine{.busy = arguments.has("busy")};
  machine.capacity = std::min(arguments.size("capacity").value_or(unlimited), machine.capacity);
  const std::string& trace = arguments.operands().front();

  LabelCounts labels;
  const Simulation simulation = simulate(trace, settings(), machine, &labels);
  if (!simulation.shortfall.empty()) {
    detail::say(simulation.shortfall + "; the replay ends at its last whole record");
  }
  const Findings findings{simulation, recommend(trace, settings(), machine, simulation),
                          labels.most_reallocated(listed), labels.is_exact()};
  std::cout << (json ? replay_json(simulation, findings.advice, findings.labels) + '\n'
                     : as_text(findings));
  return 0;
}

}  // namespace

Command replay_command() {
  return {.name = "replay",
          .summary = "Run a trace through the pool, and recommend settings",
          .operands = "TRACE",
          .least_operands = 1,
          .most_operands = 1,
          .options = {{"capacity", "SIZE", "the memory that each pool draws on (no limit)"},
                      {"busy", "", "assume that no kernel ends until the pool waits for it"},
                      {"top", "COUNT", "how many labels to list (10)"},
                      {"format", "FORMAT", "text or json (text)"}},
          .details = "The pool follows the LARDER_POOL* settings, so a setting can be tried here.",
          .run = replay_trace};
}

}  // namespace larder::cli
