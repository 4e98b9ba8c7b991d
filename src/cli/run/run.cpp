#include <dlfcn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <random>

#include <larder/core/messages.hpp>
#include <larder/core/settings.hpp>

#include "cli/arguments.hpp"
#include "cli/commands.hpp"
#include "cli/own_file.hpp"
#include "cli/reports/trace_report.hpp"
#include "cli/run/supervisor.hpp"
#include "core/system/file.hpp"
#include "core/text.hpp"
#include "ledger/journal.hpp"
#include "ledger/report/render.hpp"
#include "ledger/run.hpp"
#include "tool/launch.hpp"
#include "tool/rank_path.hpp"

namespace larder::cli {
namespace {

namespace fs = std::filesystem;
using detail::concat;
using detail::quote;

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

void set_variable(const char* name, const std::string& value) { ::setenv(name, value.c_str(), 1); }

std::string joined(const std::string& first, char separator, const std::string& second) {
  return first.empty() || second.empty() ? first + second : first + separator + second;
}

void load_plug_in() {
  const std::string plug_in = own_file(LARDER_TOOL_FILE);
  if (plug_in.find(';') != plug_in.npos) {
    throw Error("Kokkos cannot load a tool whose path has a semicolon: " + quote(plug_in));
  }
  std::string others = variable("KOKKOS_TOOLS_LIBS");
  if (others.empty()) others = variable("KOKKOS_PROFILE_LIBRARY");
  ::unsetenv("KOKKOS_PROFILE_LIBRARY");  // Kokkos aborts if the two differ.
  set_variable("KOKKOS_TOOLS_LIBS", joined(plug_in, ';', others));
}

void preload_pool() {
  fs::path library = own_file(LARDER_PRELOAD_FILE);
  // LD_PRELOAD splits at spaces and has no quoting, but the search path allows them.
  if (library.native().find(' ') != std::string::npos) {
    set_variable("LD_LIBRARY_PATH",
                 joined(variable("LD_LIBRARY_PATH"), ':', library.parent_path()));
    library = library.filename();
  }
  set_variable("LD_PRELOAD", joined(variable("LD_PRELOAD"), ':', library));
  // AddressSanitizer refuses to start behind any preloaded library, for fear that it has a malloc.
  set_variable("ASAN_OPTIONS", joined("verify_asan_link_order=0", ':', variable("ASAN_OPTIONS")));
  set_variable(tool::pool_variable, "1");
}

std::string own_file(const std::string& pattern) {
  return detail::path_for_rank(tool::apart_from_other_ranks(pattern));
}

// Makes the path absolute, since the program may change its folder, and tries it before the run.
void direct_output(const Arguments& arguments, std::string_view option, const char* name) {
  std::string pattern =
      arguments.value(option).value_or(std::string(detail::strip(variable(name))));
  if (pattern.empty()) return;
  try {
    if (option == "report") detail::format_of(pattern);
    const detail::Replacement trial(own_file(pattern));
  } catch (const Error& error) {
    throw UsageError(concat(arguments.has(option) ? concat("--", option) : name,
                            " cannot be used: ", error.what()));
  }
  if (fs::path(pattern).is_relative()) {
    std::string folder;
    for (const char letter : fs::current_path().string())
      folder.append(letter == '%' ? 2 : 1, letter);
    pattern = fs::path(folder) / pattern;
  }
  set_variable(name, pattern);
}

// Warnings are left to the plug-in, which reads the same variables.
void check_settings() {
  const MessageSink before = set_message_sink([](std::string_view) {});
  const std::unique_ptr<const MessageSink, void (*)(const MessageSink*)> restore(
      &before, [](const MessageSink* sink) { set_message_sink(*sink); });
  Settings::from_environment();
}

/// Hears from each process of the run that loads the plug-in.
class Listener {
 public:
  struct Heard {
    int started = 0;
    int ended = 0;
  };

