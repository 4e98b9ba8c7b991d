#include "cli/run/supervisor.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <utility>

#include "core/text.hpp"

namespace larder::cli {
namespace {

void require_call(bool succeeded, const char* call) {
  if (!succeeded) throw Error(detail::concat(call, " failed: ", std::strerror(errno)));
}

sigset_t only(int signal) {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, signal);
  return set;
}

// Zero in the child, which cannot outlive this process.
pid_t fork_dependent() {
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  require_call(child >= 0, "fork");
  if (child == 0 && (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent)) ::_exit(1);
  return child;
}

// The other end of a pipe must see it close when the program closes it. This process's own
// descriptors are those that an exec would close.
void close_inherited(int kept) {
  std::vector<int> descriptors;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    descriptors.push_back(std::atoi(entry.path().filename().c_str()));
  }
  for (const int descriptor : descriptors) {
    if (descriptor != kept && ::fcntl(descriptor, F_GETFD) == 0) ::close(descriptor);
  }
}

// A terminal, `timeout` and MPI launchers signal a whole process group, so the program has such a
// signal already and must not get it twice. Nothing in a signal says how it was sent. So a second
// child sits in the group with every signal blocked, and is asked whether it has the signal too.
// Linux signals a group's newest members first, so the answer is ready before the question.
class Witness {
 public:
  Witness() {
    std::array<int, 2> ends{};
    require_call(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0,
                 "socketpair");
    process_ = fork_dependent();
    ::close(ends[process_ == 0 ? 0 : 1]);
    if (process_ == 0) answer(ends[1]);
    line_ = ends[0];
  }
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness() {
    ::kill(process_, SIGKILL);
    ::waitpid(process_, nullptr, 0);
    ::close(line_);
  }

  bool also_received(int signal, pid_t sender) const {
    pid_t its_sender = -1;
    // A SIGSTOP to the group stops the witness too, and this process may be continued alone.
    siginfo_t stop{};
    const bool is_stopped =
        ::waitid(P_PID, static_cast<id_t>(process_), &stop, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
        stop.si_pid != 0;
    if (is_stopped) ::kill(process_, SIGCONT);
    return ::send(line_, &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
           ::recv(line_, &its_sender, sizeof its_sender, 0) > 0 && its_sender == sender &&
           !is_stopped;
  }

 private:
  [[noreturn]] static void answer(int line) {
    // Or a signal sent by name would look like a group's.
    ::prctl(PR_SET_NAME, "signal-witness");
    std::memset(program_invocation_name, '-', std::strlen(program_invocation_name));
    close_inherited(-1);
    for (int signal = 0; ::recv(line, &signal, sizeof signal, 0) > 0;) {
      const sigset_t asked = only(signal);
      const timespec at_once{};
      siginfo_t info{};
      const pid_t sender = ::sigtimedwait(&asked, &info, &at_once) == signal ? info.si_pid : -1;
      ::send(line, &sender, sizeof sender, MSG_NOSIGNAL);
    }
    ::_exit(0);
  }

  pid_t process_ = 0;
  int line_ = -1;
};

pid_t start(const std::vector<std::string>& words, const sigset_t& mask,
            const struct sigaction& on_child) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  std::array<int, 2> failure{};
  require_call(::pipe2(failure.data(), O_CLOEXEC) == 0, "pipe");
  const pid_t child = fork_dependent();
  int code = 0;
  if (child == 0) {
    ::sigaction(SIGCHLD, &on_child, nullptr);
    ::sigprocmask(SIG_SETMASK, &mask, nullptr);
    ::execvp(arguments.front(), arguments.data());
    code = errno;
    ::_exit(::write(failure[1], &code, sizeof code) > 0 ? 127 : 126);
  }
  ::close(failure[1]);
  const bool failed = ::read(failure[0], &code, sizeof code) > 0;
  ::close(failure[0]);
  if (!failed) return child;
  ::waitpid(child, nullptr, 0);
  throw StartError(
      detail::concat("cannot run ", detail::quote(words.front()), ": ", std::strerror(code)), code);
}

// Lets a blocked signal act on this process.
void suffer(int signal) {
  const sigset_t set = only(signal);
  (void)::raise(signal);
  ::sigprocmask(SIG_UNBLOCK, &set, nullptr);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
}

bool is_stop(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

}  // namespace

int supervise(const std::vector<std::string>& words) {
  sigset_t all;
  sigset_t inherited_mask;
  ::sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, &inherited_mask);
  // Where SIGCHLD is ignored, a child's status is thrown away.
  const struct sigaction by_default{};
  struct sigaction inherited_action{};
  ::sigaction(SIGCHLD, &by_default, &inherited_action);

  const Witness witness;
  const pid_t program = start(words, inherited_mask, inherited_action);
  close_inherited(STDERR_FILENO);
  sigset_t early;  // The group may have had these before the program was in it.
  ::sigpending(&early);
  // This process stops only along with the program, so that a shell sees one job. A program that
  // is stopped and continued by itself, as by a debugger, must find this process still running.
  int stop_asked = 0;
  for (bool stopped = false;;) {
    siginfo_t info{};
    const int signal = ::sigwaitinfo(&all, &info);
    if (signal == SIGCHLD) {
      for (int status = 0; ::waitpid(program, &status, WNOHANG | WUNTRACED | WCONTINUED) > 0;) {
        if (WIFEXITED(status) || WIFSIGNALED(status)) return status;
        stopped = WIFSTOPPED(status);
      }
    } else if (signal > 0) {
      const bool has_it = witness.also_received(signal, info.si_pid) &&
                          ::getpgid(program) == ::getpgrp() && ::sigismember(&early, signal) == 0;
      ::sigdelset(&early, signal);
      if (!has_it && info.si_code <= 0 && info.si_pid == program) {
        ::kill(::getppid(), signal);  // The program meant its parent.
      } else if (!has_it && info.si_code == SI_QUEUE) {
        ::sigqueue(program, signal, info.si_value);
      } else if (!has_it) {
        ::kill(program, signal);
      }
      if (is_stop(signal) || signal == SIGCONT) stop_asked = is_stop(signal) ? signal : 0;
    }
    if (stop_asked != 0 && stopped) suffer(std::exchange(stop_asked, 0));
  }
}

int end_like(int status) {
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  ::prctl(PR_SET_DUMPABLE, 0);  // A core of this process would replace the program's.
  (void)std::signal(WTERMSIG(status), SIG_DFL);
  suffer(WTERMSIG(status));
  return 128 + WTERMSIG(status);
}

}  // namespace larder::cli
