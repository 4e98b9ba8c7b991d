#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>

#include <larder/core/where.hpp>

namespace larder::cli {

struct SavedPeaks {
  std::map<std::string, PerPlace<std::size_t>> of_shelf;  ///< By path. The root's is empty.
  std::string shortfall;                                  ///< As in `TraceReport`.
};

/// The peak of each shelf in a trace or a JSON report. Throws `FormatError`.
SavedPeaks read_peaks(const std::filesystem::path& path);

}  // namespace larder::cli
