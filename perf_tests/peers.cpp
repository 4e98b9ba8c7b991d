#include "peers.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <memory>

#ifdef LARDER_HAS_UMPIRE
#include <umpire/ResourceManager.hpp>
#include <umpire/strategy/QuickPool.hpp>
#endif
#ifdef LARDER_HAS_RMM
#include <rmm/mr/device/cuda_memory_resource.hpp>
#include <rmm/mr/device/pool_memory_resource.hpp>
#endif

#include <larder/spaces/spaces.hpp>

#include "spaces/pools.hpp"

namespace bench {
namespace {

using larder::detail::has_device;

template <class Space>
Peer space_peer(std::string name) {
  return {std::move(name), [](std::size_t bytes) { return Space().allocate("bench/block", bytes); },
          [](void* block, std::size_t bytes) { Space().deallocate("bench/block", block, bytes); }};
}

// Loaded privately, so that it replaces nobody's malloc.
void add_malloc(std::vector<Peer>& peers, const char* name, const char* library,
                const char* allocate, const char* free) {
  void* const loaded = ::dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (loaded == nullptr) return;
  auto* const release = reinterpret_cast<void (*)(void*)>(::dlsym(loaded, free));
  peers.push_back({name, reinterpret_cast<void* (*)(std::size_t)>(::dlsym(loaded, allocate)),
                   [release](void* block, std::size_t /*bytes*/) { release(block); }});
}

void add_gpu_pools([[maybe_unused]] std::vector<Peer>& peers) {
#ifdef KOKKOS_ENABLE_CUDA
  cudaStream_t stream = Kokkos::Cuda().cuda_stream();
  cudaMemPool_t driver_pool = nullptr;
  std::uint64_t keep_all = UINT64_MAX;
  cudaDeviceGetDefaultMemPool(&driver_pool, Kokkos::Cuda().cuda_device());
  cudaMemPoolSetAttribute(driver_pool, cudaMemPoolAttrReleaseThreshold, &keep_all);
  peers.push_back({"cudaMallocAsync",
                   [stream](std::size_t bytes) {
                     void* block = nullptr;
                     cudaMallocAsync(&block, bytes, stream);
                     return block;
                   },
                   [stream](void* block, std::size_t /*bytes*/) { cudaFreeAsync(block, stream); }});
#endif
#ifdef LARDER_HAS_UMPIRE
  auto& resources = umpire::ResourceManager::getInstance();
  auto quick = resources.makeAllocator<umpire::strategy::QuickPool, false>(
      "bench", resources.getAllocator(has_device ? "DEVICE" : "HOST"));
  peers.push_back(
      {"Umpire", [quick](std::size_t bytes) mutable { return quick.allocate(bytes); },
       [quick](void* block, std::size_t /*bytes*/) mutable { quick.deallocate(block); }});
#endif
#ifdef LARDER_HAS_RMM
  static rmm::mr::cuda_memory_resource upstream;
  const auto pool = std::make_shared<rmm::mr::pool_memory_resource<rmm::mr::cuda_memory_resource>>(
      &upstream, std::size_t{4} << 30);
  peers.push_back({"RMM", [pool](std::size_t bytes) { return pool->allocate(bytes); },
                   [pool](void* block, std::size_t bytes) { pool->deallocate(block, bytes); }});
#endif
}

}  // namespace

std::vector<Peer> larder_allocators() {
  auto& pools = larder::detail::pools();
  larder::detail::Pool* const pool = &pools.pool(larder::Where::device, pools.default_device());
  return {
      space_peer<larder::DeviceSpace>("space"),
      {"pool", [pool](std::size_t bytes) { return pool->allocate({bytes}, larder::settings()); },
       [pool](void* block, std::size_t /*bytes*/) {
         pool->release(static_cast<larder::detail::Block*>(block), 0, larder::settings());
       }}};
}

std::vector<Peer> installed_peers() {
  std::vector<Peer> peers{space_peer<larder::DeviceSpace::stock_space>("stock")};
  add_gpu_pools(peers);
  if (has_device) return peers;
  add_malloc(peers, "glibc", "libc.so.6", "malloc", "free");
  add_malloc(peers, "mimalloc", "libmimalloc.so.2", "mi_malloc", "mi_free");
  add_malloc(peers, "jemalloc", "libjemalloc.so.2", "malloc", "free");
  return peers;
}

std::string missing_peers() {
  const std::vector<Peer> installed = installed_peers();
  std::string missing;
  for (const char* name :
       has_device ? std::array{"Umpire", "RMM"} : std::array{"mimalloc", "jemalloc"}) {
    if (std::ranges::count(installed, name, &Peer::name) == 0) missing += std::string(name) + ' ';
  }
  return missing.empty() ? "none" : missing;
}

}  // namespace bench
