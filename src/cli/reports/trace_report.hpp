#pragma once

#include <filesystem>
#include <string>

#include <larder/ledger/report.hpp>

namespace larder::cli {

struct TraceReport {
  Report report;
  std::string shortfall;  ///< Why the trace ends early. Empty if it is complete.
};

/// The report that the ledger would have given at the end of a trace, less what a trace does not
/// record: budgets, extents, pools and the system's figures. Its memory follows the live Views.
/// Throws `FormatError`.
TraceReport report_of_trace(const std::filesystem::path& path);

}  // namespace larder::cli
