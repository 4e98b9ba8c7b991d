#pragma once

#include <algorithm>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "core/system/cores.hpp"
#include "core/system/fork.hpp"

namespace larder::detail {

/// How many files are read or written at once. A disk needs several requests to stay busy, and a
/// journal commits concurrent flushes together.
inline constexpr std::size_t io_threads = 8;

/// Fewer, where each would hold that many bytes.
constexpr std::size_t threads_for(std::size_t bytes_each, std::size_t most = io_threads) {
  return std::clamp<std::size_t>((std::size_t{512} << 20) / std::max<std::size_t>(bytes_each, 1), 1,
                                 most);
}

/// Calls `work` for 0 to `count` - 1, on up to `threads` threads. No call begins after one has
/// thrown, and the first exception is thrown again here.
void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work,
                 std::size_t threads = io_threads);

/// The same, but every call is made, whatever the others throw.
void try_all(std::size_t count, const std::function<void(std::size_t)>& work,
             std::size_t threads = 1);

/// Calls `in_parallel`, and tells `progress` the share that is done, from one thread at a time.
void with_progress(std::size_t count, const std::function<void(std::size_t)>& work,
                   std::size_t threads, const std::function<void(double)>& progress);

/// The first exception that any of its actions threw. Thread-safe.
class FirstError {
 public:
  /// Returns whether `action` ended without one.
  template <class Action>
  bool attempt(const Action& action) {
    try {
      action();
      return true;
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!error_) error_ = std::current_exception();
      return false;
    }
  }

  /// Throws it, if there is one, and forgets it.
  void rethrow();

 private:
  Mutex mutex_;
  std::exception_ptr error_;
};

/// Threads that start as they are needed, and run tasks in order. Thread-safe.
///
/// A fork waits for the tasks that have begun. The child gets no task, and threads of its own.
class Workers {
 public:
  explicit Workers(std::size_t most) : most_(most) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  /// Drops the tasks that have not begun, and prints a failure that `wait` has not thrown.
  ~Workers();

  /// Returns false, and drops the task, if there is no thread and the system gives none.
  bool post(std::function<void()> task);
  /// For a read that someone may repeat, and who then meets its failure. Dropped if many wait.
  void hint(std::function<void()> read);
  std::size_t backlog();

  void wait_until_idle();
  /// The same, and then throws the first exception that a task has thrown since the last call.
  void wait();

 private:
  void serve();
  void start_afresh();

  std::size_t most_;
  Mutex mutex_;
  Condition posted_;
  Condition finished_;
  std::deque<std::function<void()>> tasks_;
  std::size_t running_ = 0;
  bool stopping_ = false;
  FirstError failure_;
  std::vector<Thread> threads_;
  ForkHook on_fork_{{.in_child = [this] { start_afresh(); }}};
};

}  // namespace larder::detail
