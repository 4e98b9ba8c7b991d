#pragma once

// What the layers above tell the ledger about the program's run.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <larder/ledger/report.hpp>

namespace larder::detail {

/// An address inside Larder::base, by which the loader can name its file.
const void* base_library_anchor() noexcept;

/// Applies the settings, so that a bad one shows at start-up. Throws `UsageError`.
void start_run();

/// Lists what is still live and the budgets that were never used, prints statistics if asked, and
/// writes the report.
void finish_run() noexcept;

/// Runs at exit, and writes the report unless `finish_run` has. A static object's destructor may
/// yet finalize Kokkos and replace that report, so the trace stays open until all have run.
void begin_exit() noexcept;
void close_trace() noexcept;

/// What a report has beyond the ledger's own figures.
struct ReportParts {
  bool has_names = true;     ///< Findings and call sites, which may take reading debug information.
  bool has_sections = true;  ///< Pools, devices and paged Views, which take their locks.
};
Report take_report(ReportParts parts);

/// Writes the report that `LARDER_REPORT` names, if any. A failure is said, not thrown.
void save_configured_report(ReportParts parts = {}) noexcept;

/// Profiling regions of this thread. Leaving one that was never entered does nothing.
void enter_region(std::string_view name) noexcept;
void leave_region() noexcept;
/// The names of the open regions joined by `/`, or null. The string is never freed.
const std::string* current_region() noexcept;
/// Their names one by one, the outermost first.
std::vector<std::string_view> open_regions();

/// Kokkos fences under this name once a `DynamicView` has its new chunks.
void note_fence(std::string_view name) noexcept;

/// Adds pools, devices or paged Views to every later report. Called with no lock held.
using ReportSection = void (*)(Report&);
void add_report_section(ReportSection section);

/// The bytes in use in a place, by the driver's or the operating system's count, if known.
std::optional<std::size_t> system_figure(Where where);
void set_device_figure(std::size_t (*figure)());

}  // namespace larder::detail
