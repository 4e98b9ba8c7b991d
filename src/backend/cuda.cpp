#include <cuda.h>
#include <cuda_runtime_api.h>

#include <array>
#include <fstream>
#include <mutex>
#include <string>
#include <vector>

#include <larder/core/error.hpp>

#include "backend/runtime.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

// Also clears the error, which the next unrelated call would otherwise report.
bool succeeded(cudaError_t status) {
  if (status != cudaSuccess) (void)cudaGetLastError();
  return status == cudaSuccess;
}

void require(cudaError_t status, const char* call) {
  if (!succeeded(status)) throw Error(std::string(call) + " failed: " + cudaGetErrorString(status));
}

// Null where the installed driver is older than the function.
template <class Function>
Function* driver_function(const char* name, [[maybe_unused]] unsigned version) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  const cudaError_t status =
      cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault, nullptr);
#else
  const cudaError_t status = cudaGetDriverEntryPoint(name, &function, cudaEnableDefault);
#endif
  return succeeded(status) ? reinterpret_cast<Function*>(function) : nullptr;
}

// The calling thread's context, or null if it has none.
CUcontext current_context() {
  static const auto get = driver_function<CUresult(CUcontext*)>("cuCtxGetCurrent", 12000);
  CUcontext context = nullptr;
  return get != nullptr && get(&context) == CUDA_SUCCESS ? context : nullptr;
}

