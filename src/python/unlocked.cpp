#include "python/unlocked.hpp"

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include <larder/core/messages.hpp>

#include "core/immortal.hpp"
#include "core/text.hpp"

namespace larder::python {
namespace {

// A call may be stuck for good, as on a dead mount.
constexpr std::chrono::seconds patience_at_exit{30};

std::atomic<std::size_t> threads_inside{0};
thread_local bool is_inside = false;

struct StoresToSave {
  detail::Mutex mutex;
  std::vector<std::weak_ptr<detail::Tiers>> all;
};

// No call can begin any more. Those under way must not meet libraries that `exit` takes down.
void finish() {
  const auto deadline = std::chrono::steady_clock::now() + patience_at_exit;
  while (threads_inside != 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  auto& stores = detail::immortal<StoresToSave>();
  std::unique_lock lock(stores.mutex);
  const std::vector<std::weak_ptr<detail::Tiers>> all = std::exchange(stores.all, {});
  lock.unlock();
  for (const auto& weak : all) {
    const std::shared_ptr<detail::Tiers> tiers = weak.lock();
    try {
      if (tiers) tiers->sync();
    } catch (const std::exception& error) {
      detail::say_and_fail_at_exit(detail::concat("Python ended with writes that are not in ",
                                                  tiers->home()->name(), ": ", error.what()));
    }
  }
}

}  // namespace

Unlocked::Unlocked() {
  if (std::exchange(is_inside, true)) return;
  ++threads_inside;
  thread_ = PyEval_SaveThread();
}

Unlocked::~Unlocked() {
  if (thread_ == nullptr) return;
  is_inside = false;
  --threads_inside;
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // Python ends a daemon thread by unwinding it. The frames above would then free Python objects
    // without the lock, so the thread stays here, where it holds nothing, until the process ends.
    for (;;) ::pause();
  }
}

void save_at_exit(const std::shared_ptr<detail::Tiers>& tiers) {
  if (!tiers->home()) return;
  auto& stores = detail::immortal<StoresToSave>();
  const std::scoped_lock lock(stores.mutex);
  if (stores.all.size() == stores.all.capacity())
    std::erase_if(stores.all, [](const auto& weak) { return weak.expired(); });
  stores.all.push_back(tiers);
}

void watch_for_exit() {
  ::pthread_atfork(nullptr, nullptr, [] { threads_inside = is_inside ? 1 : 0; });
  if (Py_AtExit(finish) != 0) (void)std::atexit(finish);
}

}  // namespace larder::python
