#pragma once

// Where Larder's own threads run.

#include <pthread.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <string_view>

namespace larder::detail {

using Cores = std::set<unsigned>;

/// Those of the main thread and, since OpenMP binds that to one, those of OpenMP's places.
Cores given_cores();

/// Those beside a PCI device such as `0000:3B:00.0`. None if `root/sys` does not say.
Cores cores_beside(std::string_view pci_address, const std::filesystem::path& root = "/");

/// Threads that start from now on keep to these, if the process was given any of them.
void prefer_cores(const Cores& cores);
Cores cores_for_threads();

/// A thread on `cores_for_threads()`, whichever cores its parent has. The destructor joins it.
class Thread {
 public:
  Thread() = default;
  /// Throws `std::system_error` if the system gives no thread.
  explicit Thread(std::function<void()> work);
  Thread(Thread&&) noexcept = default;
  Thread& operator=(Thread other) noexcept;
  ~Thread();

  /// For the child of a fork, where the thread is not.
  void forget() noexcept { work_.reset(); }

 private:
  std::unique_ptr<std::function<void()>> work_;
  pthread_t handle_{};
};

}  // namespace larder::detail
