#pragma once

#include <atomic>
#include <map>

#include "core/system/fork.hpp"

namespace larder::detail {

/// Knows which of this process's forks may still read the files that they inherited. A fork lives
/// until the child and all of its descendants have ended or called `exec`. Thread-safe.
///
/// Each gets the writing end of a pipe, which the system closes however it ends.
class Children {
 public:
  /// The process's one. Forks are counted from the first call on.
  static Children& watch();

  /// How many there have been. The first has the number 1.
  std::uint64_t forks() const { return forks_; }
  /// Whether any fork after number `after`, and up to number `last`, still lives.
  bool any_alive(std::uint64_t after, std::uint64_t last) noexcept;

 private:
  void begin_fork();
  void keep_reading_end();
  void keep_writing_end();

  Mutex mutex_;
  std::atomic<std::uint64_t> forks_{0};
  /// Reading ends, by fork. One that got no pipe has -1, and is taken to live for ever.
  std::map<std::uint64_t, int> living_;
  int writing_end_ = -1;
  ForkHook on_fork_{{.hold = [this] { begin_fork(); },
                     .in_parent = [this] { keep_reading_end(); },
                     .in_child = [this] { keep_writing_end(); }}};
};

}  // namespace larder::detail
