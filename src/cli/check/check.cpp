// `larder check`: proves an installed Larder on this machine.

#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>
#include <iomanip>
#include <iostream>

#include <larder/config.hpp>

#include "cli/arguments.hpp"
#include "cli/check/examiner.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/own_file.hpp"
#include "core/system/system.hpp"

namespace larder::cli {
namespace {

volatile std::sig_atomic_t was_signalled = 0;

class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name =
        std::filesystem::absolute(detail::temporary_folder() / "larder-check-XXXXXX");
    if (::mkdtemp(name.data()) == nullptr) {
      throw Error(detail::concat(
          "cannot make a folder in ", detail::quote(detail::temporary_folder().native()), ": ",
          std::generic_category().message(errno), "; set TMPDIR to another"));
    }
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// The trials choose their own settings, and must not write over a user's report or trace.
void prepare_environment(CheckOutcome& outcome) {
  if (std::getenv("OMP_PROC_BIND") == nullptr) {
    ::setenv("OMP_PROC_BIND", "spread", 0);
    ::setenv("OMP_PLACES", "threads", 0);
  }
  std::vector<std::string> ignored;
  std::string kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    if (name.starts_with("LARDER_")) {
      ignored.emplace_back(name);
    } else if (name.starts_with("OMP_") || name.starts_with("KOKKOS_") ||
               name.ends_with("_VISIBLE_DEVICES") || name == "ONEAPI_DEVICE_SELECTOR" ||
               name == "LD_PRELOAD") {
      kept += (kept.empty() ? "" : " ") + detail::printable(text);
    }
  }
  outcome.facts.emplace_back("environment", kept);
  std::string names;
  for (const std::string& name : ignored) {
    names += (names.empty() ? "" : " ") + detail::printable(name);
    ::unsetenv(name.c_str());
  }
  if (!names.empty()) outcome.facts.emplace_back("ignored", names);
}

std::string system_name() {
  utsname names{};
  ::uname(&names);
  return detail::concat(names.sysname, ' ', names.release, ' ', names.machine);
}

void print_facts(const CheckOutcome& outcome) {
  for (const auto& [name, value] : outcome.facts)
    std::cout << std::left << std::setw(13) << name << value << '\n';
  std::cout << '\n';
}

void print_trial(const CheckOutcome::Trial& trial) {
  std::cout << std::left << std::setw(9) << trial.result << std::setw(18) << trial.name
            << std::right << std::fixed << std::setprecision(1) << std::setw(5) << trial.seconds
            << " s  " << trial.detail << '\n'
            << std::flush;
}

void print_verdict(const CheckOutcome& outcome) {
  if (!outcome.timings.empty()) std::cout << "\nLarder's time over its peer's:\n";
  for (const CheckOutcome::Timing& timing : outcome.timings) {
    std::cout << std::setprecision(3) << std::setw(8) << timing.seconds / timing.peer_seconds
              << "  " << timing.name << ": " << std::setprecision(2) << 1000 * timing.seconds
              << " ms; " << timing.peer << ": " << 1000 * timing.peer_seconds << " ms\n";
  }
  if (outcome.is_right()) {
    std::cout << "\nAll " << outcome.trials.size() << " trials were right.\n";
    return;
  }
  if (!outcome.output.empty()) std::cout << "\nThe trials printed:\n" << outcome.output;
  std::cout
      << "\nFAILED" << (outcome.problem.empty() ? "" : ": ") << outcome.problem
      << ".\nA bug report needs all of this output, and how Kokkos and Larder were configured.\n";
}

Examiner::Plan plan_from(const Arguments& arguments) {
  using std::chrono::seconds;
  constexpr std::size_t longest_timeout = 86400;
  const std::optional<std::size_t> timeout = arguments.count("timeout");
  if (timeout && (*timeout == 0 || *timeout > longest_timeout))
    throw UsageError(
        detail::concat("--timeout is from 1 to ", longest_timeout, " seconds, not ", *timeout));
  const bool is_short = arguments.has("short");
  return {.program = own_file("larder-check", "build Larder with Kokkos and Larder_ENABLE_CHECK"),
          .folder = {},
          .is_short = is_short,
          .for_each = seconds(timeout.value_or(is_short ? 40 : 150)),
          .for_all = seconds(timeout    ? 100 * *timeout
                             : is_short ? 57
                                        : 297)};
}

int run_check(const Arguments& arguments) {
  const bool is_text = !arguments.has("json");
  CheckOutcome outcome;
  if (!is_text) check_json(outcome);  // A build without JSON refuses before the trials.
  Examiner::Plan plan = plan_from(arguments);
  outcome.facts = {{"larder", LARDER_VERSION_STRING}, {"system", system_name()}};
  prepare_environment(outcome);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    const auto note = [](int /*signal*/) { was_signalled = 1; };
    if (std::signal(signal, note) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  const ScratchFolder folder;
  plan.folder = folder.path();
  const auto on_result = [&](const CheckOutcome::Trial& trial) {
    if (is_text && &trial == outcome.trials.data()) print_facts(outcome);
    if (is_text) print_trial(trial);
  };
  Examiner(plan, outcome, on_result, [] { return was_signalled != 0; }).run();
  if (is_text) {
    print_verdict(outcome);
  } else {
    std::cout << check_json(outcome) << '\n';
  }
  return outcome.is_right() ? 0 : 1;
}

}  // namespace

Command check_command() {
  return {
      .name = "check",
      .summary = "Prove this Larder on this machine, and time it",
      .operands = "",
      .options = {{"short", "", "take under a minute, instead of under five"},
                  {"json", "", "print one JSON object"},
                  {"timeout", "SECONDS", "allow each trial that long, with no bound on them all"}},
      .details =
          "The status is 0 only if every trial was right; the timings decide nothing. Files go\n"
          "to $TMPDIR, and the LARDER_* settings are ignored.",
      .run = run_check};
}

}  // namespace larder::cli