  Listener() : socket_(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
    const std::string name = concat("larder-run-", ::getpid(), '-', std::random_device()());
    const tool::ListenerAddress address(name);
    listening_ = ::bind(socket_, address.get(), address.bytes) == 0;
    if (listening_) set_variable(tool::listener_variable, name);
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { ::close(socket_); }

  /// Empty where the system allows no such socket. Of many processes, only the first are heard.
  std::optional<Heard> heard() const {
    if (!listening_) return std::nullopt;
    Heard heard;
    for (tool::Stage stage{}; ::recv(socket_, &stage, 1, 0) > 0;) {
      ++(stage == tool::Stage::started ? heard.started : heard.ended);
    }
    return heard;
  }

 private:
  int socket_;
  bool listening_ = false;
};

void explain_ending(const Arguments& arguments, int status, const Listener::Heard& heard,
                    bool has_report) {
  const std::string program = quote(arguments.operands().front());
  const std::string death = WIFSIGNALED(status)
                                ? concat(program, " was killed by signal ", WTERMSIG(status), " (",
                                         ::strsignal(WTERMSIG(status)), ')')
                                : "";
  if (heard.started > 1 && !(variable("LARDER_REPORT") + variable("LARDER_TRACE")).empty()) {
    detail::say(concat(
        heard.started,
        " Kokkos processes ran; unless they are ranks, a report or a trace holds only the last"));
  }
  if (heard.started == 0) {
    detail::say(!death.empty()
                    ? death + " before any Kokkos had loaded the plug-in"
                    : concat("no Kokkos loaded the plug-in, so nothing was recorded",
                             arguments.has("pool") ? " or pooled" : "", ". Either ", program,
                             " does not use Kokkos, or it never initialized it, or chose other "
                             "tools, or its Kokkos was built with Kokkos_ENABLE_LIBDL=OFF"));
  } else if ((heard.started == 1 && heard.ended == 0) || !death.empty()) {
    const std::string trace = own_file(variable("LARDER_TRACE"));
    detail::say(
        concat(death.empty() ? program + " ended without finalizing Kokkos" : death,
               has_report ? "; what it held is in " + quote(own_file(variable("LARDER_REPORT")))
               : trace.empty() ? "; --trace FILE keeps a record that survives this"
                               : "; 'larder report' reads what it held from " + quote(trace)));
  }
}

// A report or a trace that an earlier run left, and that must not pass for this one's.
class EarlierOutput {
 public:
  explicit EarlierOutput(const char* name)
      : path_(variable(name).empty() ? "" : own_file(variable(name))), written_(written()) {}

  const std::string& path() const { return path_; }
  bool is_fresh() const { return written() != written_; }

  void set_aside_if_untouched() const {
    if (written_ == fs::file_time_type::min() || is_fresh()) return;
    const detail::File file = detail::File::open_to_read(path_);
    if (::flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return;
    std::error_code error;
    fs::rename(path_, path_ + ".old", error);
    if (!error)
      detail::say(concat("this run wrote no ", quote(path_), "; the earlier one now ends in .old"));
  }

 private:
  fs::file_time_type written() const {
    std::error_code ignored;
    return fs::last_write_time(path_, ignored);
  }

  std::string path_;
  fs::file_time_type written_;
};

// No handler runs on SIGKILL, which is how the system ends a program that has run out of memory.
void report_from_trace(const EarlierOutput& report, const EarlierOutput& trace) {
  if (report.path().empty() || report.is_fresh() || !trace.is_fresh()) return;
  try {
    detail::write_report(report.path(), report_of_trace(trace.path()).report);
  } catch (const Error& error) {
    detail::say(concat("no report was written: ", error.what()));
  }
}

int run_program(const Arguments& arguments) {
  check_settings();
  direct_output(arguments, "report", "LARDER_REPORT");
  direct_output(arguments, "trace", "LARDER_TRACE");
  load_plug_in();
  if (arguments.has("pool")) preload_pool();
  if (!arguments.has("quiet")) set_variable(tool::summary_variable, "1");
  const Listener listener;
  const std::array earlier{EarlierOutput("LARDER_REPORT"), EarlierOutput("LARDER_TRACE")};
  try {
    const int status = supervise(arguments.operands());
    if (const auto heard = listener.heard()) {
      if (heard->started == 1 && heard->ended == 0) report_from_trace(earlier[0], earlier[1]);
      explain_ending(arguments, status, *heard, earlier[0].is_fresh());
      // A process that ends in good order has written its files, perhaps under another rank.
      if (heard->ended == 0) std::ranges::for_each(earlier, &EarlierOutput::set_aside_if_untouched);
    }
    return end_like(status);
  } catch (const StartError& error) {
    const std::string& name = arguments.operands().front();
    const bool is_here = error.code == ENOENT && name.find('/') == name.npos &&
                         ::access(name.c_str(), X_OK) == 0 && fs::is_regular_file(name);
    detail::say(concat(error.what(), is_here ? "; did you mean " + quote("./" + name) + '?' : ""));
    return error.code == ENOENT ? 127 : 126;
  }
}

}  // namespace

Command run_command() {
  return {
      .name = "run",
      .summary = "Run a Kokkos program under the ledger, and the pool if asked",
      .operands = "[--] PROGRAM [ARGUMENT...]",
      .least_operands = 1,
      .most_operands = unlimited,
      .options = {{"pool", "", "serve its stock Views from the pool"},
                  {"report", "FILE", "write a report: .txt, .json or .html; %r is the rank"},
                  {"trace", "FILE", "record every allocation, for report, diff and replay"},
                  {"quiet", "", "print no summary"}},
      .details =
          "The LARDER_* settings apply. The status is the program's, or 127 if it was not\n"
          "found and 126 if it could not be started. With MPI: mpirun -n 4 larder run -- PROGRAM",
      .options_come_first = true,
      .run = run_program};
}

}  // namespace larder::cli
