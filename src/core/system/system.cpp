#include "core/system/system.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <initializer_list>
#include <optional>

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace fs = std::filesystem;

namespace {

constexpr std::size_t huge_page = 2 * MiB;

std::size_t system_page() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

// The number that follows the word `key` in a file, or the file's first word without a key.
std::optional<std::size_t> number_in(const fs::path& path, std::string_view key = {}) {
  std::ifstream in(path);
  for (std::string word; !key.empty() && in >> word && word != key;) {
  }
  std::size_t number = 0;
  return in >> number ? std::optional(number) : std::nullopt;
}

struct CgroupFiles {
  const char* mount;
  const char* limit;
  const char* usage;
  std::array<const char*, 2> reclaimable;
};

void apply_cgroup(HostMemory& memory, const fs::path& root, const CgroupFiles& files,
                  fs::path group) {
  for (;; group = group.parent_path()) {
    const fs::path folder = root / files.mount / group;
    if (const auto limit = number_in(folder / files.limit); limit && *limit < largest_size) {
      std::size_t used = number_in(folder / files.usage).value_or(0);
      for (const char* const key : files.reclaimable) {
        used -= std::min(used, number_in(folder / "memory.stat", key).value_or(0));
      }
      memory.cgroup_limit = std::min(memory.cgroup_limit, *limit);
      memory.available = std::min(memory.available, *limit - std::min(*limit, used));
    }
    if (group.empty()) return;
  }
}

void apply_address_limit(HostMemory& memory, const fs::path& root) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur >= largest_size) return;
  const std::size_t mapped = number_in(root / "proc/self/statm").value_or(0) * system_page();
  memory.address_limit = limit.rlim_cur;
  memory.available =
      std::min(memory.available, memory.address_limit - std::min(memory.address_limit, mapped));
}

std::optional<std::size_t> first_variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* const text = std::getenv(name);
    if (text != nullptr && *text >= '0' && *text <= '9') return std::strtoull(text, nullptr, 10);
  }
  return std::nullopt;
}

// Slurm lists the nodes in order, with "4(x3)" for three nodes of four tasks. Where this node's
// place is unknown, the largest count is the safe one.
std::size_t slurm_tasks_on_node() {
  const char* const list = std::getenv("SLURM_STEP_TASKS_PER_NODE");
  std::size_t nodes_before = first_variable({"SLURM_NODEID"}).value_or(unlimited);
  std::size_t largest = 0;
  for (const std::string_view entry : split(list != nullptr ? list : "", ",")) {
    std::size_t tasks = 0;
    std::size_t nodes = 1;
    if (std::sscanf(std::string(entry).c_str(), "%9zu(x%9zu)", &tasks, &nodes) < 1) break;
    if (nodes_before < nodes) return tasks;
    nodes_before -= nodes;
    largest = std::max(largest, tasks);
  }
  return largest;
}

}  // namespace

HostMemory host_memory(const fs::path& root) {
  HostMemory memory;
  const std::size_t installed = static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES)) * system_page();
  memory.physical = number_in(root / "proc/meminfo", "MemTotal:").value_or(installed / KiB) * KiB;
  memory.available =
      number_in(root / "proc/meminfo", "MemAvailable:").value_or(memory.physical / KiB) * KiB;

  constexpr CgroupFiles v2{
      "sys/fs/cgroup", "memory.max", "memory.current", {"inactive_file", "active_file"}};
  constexpr CgroupFiles v1{"sys/fs/cgroup/memory",
                           "memory.limit_in_bytes",
                           "memory.usage_in_bytes",
                           {"total_inactive_file", "total_active_file"}};
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const auto fields = split(line, ":");
    if (fields.size() < 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
    // A group's name may hold colons.
    const fs::path group = line.substr(line.find(':', line.find(':') + 1) + 1);
    apply_cgroup(memory, root, fields[1].empty() ? v2 : v1, group.relative_path());
  }
  apply_address_limit(memory, root);
  return memory;
}

