#include <cstring>
#include <mutex>

#include "core/system/workers.hpp"
#include "paged/loops/boxes.hpp"
#include "paged/transport/queue.hpp"

namespace larder::detail {
namespace {

// Less is done before the other threads would have started.
constexpr std::size_t least_shared_bytes = 128 * KiB;

class HostQueue final : public Queue {
  using Exec = Kokkos::DefaultHostExecutionSpace;

 public:
  explicit HostQueue(const Exec* exec) {
    if (exec != nullptr) exec_ = *exec;
  }

  bool is_device() const override { return false; }
  const void* identity() const override { return nullptr; }
  void fence() const override {}

  std::size_t threads() const override {
    return exec_ ? static_cast<std::size_t>(exec_->concurrency()) : 1;
  }

  void copy(std::span<const BlockCopy> copies) const override {
    std::size_t bytes = 0;
    for (const BlockCopy& each : copies) bytes += each.to.bytes();
    const std::size_t slices = slices_for(bytes);
    spread(slices, [&](std::size_t slice) {
      for (const auto& [to, from, strides] : copies) {
        detail::copy(to.part(slice_of(to.section, to.strides, slice, slices)),
                     {{to.section, strides, to.element}, from});
      }
    });
  }

  // The threads that will use the memory touch it first.
  void zero(std::byte* first, std::size_t bytes) const override {
    const std::size_t slices = slices_for(bytes);
    spread(slices, [&](std::size_t slice) {
      const std::size_t begin = bytes / slices * slice;
      std::memset(first + begin, 0, slice + 1 == slices ? bytes - begin : bytes / slices);
    });
  }

  void spread(std::size_t count, const std::function<void(std::size_t)>& work) const override {
    if (count <= 1 || threads() == 1) return Queue::spread(count, work);
    std::once_flag failed;
    std::exception_ptr failure;
    Kokkos::parallel_for("larder::paged::transfer",
                         Kokkos::RangePolicy<Exec>(*exec_, 0, static_cast<std::int64_t>(count),
                                                   Kokkos::ChunkSize(1)),
                         [&](std::int64_t i) {
                           try {
                             work(static_cast<std::size_t>(i));
                           } catch (...) {
                             std::call_once(failed, [&] { failure = std::current_exception(); });
                           }
                         });
    if (failure) std::rethrow_exception(failure);
  }

 private:
  std::size_t slices_for(std::size_t bytes) const {
    return bytes < least_shared_bytes ? 1 : threads();
  }

  std::optional<Exec> exec_;
};

}  // namespace

void Queue::spread(std::size_t count, const std::function<void(std::size_t)>& work) const {
  try_all(count, work);
}

std::shared_ptr<const Queue> host_queue(const Kokkos::DefaultHostExecutionSpace* threads) {
  return std::make_shared<HostQueue>(threads);
}

}  // namespace larder::detail
