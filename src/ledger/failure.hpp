#pragma once

// What was live when a run failed.

#include <string>
#include <string_view>

namespace larder::detail {

inline constexpr std::string_view refused_memory = "memory was refused";

/// Keeps the largest live allocations for every later report.
void note_failure(std::string cause);

/// From now on, a crash writes the configured report before it takes its course.
void report_on_crash();

}  // namespace larder::detail
