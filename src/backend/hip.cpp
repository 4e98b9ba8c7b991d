#include <hip/hip_runtime_api.h>

#include <array>
#include <map>
#include <mutex>
#include <string>

#include <larder/core/error.hpp>

#include "backend/runtime.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

// Also clears the error, which the next unrelated call would otherwise report.
bool succeeded(hipError_t status) {
  if (status != hipSuccess) (void)hipGetLastError();
  return status == hipSuccess;
}

void require(hipError_t status, const char* call) {
  if (!succeeded(status)) throw Error(std::string(call) + " failed: " + hipGetErrorString(status));
}

// Makes a device current, and keeps these calls from invalidating another thread's graph capture.
class OnDevice {
 public:
  explicit OnDevice(int device) noexcept {
    succeeded(hipThreadExchangeStreamCaptureMode(&mode_));
    succeeded(hipGetDevice(&before_));
    succeeded(hipSetDevice(device));
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() {
    succeeded(hipSetDevice(before_));
    succeeded(hipThreadExchangeStreamCaptureMode(&mode_));
  }

 private:
  int before_ = 0;
  hipStreamCaptureMode mode_ = hipStreamCaptureModeRelaxed;
};

// HIP has no marker over a whole device, and does not report the scratch memory of its queues.
class HipRuntime final : public Runtime {
 public:
  int current_device() override {
    int device = 0;
    require(hipGetDevice(&device), "hipGetDevice");
    return device;
  }

  Memory memory(int device) override {
    const OnDevice on(device);
    std::size_t free = 0;
    std::size_t total = 0;
    require(hipMemGetInfo(&free, &total), "hipMemGetInfo");
    return {total, total - free};
  }

  Multiprocessors multiprocessors(int device) override {
    return {attribute(hipDeviceAttributeMultiprocessorCount, device),
            attribute(hipDeviceAttributeMaxThreadsPerMultiProcessor, device),
            attribute(hipDeviceAttributeMaxThreadsPerBlock, device),
            attribute(hipDeviceAttributeMaxSharedMemoryPerMultiprocessor, device)};
  }

  std::string pci_address(int device) override {
    std::array<char, 32> address{};
    return succeeded(hipDeviceGetPCIBusId(address.data(), address.size(), device)) ? address.data()
                                                                                   : "";
  }

  Description describe(int device) override {
    hipDeviceProp_t properties{};
    int driver = 0;
    int runtime = 0;
    require(hipGetDeviceProperties(&properties, device), "hipGetDeviceProperties");
    require(hipDriverGetVersion(&driver), "hipDriverGetVersion");
    require(hipRuntimeGetVersion(&runtime), "hipRuntimeGetVersion");
    return {concat(properties.name, ", ", properties.gcnArchName),
            concat("HIP ", driver, ", runtime ", runtime)};
  }

  std::byte* allocate(Where where, int device, std::size_t bytes) override {
    const OnDevice on(device);
    constexpr unsigned coherent =
        hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent;
    void* address = nullptr;
    const hipError_t status = where == Where::device    ? hipMalloc(&address, bytes)
                              : where == Where::unified ? hipMallocManaged(&address, bytes)
                                                        : hipHostMalloc(&address, bytes, coherent);
    if (!succeeded(status)) {
      if (status != hipErrorOutOfMemory && status != hipErrorInvalidValue) {
        require(status, "allocating HIP memory");
      }
      return nullptr;
    }
    // As in the stock space: floating-point atomics need coarse-grained memory.
    if (where == Where::unified) {
      succeeded(hipMemAdvise(address, bytes, hipMemAdviseSetCoarseGrain, device));
    }
    return static_cast<std::byte*>(address);
  }

  void deallocate(Where where, int device, std::byte* address) noexcept override {
    const OnDevice on(device);
    std::size_t bytes = 0;
    if (where == Where::unified && succeeded(hipMemPtrGetInfo(address, &bytes))) {
      succeeded(hipMemAdvise(address, bytes, hipMemAdviseUnsetCoarseGrain, device));
    }
    succeeded(where == Where::pinned ? hipHostFree(address) : hipFree(address));
  }

  // Only on the Instinct cards. On a Radeon, a kernel can lose what it writes to a fresh mapping.
  std::size_t mapping_granularity(int device) override {
    hipDeviceProp_t about{};
    int is_supported = 0;
    std::size_t bytes = 0;
    const hipMemAllocationProp properties = mapped_on(device);
    const bool is_usable =
        succeeded(hipGetDeviceProperties(&about, device)) &&
        std::string_view(about.gcnArchName).starts_with("gfx9") &&
        succeeded(hipDeviceGetAttribute(
            &is_supported, hipDeviceAttributeVirtualMemoryManagementSupported, device)) &&
        is_supported != 0 &&
        succeeded(hipMemGetAllocationGranularity(&bytes, &properties,
                                                 hipMemAllocationGranularityRecommended));
    return is_usable ? bytes : 0;
  }

