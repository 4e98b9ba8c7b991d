#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string>

namespace demo {

/// One stage's line: a bar on a terminal, and a few percentages in a log.
class Progress {
 public:
  explicit Progress(const char* stage) : stage_(stage) { show(0); }

  void show(double share) {
    const auto percent = static_cast<int>(100 * share);
    if (on_terminal_) {
      const std::string bar(static_cast<std::size_t>(percent / 5), '#');
      std::printf("\r%-12s [%-20s] %3d%%", stage_, bar.c_str(), percent);
    } else if (shown_ < 0) {
      std::printf("%-12s", stage_);
    } else if (percent / 25 > shown_ / 25) {
      std::printf(" %d%%", percent);
    }
    shown_ = percent;
    (void)std::fflush(stdout);
  }

  void finish(std::size_t bytes) {
    show(1);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start_;
    std::printf("  %.2f s, throughput %.2f GB/s\n", time.count(),
                static_cast<double>(bytes) / time.count() / 1e9);
  }

 private:
  const char* stage_;
  int shown_ = -1;
  bool on_terminal_ = ::isatty(STDOUT_FILENO) != 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace demo
