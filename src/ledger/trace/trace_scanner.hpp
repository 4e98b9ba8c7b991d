#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/system/file.hpp"
#include "ledger/trace/trace_format.hpp"

namespace larder::detail {

/// Reads the records of a trace in place, through one buffer.
class TraceScanner {
 public:
  /// Its texts last until the next is read.
  struct Event : TraceRecord {
    std::size_t offset = 0;  ///< Of its record in the file.
  };

  /// Throws `FormatError` for a file that is not a trace, or is of a later version.
  explicit TraceScanner(const std::filesystem::path& path);

  std::size_t rank() const { return rank_; }
  std::uint32_t version() const { return version_; }

  /// Null after the last whole record. Throws `FormatError` for a damaged one.
  const Event* next();

  /// After the last event: whether the trace ends as its writer closed it.
  bool complete() const { return ending_ == Ending::closed; }
  /// After the last event of a trace that is not complete: why, as a sentence that names it.
  std::string shortfall() const;

  /// Throws the `FormatError` for the record at `offset`.
  [[noreturn]] void reject(std::size_t offset, std::string_view reason) const;

 private:
  enum class Ending : std::uint8_t { not_reached, closed, left_open, truncated };

  /// Brings `bytes` from `offset_` into the buffer. Null if the file ends first.
  const char* peek(std::size_t bytes);
  const Event* end(Ending ending);

  std::string name_;
  File file_;
  std::size_t file_bytes_;
  std::vector<char> buffer_;
  std::size_t buffer_start_ = 0;  ///< The part of the file that the buffer holds.
  std::size_t buffer_end_ = 0;
  std::size_t offset_ = 0;
  std::size_t rank_ = 0;
  std::uint32_t version_ = 0;
  Ending ending_ = Ending::not_reached;
  Event event_;
};

}  // namespace larder::detail
