#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include <larder/ledger/report.hpp>

#include "backend/runtime.hpp"

namespace larder::detail {

/// Follows the memory that a driver takes unasked: its context, and the stack that it reserves
/// for the hungriest kernel so far. Thread-safe.
class StackWatch {
 public:
  explicit StackWatch(Runtime& runtime) : runtime_(runtime) {}

  /// Takes what a device uses now as its context, unless it is known already.
  void start(int device);

  /// Blames `kernel`, just launched on this thread's device, if the stack limit has risen.
  void after_launch(std::string_view kernel);

  /// The limit and who raised it, to be restored later.
  struct Level {
    int device = 0;
    std::size_t limit = 0;
    std::string kernel{};
  };
  Level level(int device);
  /// Synchronises the device if the limit has risen since.
  void restore(const Level& level);
  void restore_initial(int device);

  /// `pool` is the device's own, and `live` adds tracked foreign memory to it.
  Report::Memory reconcile(int device, const PoolStats& pool, std::size_t live);

 private:
  struct State {
    std::size_t context = 0;
    std::size_t initial_limit = 0;
    Level level;
  };

  /// Needs `mutex_`. Blames `kernel` for a rise since the last look.
  State& look(int device, std::string_view kernel = {});

  Runtime& runtime_;
  std::mutex mutex_;
  std::map<int, State> states_;
};

}  // namespace larder::detail
