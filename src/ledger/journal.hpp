#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include <larder/core/settings.hpp>
#include <larder/ledger/detail/entry.hpp>

#include "ledger/trace/trace_writer.hpp"

namespace larder::detail {

struct LedgerState;

/// Turns the ledger's events into messages and a trace. Its callers hold `LedgerState::mutex`.
class Journal {
 public:
  /// Messages that wait until no lock is held, as a sink may do anything.
  struct Notice {
    Where where = Where::host;
    std::size_t total = 0;
    std::string large{};
    std::string jump{};
    std::string reallocation{};
    bool with_call_stack = false;

    void say() const noexcept;
  };

  /// Opens the trace, and throws if it or the report could not be written.
  void configure(const Settings& settings);

  /// Whether it needs to see every event.
  bool active() const;
  bool is_tracing() const { return trace_ != nullptr; }

  /// Needs the state drained.
  Notice record(LedgerState& state, TraceKind kind, const Entry& entry) noexcept;
  void trace(LedgerState& state, TraceRecord event) noexcept;
  void close_trace() noexcept { trace_.reset(); }

 private:
  void note_reallocation(Notice& notice, const Entry& entry);

  const Settings* settings_ = nullptr;
  std::unique_ptr<TraceWriter> trace_;
  std::uint64_t kernels_traced_ = 0;
  PerPlace<std::size_t> total_at_last_jump_;
  std::unordered_map<std::string, std::size_t> last_bytes_;
};

/// `pattern` with `%r` replaced by this process's rank, and `%%` by `%`.
std::string path_for_rank(std::string_view pattern);

}  // namespace larder::detail
