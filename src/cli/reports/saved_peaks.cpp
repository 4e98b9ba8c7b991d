#include "cli/reports/saved_peaks.hpp"

#include <algorithm>

#include "core/json_text.hpp"
#include "core/system/file.hpp"
#include "core/text.hpp"
#include "ledger/report/render.hpp"
#include "ledger/trace/trace_format.hpp"

namespace larder::cli {
namespace {

std::string first_bytes(const detail::File& file, std::size_t most) {
  std::string text(std::min(most, file.size()), '\0');
  file.read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

}  // namespace

bool is_trace(const std::filesystem::path& path) {
  const auto magic = detail::trace_format::Header{}.magic;
  return first_bytes(detail::File::open_to_read(path), magic.size()) ==
         std::string_view(magic.data(), magic.size());
}

TraceReport read_saved_report(const std::filesystem::path& path) {
  if (is_trace(path)) return report_of_trace(path);
  const auto file = detail::File::open_to_read(path);
  const std::string name = detail::quote(path.native());
  if (!detail::strip(first_bytes(file, 256)).starts_with('{')) {
    throw FormatError(name + " is neither a Larder trace nor a JSON report");
  }
  return {detail::read_json_report(first_bytes(file, unlimited), name), ""};
}

SavedPeaks read_peaks(const std::filesystem::path& path) {
  const auto [report, shortfall] = read_saved_report(path);
  SavedPeaks peaks{.of_shelf = {}, .shortfall = shortfall, .report = report};
  if (shortfall.empty() && !report.last_refusal.empty()) {
    peaks.shortfall = "the run of " + detail::quote(path.native()) + " was refused memory";
  } else if (shortfall.empty() && !report.failure.cause.empty()) {
    peaks.shortfall = "the run of " + detail::quote(path.native()) + " crashed";
  }
  for (std::size_t i = 0; i < report.shelves.size(); ++i) {
    // A trace's names lose what a JSON report's have lost, so that the two can be compared.
    PerPlace<std::size_t>& shelf = peaks.of_shelf[detail::as_in_json(report.path(i))];
    for (const Where where : all_places) shelf[where] += report.shelves[i].usage[where].peak;
  }
  return peaks;
}

}  // namespace larder::cli
