#include "core/system/workers.hpp"

#include <atomic>
#include <utility>

namespace larder::detail {

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work,
                 std::size_t threads) {
  std::atomic<std::size_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;
  const auto take_turns = [&] {
    try {
      for (std::size_t index = next++; index < count && !failed; index = next++) work(index);
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> others;
    try {
      while (others.size() + 1 < std::min(count, threads)) others.emplace_back(take_turns);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
    }
    take_turns();
  }
  if (error) std::rethrow_exception(error);
}

void try_all(std::size_t count, const std::function<void(std::size_t)>& work, std::size_t threads) {
  std::atomic<bool> failed{false};
  std::exception_ptr first_error;
  in_parallel(
      count,
      [&](std::size_t index) {
        try {
          work(index);
        } catch (const std::exception&) {
          if (!failed.exchange(true)) first_error = std::current_exception();
        }
      },
      threads);
  if (first_error) std::rethrow_exception(first_error);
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

Workers::~Workers() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  posted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::post(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (stopping_) return;
  if (threads_.size() < most_ && running_ + tasks_.size() >= threads_.size()) {
    try {
      threads_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {
      if (threads_.empty()) return;
    }
  }
  tasks_.push_back(std::move(task));
  posted_.notify_one();
}

std::size_t Workers::backlog() {
  const std::scoped_lock lock(mutex_);
  return tasks_.size();
}

void Workers::wait() {
  std::unique_lock lock(mutex_);
  finished_.wait(lock, [&] { return tasks_.empty() && running_ == 0; });
}

void Workers::serve() {
  for (std::unique_lock lock(mutex_);;) {
    posted_.wait(lock, [&] { return stopping_ || !tasks_.empty(); });
    if (stopping_) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    ++running_;
    lock.unlock();
    try {
      task();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): see the class.
    }
    task = nullptr;
    lock.lock();
    --running_;
    finished_.notify_all();
  }
}

}  // namespace larder::detail
