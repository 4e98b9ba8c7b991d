#include "ledger/failure.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <ctime>

#include "core/text.hpp"
#include "ledger/run.hpp"
#include "ledger/state.hpp"

namespace larder::detail {
namespace {

constexpr std::array fatal_signals{SIGSEGV, SIGABRT, SIGFPE, SIGILL, SIGBUS};
constexpr time_t seconds_for_a_report = 10;

std::array<struct sigaction, fatal_signals.size()> earlier_actions;
std::atomic<pid_t> reporting_thread{0};
std::atomic<bool> has_reported{false};

// Nothing here is safe in a handler. So a timer sends the signal again, should the crash have left
// a lock taken, and a second fault ends the attempt too.
void write_crash_report(int signal) {
  sigevent again{};
  again.sigev_notify = SIGEV_SIGNAL;
  again.sigev_signo = signal;
  timer_t timer{};
  const itimerspec deadline{{}, {seconds_for_a_report, 0}};
  if (::timer_create(CLOCK_MONOTONIC, &again, &timer) != 0) return;
  ::timer_settime(timer, 0, &deadline, nullptr);
  try {
    if (!settings().report.empty())
      note_failure(
          concat("the program crashed with signal ", signal, " (", ::strsignal(signal), ')'));
    save_configured_report({.has_sections = false});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the crash is what matters.
  }
  ::timer_delete(timer);
}

void on_crash(int signal, siginfo_t* info, void* /*context*/) {
  const int code = errno;
  if (pid_t other = 0; reporting_thread.compare_exchange_strong(other, ::gettid())) {
    if (!ledger_state_unchecked().is_inherited) write_crash_report(signal);
  } else if (other != ::gettid() && info->si_code != SI_TIMER) {
    // The threads of a kernel often fail together.
    for (time_t waits = 0; !has_reported && waits < 100 * seconds_for_a_report; ++waits)
      ::usleep(10'000);
  }
  const auto index = std::ranges::find(fatal_signals, signal) - fatal_signals.begin();
  ::sigaction(signal, &earlier_actions[static_cast<std::size_t>(index)], nullptr);
  has_reported = true;
  errno = code;
  // A fault happens again by itself, so the earlier handler and a core see the real one.
  if (info->si_code <= 0) (void)::raise(signal);
}

}  // namespace

void note_failure(std::string cause) {
  LedgerState& state = ledger_state_unchecked();
  const std::scoped_lock lock(state.mutex);
  const Drained drained(state);
  LastFailure failure{std::move(cause), precise_time(), {}, {}};
  for (const Where where : all_places) {
    std::vector<const Holding*> live;
    for (const Shard& shard : state.shards) {
      for (const Entry* entry = shard.live; entry != nullptr; entry = entry->next) {
        if (entry->where == where) live.push_back(entry);
      }
    }
    keep_largest(live);
    for (const Holding* const held : live) failure.largest[where].push_back(*held);
    failure.live[where] = state.root().tally[where].granted;
  }
  state.failure = std::move(failure);
}

void report_on_crash() {
  static std::atomic<bool> is_installed{false};
  if (is_installed.exchange(true)) return;
  struct sigaction own{};
  own.sa_sigaction = on_crash;
  own.sa_flags = SA_SIGINFO | SA_NODEFER | SA_RESTART;
  for (std::size_t i = 0; i < fatal_signals.size(); ++i) {
    ::sigaction(fatal_signals[i], nullptr, &earlier_actions[i]);
    // Whoever handles SIGBUS mends it, as `Mapping` does. A handler with a stack of its own is a
    // runtime's or a sanitizer's, and needs that stack.
    const bool is_default = earlier_actions[i].sa_handler == SIG_DFL;
    if (is_default || (fatal_signals[i] != SIGBUS && earlier_actions[i].sa_handler != SIG_IGN &&
                       (earlier_actions[i].sa_flags & SA_ONSTACK) == 0))
      ::sigaction(fatal_signals[i], &own, nullptr);
  }
}

}  // namespace larder::detail
