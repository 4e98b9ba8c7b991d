#include <iostream>
#include <sstream>

#include <larder/core/messages.hpp>
#include <larder/ledger/trace.hpp>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/trace_report.hpp"
#include "core/file.hpp"
#include "core/text.hpp"
#include "ledger/render.hpp"

namespace larder::cli {
namespace {

ReportFormat chosen_format(const Arguments& arguments) {
  const auto output = arguments.value("output");
  const auto name = arguments.choice("format", {"text", "json", "html"});
  if (!name) return output ? detail::format_of(*output) : ReportFormat::text;
  if (name == "text") return ReportFormat::text;
  return name == "json" ? ReportFormat::json : ReportFormat::html;
}

int render_trace(const Arguments& arguments) {
  const ReportFormat format = chosen_format(arguments);
  const std::string& trace = arguments.operands().front();
  const auto output = arguments.value("output");
  if (std::error_code absent; output && std::filesystem::equivalent(trace, *output, absent)) {
    throw UsageError("--output names the trace itself");
  }
  const auto [taken, shortfall] = report_of_trace(trace);
  if (!shortfall.empty()) detail::say(shortfall + "; the report ends at its last whole record");
  if (!output) {
    report(std::cout, taken, format);
    return 0;
  }
  std::ostringstream text;
  report(text, taken, format);
  detail::Replacement replacement(*output);
  replacement.file().write(0, std::as_bytes(std::span(text.view())));
  replacement.commit();
  return 0;
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .summary = "Render a trace as text, JSON or HTML",
          .operands = "TRACE",
          .least_operands = 1,
          .most_operands = 1,
          .options = {{"format", "FORMAT", "text, json or html (text, or by the ending of FILE)"},
                      {"output", "FILE", "write there instead of to standard output"}},
          .run = render_trace};
}

}  // namespace larder::cli
