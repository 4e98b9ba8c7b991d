#pragma once

// What makes a fork safe. docs/stores.md says what it means to a user.
//
// A child has only the thread that forked, so no other may hold a lock at that moment. A fork
// therefore waits until no thread is in a `ForkDelay`, which every `Mutex` is while it is held.

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

namespace larder::detail {

/// No other thread forks while one of these lives. They nest, and each ends on its own thread.
class ForkDelay {
 public:
  ForkDelay() noexcept { begin(); }
  /// For a thread that works for one which is in a delay throughout. A fork does not hold it back.
  struct Joining {};
  explicit ForkDelay(Joining /*tag*/) noexcept;
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay() { end(); }

  /// Whether the calling thread is in one.
  static bool is_active() noexcept;

  static void begin() noexcept;
  static void end() noexcept;
};

/// A lock that a child never finds taken, over data that it never finds half changed.
template <class Plain>
class ForkSafe {
 public:
  void lock() {
    ForkDelay::begin();
    plain_.lock();
  }
  bool try_lock() {
    ForkDelay::begin();
    if (plain_.try_lock()) return true;
    ForkDelay::end();
    return false;
  }
  void unlock() {
    plain_.unlock();
    ForkDelay::end();
  }

 private:
  Plain plain_;
};

using Mutex = ForkSafe<std::mutex>;
using RecursiveMutex = ForkSafe<std::recursive_mutex>;

/// Has an object take part in every fork. Make it the last member, so that the others outlive it.
class ForkHook {
 public:
  /// In the order in which they run. Each is optional, and none may throw.
  struct Steps {
    /// While other threads still run. It may do anything.
    std::function<void()> prepare{};
    /// Takes locks that are too hot to be a `Mutex`. Whoever holds those must take no `Mutex`.
    std::function<void()> hold{};
    /// Gives them back, in both processes.
    std::function<void()> release{};
    std::function<void()> in_parent{};
    std::function<void()> in_child{};
  };

  explicit ForkHook(Steps steps);
  ForkHook(const ForkHook&) = delete;
  ForkHook& operator=(const ForkHook&) = delete;
  ~ForkHook();

 private:
  friend class ForkHooks;

  Steps steps_;
  ForkHook* earlier_ = nullptr;
  ForkHook* later_ = nullptr;
};

/// Tells the process that made it from those that have inherited it.
class ProcessMark {
 public:
  bool is_inherited() const noexcept { return depth_ != current_depth(); }

 private:
  static std::uint32_t current_depth() noexcept;

  std::uint32_t depth_ = current_depth();
};

/// A condition variable for a `Mutex`. In a child it has none of the parent's waiters, for whom
/// notifying or destroying it would wait for ever.
class Condition {
 public:
  std::condition_variable_any* operator->() { return &variable_; }

 private:
  std::condition_variable_any variable_;
  ForkHook on_fork_{{.in_child = [this] { std::construct_at(&variable_); }}};
};

}  // namespace larder::detail
