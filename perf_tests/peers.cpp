#include "peers.hpp"

#include "packing_peers.hpp"

#include <dlfcn.h>

#include <iostream>
#include <memory>

#ifdef LARDER_HAS_UMPIRE
#include <umpire/ResourceManager.hpp>
#include <umpire/strategy/QuickPool.hpp>
#include <umpire/strategy/ThreadSafeAllocator.hpp>
#endif
#ifdef LARDER_HAS_RMM
#include <rmm/mr/device/arena_memory_resource.hpp>
#include <rmm/mr/device/cuda_memory_resource.hpp>
#include <rmm/mr/device/pool_memory_resource.hpp>
#endif

#include <larder/spaces/spaces.hpp>

#include "peer_spaces.hpp"
#include "spaces/pools.hpp"

namespace bench {
namespace {

using larder::detail::has_device;
using Exec = Kokkos::DefaultExecutionSpace;

// For the pools that are given their size at the start.
[[maybe_unused]] constexpr std::size_t fixed_pool_bytes = 8192 * MiB;

// The first is the default one. A host's instances are all that one, since its work is synchronous.
const std::vector<Exec>& instances() {
  static std::vector<Exec> all = [] {
    std::vector<Exec> made(streams);
    if (has_device)
      made = Kokkos::Experimental::partition_space(Exec(), std::vector<int>(streams, 1));
    made[0] = Exec();
    Kokkos::push_finalize_hook([] { all.clear(); });
    return made;
  }();
  return all;
}

template <class Space>
Allocator allocator_of(std::string name, const std::vector<Space>& spaces) {
  return {std::move(name),
          [spaces](std::size_t bytes, std::size_t stream) {
            return spaces[stream].allocate(instances()[stream], "bench/block", bytes);
          },
          [spaces](void* block, std::size_t bytes, std::size_t stream) {
            spaces[stream].deallocate("bench/block", block, bytes);
          }};
}

// Loaded privately, so that it replaces nobody's malloc.
void add_malloc(std::vector<Allocator>& peers, const char* name, const char* library,
                const std::string& prefix) {
  void* const loaded = ::dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (loaded == nullptr) return;
  auto* const take =
      reinterpret_cast<void* (*)(std::size_t)>(::dlsym(loaded, (prefix + "malloc").c_str()));
  auto* const give = reinterpret_cast<void (*)(void*)>(::dlsym(loaded, (prefix + "free").c_str()));
  peers.push_back(
      {name, [take](std::size_t bytes, std::size_t /*stream*/) { return take(bytes); },
       [give](void* block, std::size_t /*bytes*/, std::size_t /*stream*/) { give(block); }});
}

#ifdef KOKKOS_ENABLE_CUDA
cudaStream_t stream_of(std::size_t stream) { return instances()[stream].cuda_stream(); }

Allocator driver_pool() {
  cudaMemPool_t pool = nullptr;
  std::uint64_t keep_all = UINT64_MAX;
  cudaDeviceGetDefaultMemPool(&pool, Exec().cuda_device());
  cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all);
  return {"cudaMallocAsync",
          [](std::size_t bytes, std::size_t stream) {
            void* block = nullptr;
            cudaMallocAsync(&block, bytes, stream_of(stream));
            return block;
          },
          [](void* block, std::size_t /*bytes*/, std::size_t stream) {
            cudaFreeAsync(block, stream_of(stream));
          }};
}
#endif

#ifdef LARDER_HAS_UMPIRE
// Untracked, and with no lock unless threads need one.
Allocator umpire_pool(Callers callers) {
  auto& resources = umpire::ResourceManager::getInstance();
  static const umpire::Allocator bare = resources.makeAllocator<umpire::strategy::QuickPool, false>(
      "bench", resources.getAllocator(has_device ? "DEVICE" : "HOST"));
  static const umpire::Allocator locked =
      resources.makeAllocator<umpire::strategy::ThreadSafeAllocator, false>("bench with a lock",
                                                                            bare);
  umpire::Allocator chosen = callers == Callers::one ? bare : locked;
  return {"Umpire",
          [chosen](std::size_t bytes, std::size_t /*stream*/) mutable {
            return chosen.allocate(bytes);
          },
          [chosen](void* block, std::size_t /*bytes*/, std::size_t /*stream*/) mutable {
            chosen.deallocate(block);
          }};
}
#endif

#ifdef LARDER_HAS_RMM
template <template <class> class Resource>
Allocator rmm_resource(std::string name) {
  static rmm::mr::cuda_memory_resource upstream;
  const auto pool =
      std::make_shared<Resource<rmm::mr::cuda_memory_resource>>(&upstream, fixed_pool_bytes);
  return {std::move(name),
          [pool](std::size_t bytes, std::size_t stream) {
            return pool->allocate(bytes, stream_of(stream));
          },
          [pool](void* block, std::size_t bytes, std::size_t stream) {
            pool->deallocate(block, bytes, stream_of(stream));
          }};
}
#endif

}  // namespace

