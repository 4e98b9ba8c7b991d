#include "core/system/workers.hpp"

#include <atomic>
#include <optional>
#include <utility>

#include <larder/core/messages.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t most_hints = 256;

// The caller takes turns too, so fewer threads than were asked for will do.
void take_turns(std::size_t count, const std::function<void(std::size_t)>& work,
                std::size_t threads, bool stops_at_error) {
  std::atomic<std::size_t> next{0};
  FirstError failure;
  const auto turns = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      if (!failure.attempt([&] { work(index); }) && stops_at_error) next = count;
    }
  };
  const auto help = [&, joins = ForkDelay::is_active()] {
    std::optional<ForkDelay> delay;
    if (joins) delay.emplace(ForkDelay::Joining());
    turns();
  };
  std::vector<Thread> others;
  try {
    while (others.size() + 1 < std::min(count, threads)) others.emplace_back(help);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer will do.
  }
  turns();
  others.clear();
  failure.rethrow();
}

}  // namespace

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work,
                 std::size_t threads) {
  take_turns(count, work, threads, true);
}

void try_all(std::size_t count, const std::function<void(std::size_t)>& work, std::size_t threads) {
  take_turns(count, work, threads, false);
}

void with_progress(std::size_t count, const std::function<void(std::size_t)>& work,
                   std::size_t threads, const std::function<void(double)>& progress) {
  std::mutex mutex;
  std::size_t done = 0;
  in_parallel(
      count,
      [&](std::size_t index) {
        work(index);
        const std::scoped_lock lock(mutex);
        if (progress) progress(static_cast<double>(++done) / static_cast<double>(count));
      },
      threads);
}

void FirstError::rethrow() {
  const std::scoped_lock lock(mutex_);
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  posted_->notify_all();
  threads_.clear();
  try {
    failure_.rethrow();
  } catch (const std::exception& error) {
    say(concat("work in the background failed: ", error.what()));
  } catch (...) {
    say("work in the background failed");
  }
}

bool Workers::post(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (stopping_) return false;
  if (threads_.size() < most_ && running_ + tasks_.size() >= threads_.size()) {
    try {
      threads_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {
      if (threads_.empty()) return false;
    }
  }
  tasks_.push_back(std::move(task));
  posted_->notify_one();
  return true;
}

void Workers::hint(std::function<void()> read) {
  if (backlog() >= most_hints) return;
  post([hinted = std::move(read)] { FirstError().attempt(hinted); });
}

std::size_t Workers::backlog() {
  const std::scoped_lock lock(mutex_);
  return tasks_.size();
}

void Workers::wait_until_idle() {
  std::unique_lock lock(mutex_);
  finished_->wait(lock, [&] { return tasks_.empty() && running_ == 0; });
}

void Workers::wait() {
  wait_until_idle();
  failure_.rethrow();
}

// The threads are the parent's, so they can be neither joined nor detached.
void Workers::start_afresh() {
  for (Thread& thread : threads_) thread.forget();
  threads_.clear();
  tasks_.clear();
  FirstError().attempt([&] { failure_.rethrow(); });
}

void Workers::serve() {
  for (std::unique_lock lock(mutex_);;) {
    posted_->wait(lock, [&] { return stopping_ || !tasks_.empty(); });
    if (stopping_) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    ++running_;
    const ForkDelay delay;
    lock.unlock();
    failure_.attempt(task);
    task = nullptr;
    lock.lock();
    --running_;
    finished_->notify_all();
  }
}

}  // namespace larder::detail
