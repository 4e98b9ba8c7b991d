#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace bench {

/// An allocator of the default execution space's memory.
struct Peer {
  std::string name;
  std::function<void*(std::size_t)> allocate;
  std::function<void(void*, std::size_t)> free;
};

/// Larder's `DeviceSpace`, ledger and all, and then its pool alone.
std::vector<Peer> larder_allocators();
std::vector<Peer> installed_peers();
std::string missing_peers();

void register_allocation_benchmarks();

}  // namespace bench
