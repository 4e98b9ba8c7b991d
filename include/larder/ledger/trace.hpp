#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <string>

#include <larder/core/where.hpp>

namespace larder {

namespace detail {
class TraceScanner;
}

/// One record of the file that `LARDER_TRACE` names.
struct TraceEvent {
  enum class Kind : std::uint8_t { allocate = 1, free, enter_region, leave_region, refuse };

  Kind kind = Kind::allocate;
  Where where = Where::host;
  std::uint16_t thread = 0;
  std::uint64_t nanoseconds = 0;  ///< Since the ledger started.
  std::uint64_t id = 0;           ///< Pairs a free with its allocation.
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  std::string label{};  ///< Of the View or the region.
  std::string shelf{};
  std::string region{};
  std::string type{};
};

/// Reads a trace in order, in constant memory, up to its last whole record.
class TraceReader {
 public:
  /// Throws `FormatError` for a file that is not a trace, or is of a later version.
  explicit TraceReader(const std::filesystem::path& path);
  TraceReader(TraceReader&&) noexcept;
  TraceReader& operator=(TraceReader&&) noexcept;
  ~TraceReader();

  /// Empty at the end. Throws `FormatError` for a damaged record.
  std::optional<TraceEvent> next();

  /// After the last event: whether the process closed the trace, rather than being killed.
  bool complete() const;

 private:
  std::unique_ptr<detail::TraceScanner> scanner_;
};

/// Writes a trace in the Chrome trace format, which Perfetto opens.
void export_chrome_trace(const std::filesystem::path& trace, std::ostream& out);

}  // namespace larder
