#include "core/system/cores.hpp"

#include <sched.h>

#include "core/system/workers.hpp"
#include "support/support.hpp"

namespace larder::test {
namespace {

detail::Cores own_cores() {
  cpu_set_t mask;
  ::sched_getaffinity(0, sizeof mask, &mask);
  detail::Cores cores;
  for (unsigned core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.insert(core);
  }
  return cores;
}

detail::Cores cores_of_a_worker() {
  detail::Cores cores;
  detail::Workers workers(1);
  workers.post([&] { cores = own_cores(); });
  workers.wait();
  return cores;
}

TEST(Cores, AThreadDoesNotInheritItsParentsOne) {
  const detail::Cores given = own_cores();
  if (given.size() < 2) GTEST_SKIP() << "this process has one core";
  const std::jthread bound([&] {
    cpu_set_t one{};
    CPU_SET(*given.begin(), &one);
    ASSERT_EQ(::sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(cores_of_a_worker(), given);
  });
}

TEST(Cores, ThoseBesideTheDeviceArePreferredIfAnyWasGiven) {
  const detail::Cores given = own_cores();
  detail::prefer_cores({*given.rbegin(), 5000});
  EXPECT_THAT(cores_of_a_worker(), testing::ElementsAre(*given.rbegin()));
  detail::prefer_cores({5000});
  EXPECT_EQ(cores_of_a_worker(), given);
  detail::prefer_cores({});
}

TEST(Cores, AreListedBesideAPciDevice) {
  const TemporaryFolder root;
  root.write("sys/bus/pci/devices/0000:3b:00.0/local_cpulist", "0-2,7,64-65\n");
  EXPECT_THAT(detail::cores_beside("0000:3B:00.0", root.path()),
              testing::ElementsAre(0, 1, 2, 7, 64, 65));
  EXPECT_THAT(detail::cores_beside("0000:3c:00.0", root.path()), testing::IsEmpty());
  EXPECT_THAT(detail::cores_beside("", root.path()), testing::IsEmpty());
}

}  // namespace
}  // namespace larder::test
