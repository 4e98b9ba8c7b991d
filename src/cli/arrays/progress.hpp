#pragma once

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <iostream>
#include <string>

#include <larder/core/error.hpp>

namespace larder::cli {

/// A line on a terminal's standard error, wiped at the end. It also turns an interrupt into an
/// exception, so that a half-made target is removed.
class Progress {
 public:
  explicit Progress(std::string verb) : verb_(std::move(verb)) {
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) { interrupted_ = true; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    ::sigaction(SIGINT, &action, nullptr);
    ::sigaction(SIGTERM, &action, nullptr);
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (shown_ >= 0) std::cerr << "\r\x1b[K" << std::flush;
  }

  void operator()(double share) {
    if (interrupted_) throw Error("interrupted");
    const auto percent = static_cast<int>(100 * share);
    if (percent == shown_ || ::isatty(STDERR_FILENO) == 0) return;
    shown_ = percent;
    std::cerr << "\r\x1b[K" << verb_ << ' ' << percent << '%' << std::flush;
  }

 private:
  static inline std::atomic<bool> interrupted_{false};
  std::string verb_;
  int shown_ = -1;
};

}  // namespace larder::cli
