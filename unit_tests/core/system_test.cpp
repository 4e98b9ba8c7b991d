#include "core/system/system.hpp"

#include <unistd.h>

#include "support/support.hpp"
#include "support/variable.hpp"

namespace larder::test {
namespace {

constexpr const char* meminfo = "MemTotal: 8000 kB\nMemFree: 1 kB\nMemAvailable: 6000 kB\n";

TEST(System, TakesTheTightestCgroup) {
  const TemporaryFolder root;
  root.write("proc/meminfo", meminfo);
  root.write("proc/self/cgroup", "0::/job:7/step\n");
  root.write("sys/fs/cgroup/job:7/step/memory.max", "max\n");
  root.write("sys/fs/cgroup/job:7/memory.max", "1000000\n");
  root.write("sys/fs/cgroup/job:7/memory.current", "700000\n");
  root.write("sys/fs/cgroup/job:7/memory.stat",
             "anon 400000\ninactive_file 200000\nactive_file 100000\n");
  const detail::HostMemory memory = detail::host_memory(root.path());
  EXPECT_THAT(memory, testing::FieldsAre(8000 * KiB, 1'000'000, 600'000, testing::_));
  EXPECT_EQ(memory.capacity(4), 250'000U);
}

TEST(System, CountsCachedFilesAsFreeInAVersionOneCgroup) {
  const TemporaryFolder root;
  root.write("proc/meminfo", meminfo);
  root.write("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/job\n");
  root.write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1000000\n");
  root.write("sys/fs/cgroup/memory/job/memory.usage_in_bytes", "900000\n");
  root.write("sys/fs/cgroup/memory/job/memory.stat",
             "active_file 1\ntotal_inactive_file 200000\ntotal_active_file 500000\n");
  EXPECT_EQ(detail::host_memory(root.path()).available, 800'000U);
}

TEST(System, LeavesWhatIsMappedOutOfTheAddressSpace) {
  rlimit before{};
  ::getrlimit(RLIMIT_AS, &before);
  // So large that it hinders no sanitizer.
  const rlimit limit{std::min<rlim_t>(before.rlim_max, GiB * GiB), before.rlim_max};
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  const TemporaryFolder root;
  root.write("proc/meminfo", meminfo);
  root.write("proc/self/statm", std::to_string(limit.rlim_cur / page - 10) + " 5 1\n");
  ::setrlimit(RLIMIT_AS, &limit);
  const detail::HostMemory memory = detail::host_memory(root.path());
  ::setrlimit(RLIMIT_AS, &before);
  EXPECT_EQ(memory.address_limit, limit.rlim_cur);
  EXPECT_EQ(memory.available, 10 * page + limit.rlim_cur % page);
}

TEST(System, GivesEachRankAnAddressSpaceOfItsOwn) {
  const detail::HostMemory memory{.physical = 64 * GiB, .address_limit = 4 * GiB};
  EXPECT_EQ(memory.capacity(8), 4 * GiB);
  EXPECT_EQ(memory.capacity(32), 2 * GiB);
}

TEST(System, TakesThisNodesEntryOfSlurmsList) {
  const auto ranks = [](const char* list, const char* node) {
    const ScopedVariable tasks("SLURM_STEP_TASKS_PER_NODE", list);
    const ScopedVariable place("SLURM_NODEID", node);
    return detail::ranks_on_node();
  };
  EXPECT_EQ(ranks("2,46", "0"), 2U);
  EXPECT_EQ(ranks("2,46", "1"), 46U);
  EXPECT_EQ(ranks("4(x3),1", "2"), 4U);
  EXPECT_EQ(ranks("4(x3),1", "3"), 1U);
  EXPECT_EQ(ranks("1,8(x2),3(x10)", "12"), 3U);
  EXPECT_EQ(ranks("2,46,3", nullptr), 46U);
  EXPECT_EQ(ranks("2,46,3", "9"), 46U);
  EXPECT_EQ(ranks("", "0"), 1U);
  EXPECT_EQ(ranks(nullptr, nullptr), 1U);
}

}  // namespace
}  // namespace larder::test
