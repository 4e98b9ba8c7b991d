#include <iostream>
#include <sstream>

#include <larder/core/messages.hpp>
#include <larder/ledger/merged_report.hpp>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/reports/gate.hpp"
#include "cli/reports/saved_peaks.hpp"
#include "core/system/file.hpp"
#include "core/text.hpp"
#include "ledger/findings/wording.hpp"
#include "ledger/report/render.hpp"

namespace larder::cli {
namespace {

ReportFormat chosen_format(const Arguments& arguments) {
  const auto output = arguments.value("output");
  const auto name = arguments.choice("format", {"text", "json", "html"});
  if (!name) return output ? detail::format_of(*output) : ReportFormat::text;
  if (name == "text") return ReportFormat::text;
  return name == "json" ? ReportFormat::json : ReportFormat::html;
}

Report report_in(const std::string& file) {
  auto [saved, shortfall] = read_saved_report(file);
  if (!shortfall.empty()) detail::say(shortfall + "; the report ends at its last whole record");
  return std::move(saved);
}

// Files of an earlier release, or of a launcher that is not known, all say that they are rank 0's.
MergedReport merge_files(const std::vector<std::string>& files, std::vector<Report> reports) {
  std::map<std::size_t, std::string> by_rank;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string& file = files[i];
    const std::size_t rank = reports[i].rank;
    const auto [known, is_new] = by_rank.emplace(rank, file);
    std::error_code absent;
    if (is_new || (rank == 0 && !std::filesystem::equivalent(known->second, file, absent)))
      continue;
    throw UsageError(detail::concat(detail::quote(known->second), " and ", detail::quote(file),
                                    " are both of rank ", rank,
                                    "; name each rank's file of one run once"));
  }
  if (by_rank.size() == 1 && files.size() > 1) {
    detail::say("the files name no ranks, so they are numbered in the order given");
    for (std::size_t i = 0; i < reports.size(); ++i) reports[i].rank = i;
  }
  return merge_reports(reports);
}

// Says why not.
bool passes(const Report& report, const std::string& file, const FindingsGate& gate,
            std::size_t most_peak) {
  const std::vector<Finding> stopped = gate.stopped(report.findings);
  if (!stopped.empty())
    detail::say(detail::concat(detail::quote(file), " fails on its findings:\n",
                               detail::finding_lines(stopped, unlimited)));
  bool is_within = true;
  for (const Where where : all_places) {
    const std::size_t peak = report.shelves.front().usage[where].peak;
    if (peak <= most_peak) continue;
    detail::say(detail::concat(detail::quote(file), " fails on its peak in ", name_of(where),
                               " memory: ", format_size(peak), " (", peak, " bytes) is over ",
                               format_size(most_peak)));
    is_within = false;
  }
  return stopped.empty() && is_within;
}

int render_report(const Arguments& arguments) {
  const ReportFormat format = chosen_format(arguments);
  const std::vector<std::string>& files = arguments.operands();
  const auto output = arguments.value("output");
  for (const std::string& file : files) {
    if (std::error_code absent; output && std::filesystem::equivalent(file, *output, absent))
      throw UsageError(
          detail::concat("--output names the ", is_trace(file) ? "trace" : "report", " itself"));
  }
  const FindingsGate gate(arguments);
  const std::size_t most_peak = arguments.size("max-peak").value_or(unlimited);
  std::vector<Report> reports;
  for (const std::string& file : files)
    gate.require_findings(reports.emplace_back(report_in(file)), file);
  std::ostringstream text;
  const bool wants_whole = files.size() == 1 && !arguments.has("merge");
  if (wants_whole && is_trace(files[0])) {
    report(text, reports[0], format);
  } else {
    if (wants_whole)
      detail::say("a JSON report is shown in the merged form; only a trace gives the whole report");
    report(text, merge_files(files, reports), format);
  }
  if (output) detail::replace_file(*output, text.view());
  if (!output) std::cout << text.view() << std::flush;
  bool all_pass = true;
  for (std::size_t i = 0; i < files.size(); ++i)
    all_pass = passes(reports[i], files[i], gate, most_peak) && all_pass;
  return all_pass ? 0 : 1;
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Render a trace, or merge the traces or JSON reports of ranks",
          .operands = "FILE...",
          .least_operands = 1,
          .most_operands = SIZE_MAX,
          .options = {{"format", "FORMAT", "text, json or html (text, or by the ending of FILE)"},
                      {"output", "FILE", "write there instead of to standard output"},
                      {"merge", "", "give the merged form even for one trace"},
                      {"fail-on", "KINDS", "fail on a finding: any, or a list such as growth,leak"},
                      {"max-peak", "SIZE", "fail if the peak in any place is higher"}},
          .run = render_report};
}

}  // namespace larder::cli
