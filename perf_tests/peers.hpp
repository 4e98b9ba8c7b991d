#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace bench {

/// An allocator of the default execution space's memory. Its calls name one of `streams` instances.
struct Allocator {
  std::string name;
  std::function<void*(std::size_t bytes, std::size_t stream)> allocate;
  std::function<void(void* block, std::size_t bytes, std::size_t stream)> free;
  /// For one whose blocks are not their own addresses.
  std::function<void*(void* block)> address = std::identity();
};

inline constexpr std::size_t streams = 16;

/// `DeviceSpace`, with the ledger and Kokkos Tools' events, and the pool alone, which is what the
/// peers are. With `ordered`, each block is promised to its stream.
Allocator larder_space(bool ordered);
Allocator larder_pool();

/// Each with its best settings for one thread, or for several at once.
enum class Callers { one, several };
std::vector<Allocator> installed_peers(Callers callers);

/// Those of the comparison that this build or machine lacks, with commas between.
std::string missing_peers();

}  // namespace bench
