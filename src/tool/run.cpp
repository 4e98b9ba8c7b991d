#include "tool/run.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include <larder/core/messages.hpp>
#include <larder/core/settings.hpp>

#include "core/immortal.hpp"
#include "core/system/system.hpp"
#include "ledger/run.hpp"
#include "tool/launch.hpp"
#include "tool/rank_path.hpp"
#include "tool/summary.hpp"

namespace larder::tool {
namespace {

std::atomic<pid_t> watched_process{0};

// Nobody need be listening: the program may run on another node than `larder run`.
void tell_listener(Stage stage) {
  const char* const name = std::getenv(listener_variable);
  const int line = name != nullptr ? ::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
  if (line < 0) return;
  const ListenerAddress listener(name);
  (void)::sendto(line, &stage, 1, MSG_DONTWAIT | MSG_NOSIGNAL, listener.get(), listener.bytes);
  ::close(line);
}

// Whether this call ends the run. One in a forked child never does.
bool take_the_end() {
  pid_t own = ::getpid();
  if (!watched_process.compare_exchange_strong(own, 0)) return false;
  tell_listener(Stage::ended);
  return true;
}

struct LastWords {
  std::vector<std::string> messages;
};

std::vector<std::string> summary_or_failure() {
  try {
    return summary();
  } catch (const std::exception& error) {
    return {error.what()};
  }
}

// For a program that never finalizes Kokkos. That is certain only once its static objects have
// been destroyed, but by then a GPU's runtime no longer answers.
void prepare_last_words() noexcept {
  if (watched_process == ::getpid()) detail::immortal<LastWords>().messages = summary_or_failure();
}

// The priority puts it after this library's exit handlers. The message sink may refer to objects
// that are gone by now.
[[gnu::destructor(102)]] void say_last_words() noexcept {
  if (!take_the_end()) return;
  for (const std::string& message : detail::immortal<LastWords>().messages) {
    (void)std::fprintf(stderr, "larder: %s\n", message.c_str());
  }
}

void adapt_settings() {
  Settings changed = settings();
  changed.report = apart_from_other_ranks(changed.report);
  changed.trace = apart_from_other_ranks(changed.trace);
  if (!changed.findings && std::getenv(summary_variable) != nullptr) changed.findings = true;
  configure(changed);
}

}  // namespace

void begin_run() noexcept {
  watched_process = ::getpid();
  tell_listener(Stage::started);
  try {
    adapt_settings();
    (void)std::atexit(prepare_last_words);
    detail::start_run();
  } catch (const std::exception& error) {
    stop_program(error.what());
  }
}

void end_run() noexcept {
  detail::finish_run();
  if (!take_the_end()) return;
  for (const std::string& message : summary_or_failure()) detail::say(message);
}

// Other threads may be inside kernels, so no destructor runs.
void stop_program(std::string_view reason) noexcept {
  std::cout.flush();
  (void)std::fflush(nullptr);
  detail::say(reason);
  take_the_end();
  detail::close_trace();
  std::_Exit(EXIT_FAILURE);
}

}  // namespace larder::tool
