#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>

#include "cli/reports/trace_report.hpp"

namespace larder::cli {

bool is_trace(const std::filesystem::path& path);

/// Of a trace, or what `read_json_report` gives. Throws `FormatError`.
TraceReport read_saved_report(const std::filesystem::path& path);

struct SavedPeaks {
  std::map<std::string, PerPlace<std::size_t>> of_shelf;  ///< By path. The root's is empty.
  std::string shortfall;                                  ///< As in `TraceReport`.
  Report report;
};

/// The peak of each shelf in a trace or a JSON report. Throws `FormatError`.
SavedPeaks read_peaks(const std::filesystem::path& path);

}  // namespace larder::cli
