#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include <larder/core/size.hpp>

// What the operating system and the job launcher say about this process.
namespace larder::detail {

struct HostMemory {
  std::size_t physical = 0;
  std::size_t cgroup_limit = unlimited;   ///< The tightest of this cgroup and those above it.
  std::size_t available = 0;              ///< Free or reclaimable, under both limits.
  std::size_t address_limit = unlimited;  ///< `ulimit -v`.

  /// What each of `ranks` processes on the node was given. Each has an address space of its own.
  std::size_t capacity(std::size_t ranks = 1) const {
    return std::min(std::min(physical, cgroup_limit) / ranks, address_limit);
  }
};

/// `root` is where `proc` and `sys` are mounted.
HostMemory host_memory(const std::filesystem::path& root = "/");

std::size_t resident_bytes();

/// In bytes. Where the system does not say, they are those of a modest processor.
struct ProcessorCaches {
  std::size_t of_a_core = 0;
  std::size_t shared = 0;
};
ProcessorCaches processor_caches();

/// The rank of this process and the ranks on its node, from the launcher's environment.
std::size_t process_rank();
std::size_t ranks_on_node();

std::string node_name();

/// This machine's name and this process's number. `has_ended` knows only of this machine.
std::string this_process();
bool has_ended(std::string_view process);

/// `$TMPDIR`, or `/tmp`.
std::filesystem::path temporary_folder();

/// A symbol of a module that lies beside this library. Throws `StoreError`.
const void* load_module(const char* file_name, const char* symbol);

/// Copies from an address that may not be mapped. Returns false if it is not, or the system
/// refuses.
bool try_to_read(void* to, const void* from, std::size_t bytes) noexcept;

/// Address space that is backed by memory when it is touched, in huge pages where they are on
/// offer. Returns null when the system refuses. With `sparse`, most of it may never be touched.
std::byte* map_memory(std::size_t bytes, bool sparse = false) noexcept;
/// Changes its size and keeps its pages, at an address that may differ. Null, with no change, when
/// the system refuses.
std::byte* remap_memory(std::byte* address, std::size_t bytes, std::size_t wanted) noexcept;
void unmap_memory(std::byte* address, std::size_t bytes) noexcept;

}  // namespace larder::detail
