#include <Kokkos_Core.hpp>
#include <cstring>
#include <map>
#include <mutex>
#include <sycl/sycl.hpp>

#include "backend/runtime.hpp"

namespace larder::detail {
namespace {

// Serves the device and the context of Kokkos's default instance.
class SyclRuntime final : public Runtime {
 public:
  bool is_independent_of_kokkos() const override { return false; }

  Memory memory(int /*device*/) override {
    const sycl::device device = queue().get_device();
    Memory memory{device.get_info<sycl::info::device::global_mem_size>()};
    if (device.has(sycl::aspect::ext_intel_free_memory)) {
      memory.used =
          memory.capacity - device.get_info<sycl::ext::intel::info::device::free_memory>();
    }
    return memory;
  }

  std::string pci_address(int /*device*/) override {
    const sycl::device device = queue().get_device();
    return device.has(sycl::aspect::ext_intel_pci_address)
               ? device.get_info<sycl::ext::intel::info::device::pci_address>()
               : "";
  }

  Description describe(int /*device*/) override {
    const sycl::device device = queue().get_device();
    return {device.get_info<sycl::info::device::name>(),
            device.get_platform().get_info<sycl::info::platform::name>() + ' ' +
                device.get_info<sycl::info::device::driver_version>(),
            device.is_cpu()};
  }

  std::byte* allocate(Where where, int /*device*/, std::size_t bytes) override {
    const auto kind = where == Where::device    ? sycl::usm::alloc::device
                      : where == Where::unified ? sycl::usm::alloc::shared
                                                : sycl::usm::alloc::host;
    // Implementations limit the alignment that can be asked for, so it is made here.
    auto* const start = static_cast<std::byte*>(sycl::malloc(bytes + alignment, queue(), kind));
    if (start == nullptr) return nullptr;
    std::byte* const aligned = start + (0 - reinterpret_cast<std::uintptr_t>(start)) % alignment;
    const std::scoped_lock lock(mutex_);
    starts_[aligned] = start;
    return aligned;
  }

  void deallocate(Where /*where*/, int /*device*/, std::byte* address) noexcept override {
    std::unique_lock lock(mutex_);
    std::byte* const start = starts_.extract(address).mapped();
    lock.unlock();
    sycl::free(start, queue());
  }

  void synchronize(int /*device*/) override {
    Kokkos::SYCL::impl_static_fence("larder::backend::synchronize");
  }

  void copy(int /*device*/, void* to, const void* from, std::size_t bytes) override {
    // A CPU device copies on the threads that run kernels, which may all be waiting for this.
    if (queue().get_device().is_cpu()) {
      std::memcpy(to, from, bytes);
    } else {
      queue().memcpy(to, from, bytes).wait_and_throw();
    }
  }

  // SYCL cannot map existing memory, but some devices reach all of it anyway.
  bool pin(void* /*address*/, std::size_t /*bytes*/) override {
    const sycl::device device = queue().get_device();
    return device.is_cpu() || device.has(sycl::aspect::usm_system_allocations);
  }
  void unpin(void* /*address*/) noexcept override {}

  void prefetch(const void* address, std::size_t bytes, int destination, void* stream) override {
    if (destination >= 0) static_cast<sycl::queue*>(stream)->prefetch(address, bytes);
  }

 private:
  static constexpr std::size_t alignment = 256;

  // A queue of its own, so that a copy waits for no kernel.
  sycl::queue& queue() {
    std::call_once(once_, [&] {
      const sycl::queue& shared = Kokkos::SYCL().sycl_queue();
      queue_.emplace(shared.get_context(), shared.get_device());
    });
    return *queue_;
  }

  std::once_flag once_;
  std::optional<sycl::queue> queue_;
  std::mutex mutex_;
  std::map<std::byte*, std::byte*> starts_;
};

}  // namespace

std::unique_ptr<Runtime> make_runtime() { return std::make_unique<SyclRuntime>(); }

}  // namespace larder::detail
