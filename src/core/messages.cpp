#include <larder/core/messages.hpp>

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <optional>
#include <utility>

#include "core/immortal.hpp"
#include "core/system/fork.hpp"

namespace larder {
namespace {

struct Outlet {
  detail::RecursiveMutex mutex;
  MessageSink sink;
  bool speaking = false;  // What a sink causes to be said goes past it, or it would never return.
};

void write_to_stderr(std::string_view message) {
  (void)std::fprintf(stderr, "larder: %.*s\n", static_cast<int>(message.size()), message.data());
}

bool must_fail = false;
bool destructors_have_run = false;

// It waits for the static objects, since one of them may finalize Kokkos and so write the report.
void exit_with_failure() {
  must_fail = true;
  if (!destructors_have_run) return;
  std::cout.flush();
  (void)std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);
}

// A child inherits the handlers, and none of the blame.
std::optional<detail::ProcessMark> failed_process;

void fail_if_to_blame() {
  if (!failed_process->is_inherited()) exit_with_failure();
}

void spoil_exit_status() {
#ifdef __GLIBC__
  (void)on_exit(
      [](int status, void*) {
        if (status == 0) fail_if_to_blame();
      },
      nullptr);
#else
  (void)std::atexit(fail_if_to_blame);
#endif
}

// The lowest priority that a library may use, which runs last.
[[gnu::destructor(101)]] void fail_after_destructors() {
  destructors_have_run = true;
  if (must_fail) exit_with_failure();
}

}  // namespace

MessageSink set_message_sink(MessageSink sink) {
  auto& outlet = detail::immortal<Outlet>();
  const std::scoped_lock lock(outlet.mutex);
  return std::exchange(outlet.sink, std::move(sink));
}

void detail::say(std::string_view message) noexcept {
  auto& outlet = immortal<Outlet>();
  const std::scoped_lock lock(outlet.mutex);
  if (!outlet.sink || outlet.speaking) {
    write_to_stderr(message);
    return;
  }
  outlet.speaking = true;
  try {
    outlet.sink(message);
  } catch (...) {
    write_to_stderr(message);
  }
  outlet.speaking = false;
}

void detail::say_and_abort(std::string_view message) noexcept {
  write_to_stderr(message);
  std::abort();
}

void detail::say_and_fail_at_exit(std::string_view message) noexcept {
  say(message);
  const std::scoped_lock lock(immortal<Outlet>().mutex);
  if (!std::exchange(failed_process, ProcessMark())) spoil_exit_status();
}

}  // namespace larder
