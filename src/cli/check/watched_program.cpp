#include "cli/check/watched_program.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <thread>

namespace larder::cli {

WatchedProgram::WatchedProgram(std::vector<std::string> words,
                               const std::filesystem::path& folder) {
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  std::array<int, 2> ends{};
  std::signal(SIGCHLD, SIG_DFL);  // An ignored one would leave no status.
  if (::pipe2(ends.data(), O_CLOEXEC) == 0) child_ = ::fork();
  if (child_ < 0) throw std::system_error(errno, std::generic_category(), "starting the trials");
  if (child_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(ends[1], STDOUT_FILENO);
    ::dup2(ends[1], STDERR_FILENO);
    if (::chdir(folder.c_str()) == 0) ::execv(pointers[0], pointers.data());
    std::perror(pointers[0]);
    ::_exit(127);
  }
  ::close(ends[1]);
  output_ = ends[0];
}

// A process that is stuck in a driver may not even die.
WatchedProgram::~WatchedProgram() {
  ::close(output_);
  if (status_) return;
  ::kill(child_, SIGKILL);
  reap_by(Clock::now() + std::chrono::seconds(2));
}

void WatchedProgram::reap_by(Clock::time_point deadline) {
  for (int status = 0; !status_ && Clock::now() < deadline;) {
    if (::waitpid(child_, &status, WNOHANG) == child_) {
      status_ = status;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
}

std::optional<std::string> WatchedProgram::next_line(Clock::time_point deadline) {
  constexpr std::size_t longest_line = 1 << 16;
  std::size_t end = 0;
  while ((end = unread_.find('\n')) == std::string::npos && unread_.size() < longest_line) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    pollfd readable{output_, POLLIN, 0};
    if (left.count() <= 0 || ::poll(&readable, 1, static_cast<int>(left.count())) <= 0)
      return std::nullopt;
    std::array<char, 4096> buffer{};
    const ssize_t size = ::read(output_, buffer.data(), buffer.size());
    if (size > 0) {
      unread_.append(buffer.data(), static_cast<std::size_t>(size));
    } else if (unread_.empty()) {
      reap_by(deadline);
      return std::nullopt;
    } else {
      break;
    }
  }
  std::string line = unread_.substr(0, end);
  unread_.erase(0, line.size() + 1);
  return line;
}

}  // namespace larder::cli
