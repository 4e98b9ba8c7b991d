#include "core/system/fork.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include <larder/core/messages.hpp>
#include <larder/core/settings.hpp>

#include "core/system/threads.hpp"

namespace larder::detail {
namespace {

using Seconds = std::chrono::duration<double>;

// `torn` is a child that may have inherited taken locks.
enum class Gate : std::uint8_t { open, closed, torn };

struct alignas(cache_line) DelayCount {
  std::atomic<unsigned> threads{0};
};

constinit std::atomic<Gate> gate{Gate::open};
constinit std::array<DelayCount, thread_slots> delay_counts;
constinit std::atomic<unsigned> next_delay_count{0};
constinit std::atomic<std::uint32_t> forks_above{0};

constinit thread_local unsigned delay_depth = 0;
constinit thread_local DelayCount* own_delay_count = nullptr;

std::atomic<unsigned>& own_count() {
  if (own_delay_count == nullptr)
    own_delay_count = &delay_counts[next_delay_count++ % delay_counts.size()];
  return own_delay_count->threads;
}

// Forks are rare, and sleeping leaves no waiter behind for a child to inherit.
void nap() { std::this_thread::sleep_for(std::chrono::microseconds(100)); }

void wait_at_gate() {
  while (gate != Gate::open) {
    if (gate == Gate::torn) {
      say_and_abort(
          "this process cannot use Larder: it was forked from inside one of Larder's calls, or "
          "while another thread stayed in one for longer than LARDER_PAGING_TIMEOUT");
    }
    nap();
  }
}

bool delays_end_within(Seconds patience) {
  const auto end = std::chrono::steady_clock::now() + patience;
  while (std::ranges::any_of(delay_counts, [](auto& count) { return count.threads != 0; })) {
    if (std::chrono::steady_clock::now() > end) return false;
    nap();
  }
  return true;
}

Seconds longest_wait() noexcept {
  try {
    return Seconds(settings().paging_timeout);
  } catch (const std::exception&) {
    return Seconds(Settings().paging_timeout);
  }
}

// A thread in a delay may be waiting for one that the gate holds back, so it opens now and then.
bool close_gate() {
  const auto start = std::chrono::steady_clock::now();
  for (Seconds patience(0.002);; patience = std::min(2 * patience, Seconds(1))) {
    gate = Gate::closed;
    if (delays_end_within(patience)) return true;
    gate = Gate::open;
    if (std::chrono::steady_clock::now() - start > longest_wait()) return false;
    std::this_thread::sleep_for(patience / 4);
  }
}

}  // namespace

void ForkDelay::begin() noexcept {
  if (delay_depth++ != 0) return;
  for (std::atomic<unsigned>& count = own_count();; wait_at_gate()) {
    ++count;
    if (gate == Gate::open) return;
    --count;
  }
}

ForkDelay::ForkDelay(Joining /*tag*/) noexcept {
  if (delay_depth++ == 0) ++own_count();
}

void ForkDelay::end() noexcept {
  if (--delay_depth == 0) --own_delay_count->threads;
}

bool ForkDelay::is_active() noexcept { return delay_depth != 0; }

std::uint32_t ProcessMark::current_depth() noexcept {
  return forks_above.load(std::memory_order_relaxed);
}

/// The process's hooks, and the handlers that run them.
class ForkHooks {
 public:
  static void add(ForkHook& hook) {
    const std::scoped_lock lock(mutex_);
    hook.earlier_ = std::exchange(latest_, &hook);
    if (hook.earlier_ != nullptr) hook.earlier_->later_ = &hook;
  }

  static void remove(ForkHook& hook) {
    std::unique_lock lock(mutex_);
    while (running_ == &hook) {
      lock.unlock();
      nap();
      lock.lock();
    }
    (hook.later_ != nullptr ? hook.later_->earlier_ : latest_) = hook.earlier_;
    if (hook.earlier_ != nullptr) hook.earlier_->later_ = hook.later_;
  }

  static void before() {
    // The locks that this thread holds may be what the steps, or other threads, are waiting for.
    if (ForkDelay::is_active() || gate == Gate::torn) return;
    forking_.lock();
    run(&ForkHook::Steps::prepare);
    if (!close_gate()) return forking_.unlock();
    is_orderly_ = true;
    ++delay_depth;  // Lets this thread alone through the gate.
    run(&ForkHook::Steps::hold);
  }

  static void in_parent() {
    if (is_orderly_) finish(&ForkHook::Steps::in_parent);
  }

  static void in_child() {
    ++forks_above;
    if (!is_orderly_) {
      gate = Gate::torn;
      return;
    }
    // Threads count themselves for a moment before they see that the gate is closed.
    for (DelayCount& count : delay_counts) count.threads = 0;
    finish(&ForkHook::Steps::in_child);
  }

 private:
  using Step = std::function<void()> ForkHook::Steps::*;

  // A step may make and destroy other hooks, so it runs without the list's lock.
  static void run(Step step) {
    std::unique_lock lock(mutex_);
    for (running_ = latest_; running_ != nullptr; running_ = running_->earlier_) {
      const std::function<void()>& action = running_->steps_.*step;
      if (!action) continue;
      lock.unlock();
      action();
      lock.lock();
    }
  }

  static void finish(Step last) {
    run(&ForkHook::Steps::release);
    run(last);
    is_orderly_ = false;
    --delay_depth;
    gate = Gate::open;
    forking_.unlock();
  }

  static inline constinit std::mutex forking_;  ///< One fork at a time.
  static inline constinit thread_local bool is_orderly_ = false;

  static inline constinit Mutex mutex_;  ///< Guards these two, and the hooks' links.
  static inline constinit ForkHook* latest_ = nullptr;
  static inline constinit ForkHook* running_ = nullptr;
};

namespace {

// Handlers that are set later run earlier before a fork, so a program's own may call Larder.
[[maybe_unused]] const int watches_forks =
    ::pthread_atfork(ForkHooks::before, ForkHooks::in_parent, ForkHooks::in_child);

}  // namespace

ForkHook::ForkHook(Steps steps) : steps_(std::move(steps)) { ForkHooks::add(*this); }

ForkHook::~ForkHook() { ForkHooks::remove(*this); }

}  // namespace larder::detail
