#include <algorithm>
#include <charconv>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <utility>

#include <larder/core/messages.hpp>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/reports/gate.hpp"
#include "cli/reports/saved_peaks.hpp"
#include "core/text.hpp"
#include "ledger/findings/wording.hpp"
#include "ledger/report/render.hpp"

namespace larder::cli {
namespace {

using detail::concat;

struct Change {
  std::string shelf;
  Where where = Where::host;
  std::size_t before = 0;
  std::size_t after = 0;

  std::size_t growth() const { return after - std::min(after, before); }
};

struct Threshold {
  std::size_t bytes = 0;
  long double percent = 0;

  bool is_passed_by(const Change& change) const {
    return change.growth() > bytes && 100.0L * change.growth() > percent * change.before;
  }
};

std::optional<long double> percentage_in(std::string_view text) {
  text = detail::strip(text.substr(0, text.size() - 1));
  double percent = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), percent);
  const bool whole = status == std::errc{} && end == text.data() + text.size();
  return whole && std::isfinite(percent) && percent >= 0 ? std::optional(percent) : std::nullopt;
}

Threshold read_threshold(const std::string& text) {
  Threshold threshold;
  bool has_bytes = false;
  bool has_percent = false;
  try {
    for (const std::string_view part : detail::split(text, ",")) {
      // A second of a kind is likely a decimal comma.
      if (std::exchange(part.ends_with('%') ? has_percent : has_bytes, true)) throw UsageError("");
      if (!part.ends_with('%')) {
        threshold.bytes = parse_size(part);
      } else if (const auto percent = percentage_in(part)) {
        threshold.percent = *percent;
      } else {
        throw UsageError("");
      }
    }
  } catch (const UsageError&) {
    throw UsageError(concat("--threshold is ", detail::quote(text),
                            ": it accepts a size, a percentage, or both as in 5%,1MiB"));
  }
  return threshold;
}

// The largest growth first, and then the shelves that shrank.
std::vector<Change> changes_between(SavedPeaks& before, SavedPeaks& after) {
  for (const auto& [shelf, peaks] : before.of_shelf) after.of_shelf[shelf];
  std::vector<Change> changes;
  for (const auto& [shelf, peaks] : after.of_shelf) {
    for (const Where where : all_places) {
      const std::size_t earlier = before.of_shelf[shelf][where];
      if (earlier != peaks[where]) changes.push_back({shelf, where, earlier, peaks[where]});
    }
  }
  std::ranges::sort(changes, [](const Change& a, const Change& b) {
    return std::tuple(b.growth(), std::string_view(a.shelf), a.where) <
           std::tuple(a.growth(), std::string_view(b.shelf), b.where);
  });
  return changes;
}

detail::Row row_of(const Change& change, bool too_much) {
  const auto [low, high] = std::minmax(change.before, change.after);
  const char sign = change.growth() > 0 ? '+' : '-';
  const std::string share = change.before == 0 ? "new"
                                               : concat(sign, std::fixed, std::setprecision(1),
                                                        100.0L * (high - low) / change.before, '%');
  return {change.shelf.empty() ? "(all)" : detail::printable(change.shelf),
          std::string(name_of(change.where)),
          format_size(change.before),
          format_size(change.after),
          sign + format_size(high - low),
          share,
          too_much ? "grew" : ""};
}

SavedPeaks read_run(const std::string& path, const Arguments& arguments) {
  SavedPeaks peaks = read_peaks(path);
  if (peaks.shortfall.empty()) return peaks;
  if (!arguments.has("partial")) {
    throw FormatError(peaks.shortfall +
                      "; it may lack its peak, so compare it only with --partial");
  }
  detail::say(peaks.shortfall);
  return peaks;
}

int compare_runs(const Arguments& arguments) {
  const Threshold threshold = read_threshold(arguments.value("threshold").value_or("0"));
  const FindingsGate gate(arguments);
  SavedPeaks before = read_run(arguments.operands()[0], arguments);
  SavedPeaks after = read_run(arguments.operands()[1], arguments);
  gate.require_findings(before.report, arguments.operands()[0]);
  gate.require_findings(after.report, arguments.operands()[1]);
  std::vector<detail::Row> rows{{"shelf", "memory", "peak in A", "peak in B", "change", "", ""}};
  std::size_t grown = 0;
  for (const Change& change : changes_between(before, after)) {
    grown += threshold.is_passed_by(change) ? 1 : 0;
    rows.push_back(row_of(change, threshold.is_passed_by(change)));
  }
  if (rows.size() > 1) std::cout << detail::table(rows);
  std::cout << (grown == 0 ? "No shelf" : concat(grown, grown == 1 ? " shelf" : " shelves"))
            << " grew";
  if (const auto text = arguments.value("threshold")) std::cout << " by more than " << *text;
  std::cout << ".\n";
  const std::vector<Finding> found = before.report.sought_findings
                                         ? new_findings(before.report, after.report)
                                         : std::vector<Finding>();
  if (!found.empty())
    std::cout << "New findings:\n" << detail::finding_lines(found, unlimited) << '\n';
  return grown == 0 && gate.stopped(found).empty() ? 0 : 1;
}

}  // namespace

Command diff_command() {
  return {
      .name = "diff",
      .summary = "Show which shelves grew between two runs, and the new findings",
      .operands = "A B",
      .least_operands = 2,
      .most_operands = 2,
      .options = {{"threshold", "AMOUNT",
                   "growth to allow: 1MiB, 5%, or the larger as 5%,1MiB (0)"},
                  {"partial", "", "accept a run that ended early or was refused memory"},
                  {"fail-on", "KINDS",
                   "also fail on a new finding: any, or a list such as growth,leak"}},
      .details =
          "A and B are traces or JSON reports. The status is 0 if no shelf's peak grew by more\n"
          "than the threshold, 1 if one did, and 2 if the runs could not be compared.",
      .run = compare_runs,
      .failure_status = 2};
}

}  // namespace larder::cli
