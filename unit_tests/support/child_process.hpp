#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <functional>

#include "support/support.hpp"

// ThreadSanitizer ends a child that starts a thread, if its parent had several.
#if defined(__SANITIZE_THREAD__)
#define LARDER_TEST_UNDER_TSAN 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define LARDER_TEST_UNDER_TSAN 1
#endif
#endif
#ifndef LARDER_TEST_UNDER_TSAN
#define LARDER_TEST_UNDER_TSAN 0
#endif
#define SKIP_UNDER_TSAN() \
  if (LARDER_TEST_UNDER_TSAN == 1) GTEST_SKIP() << "ThreadSanitizer cannot fork with threads"

namespace larder::test {

/// A forked child, whose failed expectations show in its status. One that hangs is killed.
class ChildProcess {
 public:
  /// The work begins at `run` or `status`, so that the parent can act in between.
  explicit ChildProcess(const std::function<void()>& work) {
    (void)std::fflush(nullptr);
    EXPECT_EQ(::pipe(start_.data()), 0);
    id_ = ::fork();
    if (id_ != 0) return;
    ::alarm(300);
    char go = 0;
    if (::read(start_[0], &go, 1) != 1) ::_exit(2);
    EXPECT_NO_THROW(work());
    (void)std::fflush(nullptr);
    ::_exit(testing::Test::HasFailure() ? 1 : 0);
  }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() {
    status();
    for (const int end : start_) ::close(end);
  }

  void run() { EXPECT_EQ(::write(start_[1], "!", 1), 1); }

  /// Waits for its end. Zero is success, and a signal gives its number.
  int status() {
    if (id_ <= 0) return status_;
    run();
    ::waitpid(std::exchange(id_, 0), &status_, 0);
    return status_ = WIFSIGNALED(status_) ? WTERMSIG(status_) : status_;
  }

 private:
  std::array<int, 2> start_{};
  pid_t id_ = 0;
  int status_ = -1;
};

/// Signals between a parent and a child that it forks later.
class Baton {
 public:
  Baton() { EXPECT_EQ(::pipe(ends_.data()), 0); }
  Baton(const Baton&) = delete;
  Baton& operator=(const Baton&) = delete;
  ~Baton() {
    for (const int end : ends_) ::close(end);
  }

  void pass() const { EXPECT_EQ(::write(ends_[1], "!", 1), 1); }
  void take() const {
    char passed = 0;
    EXPECT_EQ(::read(ends_[0], &passed, 1), 1);
  }

 private:
  std::array<int, 2> ends_{};
};

}  // namespace larder::test
