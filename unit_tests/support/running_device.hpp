#pragma once

#include <condition_variable>
#include <cstring>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "backend/runtime.hpp"
#include "core/system/system.hpp"

namespace larder::test {

/// A simulated GPU whose memory has bytes and whose kernels run, each on a thread of its own. It
/// holds work up in every way that a real one may:
///
/// - streams share `queues` hardware queues, each of which runs its work in order;
/// - with `has_one_copy_engine`, a copy waits for every earlier copy, even one behind a kernel;
/// - freeing and pinning wait for all work, and meanwhile no other call gets into the driver.
class RunningDevice final : public detail::Runtime {
 public:
  struct Hardware {
    int queues = 64;
    bool has_one_copy_engine = false;
  };

  /// Only while it is idle.
  void set_hardware(Hardware hardware) { hardware_ = hardware; }

  /// Stream 0 is the runtime's own, for `copy`. These two return at once.
  void launch(int stream, std::function<void()> kernel) {
    submit(stream, false, std::move(kernel));
  }
  void copy_later(int stream) {
    submit(stream, true, [] {});
  }

  /// The threads that have called it, and the bytes that it has copied to or from pageable memory,
  /// since the last call.
  struct Record {
    std::set<std::thread::id> callers;
    std::size_t pageable_bytes = 0;
  };
  Record take_record() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(record_, {});
  }

  Memory memory(int /*device*/) override {
    const auto driver = enter();
    return {std::size_t{16} << 30};
  }

  std::byte* allocate(Where /*where*/, int /*device*/, std::size_t bytes) override {
    const auto driver = enter();
    std::byte* const address = detail::map_memory(bytes);
    reachable_[address] = bytes;
    return address;
  }

  void deallocate(Where /*where*/, int /*device*/, std::byte* address) noexcept override {
    const auto driver = enter();
    wait_for_all();
    detail::unmap_memory(address, reachable_.extract(address).mapped());
  }

  bool pin(void* address, std::size_t bytes) override {
    const auto driver = enter();
    wait_for_all();
    reachable_[static_cast<std::byte*>(address)] = bytes;
    return true;
  }

  void unpin(void* address) noexcept override {
    const auto driver = enter();
    wait_for_all();
    reachable_.erase(static_cast<std::byte*>(address));
  }

  void synchronize(int /*device*/) override {
    enter().unlock();
    wait_for_all();
  }

  void copy(int /*device*/, void* to, const void* from, std::size_t bytes) override {
    std::unique_lock driver = enter();
    std::unique_lock lock(mutex_);
    if (!is_reachable(to) || !is_reachable(from)) record_.pageable_bytes += bytes;
    const auto work = add(0, true);
    driver.unlock();
    changed_.wait(lock, [&] { return may_start(*work); });
    // Teams change words that the host reads meanwhile.
    if (bytes == sizeof(std::uint32_t)) {
      __atomic_store_n(static_cast<std::uint32_t*>(to),
                       __atomic_load_n(static_cast<const std::uint32_t*>(from), __ATOMIC_SEQ_CST),
                       __ATOMIC_SEQ_CST);
    } else {
      std::memcpy(to, from, bytes);
    }
    pending_.erase(work);
    changed_.notify_all();
  }

  void prefetch(const void* /*address*/, std::size_t /*bytes*/, int /*to*/,
                void* /*stream*/) override {}

 private:
  struct Work {
    std::uint64_t number;
    int queue;
    bool is_copy;
  };

  std::unique_lock<std::mutex> enter() {
    std::unique_lock driver(driver_mutex_);
    const std::scoped_lock lock(mutex_);
    record_.callers.insert(std::this_thread::get_id());
    return driver;
  }

  std::list<Work>::iterator add(int stream, bool is_copy) {
    return pending_.insert(pending_.end(), {++newest_, stream % hardware_.queues, is_copy});
  }

  bool may_start(const Work& work) const {
    return std::ranges::none_of(pending_, [&](const Work& other) {
      return other.number < work.number &&
             (other.queue == work.queue ||
              (hardware_.has_one_copy_engine && other.is_copy && work.is_copy));
    });
  }

  bool is_reachable(const void* address) const {
    const auto* const byte = static_cast<const std::byte*>(address);
    const auto after = reachable_.upper_bound(byte);
    return after != reachable_.begin() && byte < std::prev(after)->first + std::prev(after)->second;
  }

  void submit(int stream, bool is_copy, std::function<void()> run) {
    const auto driver = enter();
    const std::scoped_lock lock(mutex_);
    if (pending_.empty()) threads_.clear();
    threads_.emplace_back([this, work = add(stream, is_copy), task = std::move(run)] {
      std::unique_lock own(mutex_);
      changed_.wait(own, [&] { return may_start(*work); });
      own.unlock();
      task();
      own.lock();
      pending_.erase(work);
      changed_.notify_all();
    });
  }

  void wait_for_all() {
    std::unique_lock lock(mutex_);
    changed_.wait(
        lock, [&, last = newest_] { return pending_.empty() || pending_.front().number > last; });
    if (pending_.empty()) threads_.clear();
  }

  Hardware hardware_;
  std::mutex driver_mutex_;  ///< Guards the next, and is taken before `mutex_`.
  std::map<const std::byte*, std::size_t> reachable_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Work> pending_;
  std::uint64_t newest_ = 0;
  Record record_;
  std::vector<std::jthread> threads_;
};

}  // namespace larder::test
