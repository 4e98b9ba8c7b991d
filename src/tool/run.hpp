#pragma once

// The start and the end of a run that the plug-in watches.

#include <string_view>

namespace larder::tool {

/// Applies the settings. A bad one ends the process.
void begin_run() noexcept;

/// Lists what is still alive and writes the report, as Kokkos finalizes.
void end_run() noexcept;

/// Says `reason`, closes the trace and ends the process with status 1.
[[noreturn]] void stop_program(std::string_view reason) noexcept;

}  // namespace larder::tool