// Makes a device current, and keeps these calls from invalidating another thread's graph capture.
class OnDevice {
 public:
  explicit OnDevice(int device) noexcept {
    succeeded(cudaThreadExchangeStreamCaptureMode(&mode_));
    succeeded(cudaSetDevice(device));
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  // By context, since setting device 0 on a thread that had none would create a context there.
  ~OnDevice() {
    static const auto set = driver_function<CUresult(CUcontext)>("cuCtxSetCurrent", 12000);
    succeeded(cudaThreadExchangeStreamCaptureMode(&mode_));
    if (set != nullptr) (void)set(before_);
  }

 private:
  CUcontext before_ = current_context();
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

#if CUDART_VERSION >= 13000
cudaMemLocation location(int device) {
  cudaMemLocation where{};
  where.type = device < 0 ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
  where.id = device < 0 ? 0 : device;
  return where;
}
#else
int location(int device) { return device < 0 ? cudaCpuDeviceId : device; }
#endif

struct DeviceState {
  std::mutex mutex;
  std::vector<cudaEvent_t> spare_events;
  cudaStream_t copy_stream = nullptr;
};

class EventMarker final : public Marker {
 public:
  EventMarker(DeviceState& state, int device) : state_(state), device_(device) {
    std::unique_lock lock(state.mutex);
    if (state.spare_events.empty()) {
      lock.unlock();
      require(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "cudaEventCreate");
    } else {
      event_ = state.spare_events.back();
      state.spare_events.pop_back();
    }
  }
  ~EventMarker() override {
    const std::scoped_lock lock(state_.mutex);
    state_.spare_events.push_back(event_);
  }

  cudaEvent_t event() const { return event_; }

  bool done() override {
    const OnDevice on(device_);
    const cudaError_t status = cudaEventQuery(event_);
    if (status != cudaErrorNotReady) require(status, "cudaEventQuery");
    return succeeded(status);
  }
  bool wait() override {
    const OnDevice on(device_);
    require(cudaEventSynchronize(event_), "cudaEventSynchronize");
    return true;
  }

 private:
  DeviceState& state_;
  int device_;
  cudaEvent_t event_ = nullptr;
};

// The driver's calls for virtual memory, all of which came with CUDA 10.2.
struct VirtualMemory {
  template <class Function>
  static Function* named(const char* name) {
    return driver_function<Function>(name, 12000);
  }

  decltype(&cuDeviceGetAttribute) attribute =
      named<decltype(cuDeviceGetAttribute)>("cuDeviceGetAttribute");
  decltype(&cuMemGetAllocationGranularity) granularity =
      named<decltype(cuMemGetAllocationGranularity)>("cuMemGetAllocationGranularity");
  decltype(&cuMemAddressReserve) reserve =
      named<decltype(cuMemAddressReserve)>("cuMemAddressReserve");
  decltype(&cuMemAddressFree) free = named<decltype(cuMemAddressFree)>("cuMemAddressFree");
  decltype(&cuMemCreate) create = named<decltype(cuMemCreate)>("cuMemCreate");
  decltype(&cuMemRelease) release = named<decltype(cuMemRelease)>("cuMemRelease");
  decltype(&cuMemMap) map = named<decltype(cuMemMap)>("cuMemMap");
  decltype(&cuMemUnmap) unmap = named<decltype(cuMemUnmap)>("cuMemUnmap");
  decltype(&cuMemSetAccess) set_access = named<decltype(cuMemSetAccess)>("cuMemSetAccess");

  bool supports(int device, CUdevice_attribute what) const {
    int value = 0;
    return attribute != nullptr && attribute(&value, what, device) == CUDA_SUCCESS && value != 0;
  }

  // No handle can be exported: an MPI that took one would share only a range's first piece.
  CUmemAllocationProp properties(int device) const {
    CUmemAllocationProp wanted{};
    wanted.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    wanted.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    wanted.location.id = device;
    wanted.allocFlags.gpuDirectRDMACapable =
        supports(device, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED) ? 1 : 0;
    return wanted;
  }
};

CUdeviceptr start_of(std::span<std::byte> range) {
  return reinterpret_cast<CUdeviceptr>(range.data());
}

class CudaRuntime final : public Runtime {
 public:
  CudaRuntime() { require(cudaGetDeviceCount(&device_count_), "cudaGetDeviceCount"); }

  int current_device() override {
    int device = 0;
    require(cudaGetDevice(&device), "cudaGetDevice");
    return device;
  }

  std::uint64_t active_devices() override {
    std::uint64_t devices = 0;
    for (int device = 0;
         context_state_ != nullptr && device < std::min(device_count_, most_devices); ++device) {
      unsigned flags = 0;
      int active = 0;
      if (context_state_(device, &flags, &active) == CUDA_SUCCESS && active != 0) {
        devices |= std::uint64_t{1} << device;
      }
    }
    return devices;
  }

  Memory memory(int device) override {
    const OnDevice on(device);
    std::size_t free = 0;
    std::size_t total = 0;
    require(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return {total, total - free};
  }

  Multiprocessors multiprocessors(int device) override {
    return {attribute(cudaDevAttrMultiProcessorCount, device),
            attribute(cudaDevAttrMaxThreadsPerMultiProcessor, device),
            attribute(cudaDevAttrMaxThreadsPerBlock, device),
            attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, device)};
  }

  std::string pci_address(int device) override {
    std::array<char, 32> address{};
    return succeeded(cudaDeviceGetPCIBusId(address.data(), address.size(), device)) ? address.data()
                                                                                    : "";
  }

  Description describe(int device) override {
    cudaDeviceProp properties{};
    int driver = 0;
    int runtime = 0;
    require(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
    require(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
    require(cudaRuntimeGetVersion(&runtime), "cudaRuntimeGetVersion");
    std::string module;
    std::ifstream("/sys/module/nvidia/version") >> module;
    return {concat(properties.name, ", sm_", properties.major, properties.minor),
            concat(module, module.empty() ? "" : " ", "for CUDA ", driver / 1000, '.',
                   driver % 1000 / 10, ", runtime ", runtime / 1000, '.', runtime % 1000 / 10)};
  }

  // cudaMalloc, and never cudaMallocAsync, whose memory has no IPC handle for MPI.
  std::byte* allocate(Where where, int device, std::size_t bytes) override {
    const OnDevice on(device);
    void* address = nullptr;
    const cudaError_t status = where == Where::device ? cudaMalloc(&address, bytes)
                               : where == Where::unified
                                   ? cudaMallocManaged(&address, bytes, cudaMemAttachGlobal)
                                   : cudaHostAlloc(&address, bytes, mapped_everywhere);
    if (succeeded(status)) return static_cast<std::byte*>(address);
    if (status != cudaErrorMemoryAllocation && status != cudaErrorInvalidValue) {
      require(status, "allocating CUDA memory");
    }
    return nullptr;
  }

  void deallocate(Where where, int device, std::byte* address) noexcept override {
    const OnDevice on(device);
    succeeded(where == Where::pinned ? cudaFreeHost(address) : cudaFree(address));
  }

  std::size_t mapping_granularity(int device) override {
    const OnDevice on(device);
    if (!virtual_.supports(device, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED))
      return 0;
    const CUmemAllocationProp properties = virtual_.properties(device);
    std::size_t bytes = 0;
    return virtual_.granularity(&bytes, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED) ==
                   CUDA_SUCCESS
               ? bytes
               : 0;
  }

  std::byte* reserve_addresses(int device, std::size_t bytes) noexcept override {
    const OnDevice on(device);
    CUdeviceptr address = 0;
    if (virtual_.reserve(&address, bytes, 0, 0, 0) != CUDA_SUCCESS) return nullptr;
    return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  void release_addresses(int device, std::span<std::byte> range) noexcept override {
    const OnDevice on(device);
    (void)virtual_.free(start_of(range), range.size());
  }

  // The mapping keeps the memory, so its handle goes at once.
  bool map(int device, std::span<std::byte> piece) override {
    const OnDevice on(device);
    const CUmemAllocationProp properties = virtual_.properties(device);
    CUmemGenericAllocationHandle memory{};
    if (virtual_.create(&memory, piece.size(), &properties, 0) != CUDA_SUCCESS) return false;
    const bool is_mapped =
        virtual_.map(start_of(piece), piece.size(), 0, memory, 0) == CUDA_SUCCESS;
    (void)virtual_.release(memory);
    const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (is_mapped && virtual_.set_access(start_of(piece), piece.size(), &access, 1) == CUDA_SUCCESS)
      return true;
    if (is_mapped) unmap(device, piece);
    return false;
  }

  void unmap(int device, std::span<std::byte> piece) noexcept override {
    const OnDevice on(device);
    (void)virtual_.unmap(start_of(piece), piece.size());
  }

  std::unique_ptr<Marker> mark(int device) override {
    if (record_context_ == nullptr) return nullptr;
    const OnDevice on(device);
    auto marker = std::make_unique<EventMarker>(state(device), device);
    const bool recorded = record_context_(current_context(), marker->event()) == CUDA_SUCCESS;
    return recorded ? std::move(marker) : nullptr;
  }

  void synchronize(int device) override {
    const OnDevice on(device);
    require(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  }

  void copy(int device, void* to, const void* from, std::size_t bytes) override {
    const OnDevice on(device);
    DeviceState& own = state(device);
    {
      const std::scoped_lock lock(own.mutex);
      if (own.copy_stream == nullptr) {
        require(cudaStreamCreateWithFlags(&own.copy_stream, cudaStreamNonBlocking),
                "cudaStreamCreate");
      }
    }
    require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, own.copy_stream),
            "cudaMemcpyAsync");
    require(cudaStreamSynchronize(own.copy_stream), "cudaStreamSynchronize");
  }

  std::uint64_t stream_id(void* stream) override {
    unsigned long long id = 0;
    return succeeded(cudaStreamGetId(static_cast<cudaStream_t>(stream), &id)) ? id + 1 : 0;
  }

  bool pin(void* address, std::size_t bytes) override {
    if (!succeeded(cudaHostRegister(address, bytes, mapped_everywhere))) return false;
    void* on_device = nullptr;
    if (succeeded(cudaHostGetDevicePointer(&on_device, address, 0)) && on_device == address) {
      return true;
    }
    unpin(address);
    return false;
  }

  void unpin(void* address) noexcept override { succeeded(cudaHostUnregister(address)); }

  // A hint that the device cannot follow is no error.
  void prefetch(const void* address, std::size_t bytes, int destination, void* stream) override {
#if CUDART_VERSION >= 13000
    succeeded(cudaMemPrefetchAsync(address, bytes, location(destination), 0,
                                   static_cast<cudaStream_t>(stream)));
#else
    succeeded(cudaMemPrefetchAsync(address, bytes, location(destination),
                                   static_cast<cudaStream_t>(stream)));
#endif
  }

  void advise(const void* address, std::size_t bytes, Advice advice, int device) override {
    const bool prefers = advice == Advice::prefer_device || advice == Advice::prefer_host;
    const auto place = location(advice == Advice::prefer_host ? -1 : device);
    succeeded(cudaMemAdvise(
        address, bytes,
        advice == Advice::read_mostly ? cudaMemAdviseSetReadMostly : cudaMemAdviseUnsetReadMostly,
        place));
    succeeded(cudaMemAdvise(
        address, bytes,
        prefers ? cudaMemAdviseSetPreferredLocation : cudaMemAdviseUnsetPreferredLocation, place));
  }

  std::size_t stack_limit(int device) override {
    const OnDevice on(device);
    std::size_t bytes = 0;
    require(cudaDeviceGetLimit(&bytes, cudaLimitStackSize), "cudaDeviceGetLimit");
    return bytes;
  }

  void set_stack_limit(int device, std::size_t bytes) override {
    const OnDevice on(device);
    require(cudaDeviceSetLimit(cudaLimitStackSize, bytes), "cudaDeviceSetLimit");
  }

  std::size_t threads_with_stack(int device) override {
    const Multiprocessors all = multiprocessors(device);
    return all.count * all.threads;
  }

 private:
  static constexpr unsigned mapped_everywhere = cudaHostAllocPortable | cudaHostAllocMapped;
  static_assert(mapped_everywhere == (cudaHostRegisterPortable | cudaHostRegisterMapped));

  static std::size_t attribute(cudaDeviceAttr name, int device) {
    int value = 0;
    require(cudaDeviceGetAttribute(&value, name, device), "cudaDeviceGetAttribute");
    return static_cast<std::size_t>(value);
  }

  DeviceState& state(int device) { return states_.at(static_cast<std::size_t>(device)); }

  using RecordContext = CUresult(CUcontext, CUevent);

  using ContextState = CUresult(CUdevice, unsigned*, int*);

  int device_count_ = 0;
  RecordContext* record_context_ = driver_function<RecordContext>("cuCtxRecordEvent", 12050);

  ContextState* context_state_ = driver_function<ContextState>("cuDevicePrimaryCtxGetState", 12000);
  VirtualMemory virtual_;
  std::array<DeviceState, most_devices> states_;
};

}  // namespace

std::unique_ptr<Runtime> make_runtime() { return std::make_unique<CudaRuntime>(); }

}  // namespace larder::detail