  std::byte* reserve_addresses(int device, std::size_t bytes) noexcept override {
    const OnDevice on(device);
    void* address = nullptr;
    return succeeded(
               hipMemAddressReserve(&address, bytes, Upstream::device_granularity, nullptr, 0))
               ? static_cast<std::byte*>(address)
               : nullptr;
  }

  void release_addresses(int device, std::span<std::byte> range) noexcept override {
    const OnDevice on(device);
    succeeded(hipMemAddressFree(range.data(), range.size()));
  }

  bool map(int device, std::span<std::byte> piece) override {
    const OnDevice on(device);
    const hipMemAllocationProp properties = mapped_on(device);
    hipMemGenericAllocationHandle_t memory{};
    if (!succeeded(hipMemCreate(&memory, piece.size(), &properties, 0))) return false;
    if (!succeeded(hipMemMap(piece.data(), piece.size(), 0, memory, 0))) {
      succeeded(hipMemRelease(memory));
      return false;
    }
    {
      const std::scoped_lock lock(mutex_);
      pieces_[piece.data()] = memory;
    }
    const hipMemAccessDesc access{properties.location, hipMemAccessFlagsProtReadWrite};
    if (succeeded(hipMemSetAccess(piece.data(), piece.size(), &access, 1))) return true;
    unmap(device, piece);
    return false;
  }

  // Some releases of ROCm lose count of a handle that is released while it is mapped.
  void unmap(int device, std::span<std::byte> piece) noexcept override {
    const OnDevice on(device);
    succeeded(hipMemUnmap(piece.data(), piece.size()));
    const std::scoped_lock lock(mutex_);
    succeeded(hipMemRelease(pieces_.extract(piece.data()).mapped()));
  }

  void synchronize(int device) override {
    const OnDevice on(device);
    require(hipDeviceSynchronize(), "hipDeviceSynchronize");
  }

  void copy(int device, void* to, const void* from, std::size_t bytes) override {
    const OnDevice on(device);
    hipStream_t stream = copy_stream(device);
    require(hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream), "hipMemcpyAsync");
    require(hipStreamSynchronize(stream), "hipStreamSynchronize");
  }

  bool pin(void* address, std::size_t bytes) override {
    constexpr unsigned flags = hipHostRegisterPortable | hipHostRegisterMapped;
    if (!succeeded(hipHostRegister(address, bytes, flags))) return false;
    void* on_device = nullptr;
    const bool same =
        succeeded(hipHostGetDevicePointer(&on_device, address, 0)) && on_device == address;
    if (!same) unpin(address);
    return same;
  }

  void unpin(void* address) noexcept override { succeeded(hipHostUnregister(address)); }

  // A hint that the device cannot follow is no error.
  void prefetch(const void* address, std::size_t bytes, int destination, void* stream) override {
    succeeded(hipMemPrefetchAsync(address, bytes, destination < 0 ? hipCpuDeviceId : destination,
                                  static_cast<hipStream_t>(stream)));
  }

  void advise(const void* address, std::size_t bytes, Advice advice, int device) override {
    const int place = advice == Advice::prefer_host ? hipCpuDeviceId : device;
    succeeded(hipMemAdvise(address, bytes, hipMemAdviseUnsetReadMostly, place));
    succeeded(hipMemAdvise(address, bytes, hipMemAdviseUnsetPreferredLocation, place));
    if (advice == Advice::none) return;
    succeeded(hipMemAdvise(address, bytes,
                           advice == Advice::read_mostly ? hipMemAdviseSetReadMostly
                                                         : hipMemAdviseSetPreferredLocation,
                           place));
  }

  std::size_t stack_limit(int device) override {
    const OnDevice on(device);
    std::size_t bytes = 0;
    return succeeded(hipDeviceGetLimit(&bytes, hipLimitStackSize)) ? bytes : 0;
  }

  void set_stack_limit(int device, std::size_t bytes) override {
    const OnDevice on(device);
    require(hipDeviceSetLimit(hipLimitStackSize, bytes), "hipDeviceSetLimit");
  }

 private:
  static std::size_t attribute(hipDeviceAttribute_t name, int device) {
    int value = 0;
    require(hipDeviceGetAttribute(&value, name, device), "hipDeviceGetAttribute");
    return static_cast<std::size_t>(value);
  }

  static hipMemAllocationProp mapped_on(int device) {
    hipMemAllocationProp properties{};
    properties.type = hipMemAllocationTypePinned;
    properties.location.type = hipMemLocationTypeDevice;
    properties.location.id = device;
    return properties;
  }

  hipStream_t copy_stream(int device) {
    const std::scoped_lock lock(mutex_);
    hipStream_t& stream = copy_streams_.at(static_cast<std::size_t>(device));
    if (stream == nullptr) {
      require(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), "hipStreamCreate");
    }
    return stream;
  }

  std::mutex mutex_;
  std::array<hipStream_t, most_devices> copy_streams_{};
  std::map<const std::byte*, hipMemGenericAllocationHandle_t> pieces_;
};

}  // namespace

std::unique_ptr<Runtime> make_runtime() { return std::make_unique<HipRuntime>(); }

}  // namespace larder::detail