ProcessorCaches processor_caches() {
  const auto size_of = [](int level, std::size_t otherwise) {
    const long bytes = sysconf(level);
    return bytes > 0 ? static_cast<std::size_t>(bytes) : otherwise;
  };
  static const ProcessorCaches caches{size_of(_SC_LEVEL2_CACHE_SIZE, 512 * KiB),
                                      size_of(_SC_LEVEL3_CACHE_SIZE, 16 * MiB)};
  return caches;
}

std::size_t resident_bytes() {
  std::ifstream in("/proc/self/statm");
  std::size_t mapped = 0;
  std::size_t resident = 0;
  in >> mapped >> resident;
  return resident * system_page();
}

std::size_t process_rank() {
  return first_variable(
             {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "SLURM_PROCID"})
      .value_or(0);
}

std::size_t ranks_on_node() {
  const auto ranks =
      first_variable({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PALS_LOCAL_SIZE"});
  return std::max<std::size_t>(ranks ? *ranks : slurm_tasks_on_node(), 1);
}

std::string node_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string this_process() { return concat(node_name(), ' ', ::getpid()); }

bool has_ended(std::string_view process) {
  const std::string own = this_process();
  const std::size_t number_at = own.rfind(' ') + 1;
  if (!process.starts_with(own.substr(0, number_at))) return false;
  const int number = std::atoi(std::string(process.substr(number_at)).c_str());
  return number > 0 && ::kill(number, 0) != 0 && errno == ESRCH;
}

fs::path temporary_folder() {
  const char* const named = std::getenv("TMPDIR");
  return named != nullptr && *named != '\0' ? named : "/tmp";
}

const void* load_module(const char* file_name, const char* symbol) {
  Dl_info self{};
  ::dladdr(reinterpret_cast<void*>(&system_page), &self);
  const fs::path path = fs::path(self.dli_fname).parent_path() / file_name;
  void* const loaded = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (const void* const found = loaded != nullptr ? ::dlsym(loaded, symbol) : nullptr) return found;
  throw StoreError(concat("a part of Larder cannot be loaded: ", ::dlerror()));
}

bool try_to_read(void* to, const void* from, std::size_t bytes) noexcept {
  const iovec own{to, bytes};
  const iovec other{const_cast<void*>(from), bytes};
  return ::process_vm_readv(::getpid(), &own, 1, &other, 1, 0) == static_cast<ssize_t>(bytes);
}

std::byte* map_memory(std::size_t bytes, bool sparse) noexcept {
  bytes = round_up(bytes, system_page());
  const std::size_t slack = bytes >= huge_page ? huge_page : 0;
  void* const mapping = ::mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | (sparse ? MAP_NORESERVE : 0), -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  auto* const start = static_cast<std::byte*>(mapping);
  if (slack == 0) return start;
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  const std::size_t lead = round_up(address, huge_page) - address;
  if (lead != 0) ::munmap(start, lead);
  ::munmap(start + lead + bytes, slack - lead);
  ::madvise(start + lead, bytes, MADV_HUGEPAGE);
  return start + lead;
}

// Left to itself, the system may move huge pages to where they must be split.
std::byte* remap_memory(std::byte* address, std::size_t bytes, std::size_t wanted) noexcept {
  bytes = round_up(bytes, system_page());
  wanted = round_up(wanted, system_page());
  if (::mremap(address, bytes, wanted, 0) != MAP_FAILED) return address;
  if (errno != ENOMEM) return nullptr;
  std::byte* const aligned = map_memory(wanted, true);
  void* const moved = ::mremap(address, bytes, wanted,
                               MREMAP_MAYMOVE | (aligned != nullptr ? MREMAP_FIXED : 0), aligned);
  // A move that fails may have unmapped its target, which could be another thread's by now. So that
  // is left alone, at the cost of some addresses.
  if (moved == MAP_FAILED) return nullptr;
  ::madvise(moved, wanted, MADV_HUGEPAGE);
  return static_cast<std::byte*>(moved);
}

void unmap_memory(std::byte* address, std::size_t bytes) noexcept { ::munmap(address, bytes); }

}  // namespace larder::detail
