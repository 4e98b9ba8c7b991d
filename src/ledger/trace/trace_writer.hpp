#pragma once

#include <string>

#include "core/system/file.hpp"
#include "core/system/fork.hpp"
#include "ledger/trace/trace_format.hpp"

namespace larder::detail {

/// Appends records through a shared mapping: each costs a copy rather than a system call, and is
/// the system's to keep from the moment it is whole, even if the process is killed.
class TraceWriter {
 public:
  explicit TraceWriter(const std::string& path);
  TraceWriter(const TraceWriter&) = delete;
  TraceWriter& operator=(const TraceWriter&) = delete;
  ~TraceWriter();

  /// When the disk is full, says so once on standard error and drops this and later events.
  void append(const TraceRecord& event) noexcept;

 private:
  /// A path that no other process is writing. Emptying a file that one has mapped would crash it.
  class Claim {
   public:
    explicit Claim(const std::string& wanted);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    std::string path;

   private:
    int descriptor_;
  };

  void map_next();
  void unmap() noexcept;

  Claim claim_;
  File file_;
  std::size_t end_ = 0;
  std::size_t mapping_start_ = 0;
  std::byte* mapping_ = nullptr;
  ProcessMark maker_;  ///< A forked child shares its parent's mapping, and must leave it alone.
};

}  // namespace larder::detail