#ifdef LARDER_HAS_YAKL
yakl::DeviceSpace yakl_space() {
  if (yakl::get_yakl_instance().is_initialized()) return {};
  // It announces its pool on the standard output, where the results go.
  std::streambuf* const results = std::cout.rdbuf(std::cerr.rdbuf());
  yakl::init(yakl::InitConfig().set_pool_size_mb(fixed_pool_bytes / MiB));
  std::cout.rdbuf(results);
  Kokkos::push_finalize_hook(yakl::finalize);
  return {};
}
#endif

Allocator larder_space(bool ordered) {
  std::vector<larder::DeviceSpace> spaces(streams);
  for (std::size_t stream = 0; ordered && stream < streams; ++stream)
    spaces[stream] = larder::DeviceSpace::ordered_on(instances()[stream]);
  return allocator_of("space", spaces);
}

Allocator larder_pool() {
  using larder::detail::Block;
  auto& pools = larder::detail::pools();
  larder::detail::Pool* const pool = &pools.pool(larder::Where::device, pools.default_device());
  return {"pool",
          [pool](std::size_t bytes, std::size_t /*stream*/) {
            return pool->allocate({bytes}, larder::settings());
          },
          [pool](void* block, std::size_t /*bytes*/, std::size_t /*stream*/) {
            pool->release(static_cast<Block*>(block), 0, larder::settings());
          },
          [](void* block) { return static_cast<Block*>(block)->address(); }};
}

std::vector<Allocator> installed_peers([[maybe_unused]] Callers callers) {
  std::vector<Allocator> peers;
  for_each_peer_space<larder::DeviceSpace::stock_space>([&](const char* name, const auto& space) {
    peers.push_back(allocator_of(name, std::vector(streams, space)));
  });
#ifdef KOKKOS_ENABLE_CUDA
  peers.push_back(driver_pool());
#endif
#ifdef LARDER_HAS_UMPIRE
  peers.push_back(umpire_pool(callers));
#endif
#ifdef LARDER_HAS_RMM
  peers.push_back(rmm_resource<rmm::mr::pool_memory_resource>("RMM pool"));
  peers.push_back(rmm_resource<rmm::mr::arena_memory_resource>("RMM arena"));
#endif
  if (has_device) return peers;
  add_malloc(peers, "glibc", "libc.so.6", "");
  add_malloc(peers, "mimalloc", "libmimalloc.so.2", "mi_");
  add_malloc(peers, "jemalloc", "libjemalloc.so.2", "");
  return peers;
}

std::string missing_peers() {
  const std::vector<Allocator> installed = installed_peers(Callers::one);
  std::string missing = has_device ? "" : "pinned zero-copy,managed memory";
  const auto note = [&](const std::string& name) {
    missing += (missing.empty() ? "" : ",") + name;
  };
  for (const char* name :
       {"cudaMallocAsync", "Umpire", "YAKL", "RMM pool", "glibc", "mimalloc", "jemalloc"}) {
    if (std::ranges::count(installed, name, &Allocator::name) == 0) note(name);
  }
  if (!has_zfp_arrays) note("zfp");
  if (!has_blosc2) note("c-blosc2");
  return missing;
}

}  // namespace bench
