#include "core/system/cores.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <fstream>
#include <mutex>
#include <system_error>
#include <vector>

#include "core/immortal.hpp"
#include "core/system/fork.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

// As many cores as Linux can be built for.
using CoreMask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;
constexpr unsigned most_cores = 8 * sizeof(CoreMask);

struct Preference {
  Mutex mutex;
  Cores cores;
};

// Larder::base links no OpenMP, so it asks whichever the program has.
template <class Function>
Function* openmp_function(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_DEFAULT, name));
}

Cores cores_of_places() {
  const auto is_binding = openmp_function<int()>("omp_get_proc_bind");
  const auto count_places = openmp_function<int()>("omp_get_num_places");
  const auto count_cores = openmp_function<int(int)>("omp_get_place_num_procs");
  const auto list_cores = openmp_function<void(int, int*)>("omp_get_place_proc_ids");
  Cores cores;
  if (list_cores == nullptr || is_binding() == 0) return cores;
  for (int place = 0; place < count_places(); ++place) {
    std::vector<int> own(static_cast<std::size_t>(count_cores(place)));
    list_cores(place, own.data());
    cores.insert(own.begin(), own.end());
  }
  return cores;
}

void* run_work(void* work) noexcept {
  (*static_cast<std::function<void()>*>(work))();
  return nullptr;
}

}  // namespace

Cores given_cores() {
  static const Cores& of_places = *new Cores(cores_of_places());
  Cores cores = of_places;
  CoreMask mask{};
  ::sched_getaffinity(::getpid(), sizeof mask, mask.data());
  for (int core = 0, left = CPU_COUNT_S(sizeof mask, mask.data()); left > 0; ++core) {
    if (CPU_ISSET_S(core, sizeof mask, mask.data()) == 0) continue;
    cores.insert(static_cast<unsigned>(core));
    --left;
  }
  return cores;
}

Cores cores_beside(std::string_view pci_address, const std::filesystem::path& root) {
  std::string list;
  std::ifstream(root / "sys/bus/pci/devices" / lowercase(pci_address) / "local_cpulist") >> list;
  Cores cores;
  for (const std::string_view run : split(list, ",")) {
    unsigned first = 1;
    unsigned last = 0;
    if (std::sscanf(std::string(run).c_str(), "%5u-%5u", &first, &last) == 1) last = first;
    for (unsigned core = first; core <= last && core < most_cores; ++core) cores.insert(core);
  }
  return cores;
}

void prefer_cores(const Cores& cores) {
  auto& preference = immortal<Preference>();
  const std::scoped_lock lock(preference.mutex);
  preference.cores = cores;
}

Cores cores_for_threads() {
  const Cores given = given_cores();
  auto& preference = immortal<Preference>();
  const std::scoped_lock lock(preference.mutex);
  Cores both;
  std::ranges::set_intersection(given, preference.cores, std::inserter(both, both.end()));
  return both.empty() ? given : both;
}

// The cores are set before it starts: it might wait long for a turn on its parent's.
Thread::Thread(std::function<void()> work) {
  auto kept = std::make_unique<std::function<void()>>(std::move(work));
  CoreMask mask{};
  for (const unsigned core : cores_for_threads()) CPU_SET_S(core, sizeof mask, mask.data());
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setaffinity_np(&attributes, sizeof mask, mask.data());
  int error = ::pthread_create(&handle_, &attributes, run_work, kept.get());
  ::pthread_attr_destroy(&attributes);
  // Some sandboxes forbid the choice of cores.
  if (error != 0) error = ::pthread_create(&handle_, nullptr, run_work, kept.get());
  if (error != 0) throw std::system_error(error, std::generic_category(), "starting a thread");
  work_ = std::move(kept);
}

Thread& Thread::operator=(Thread other) noexcept {
  std::swap(work_, other.work_);
  std::swap(handle_, other.handle_);
  return *this;
}

Thread::~Thread() {
  if (work_) ::pthread_join(handle_, nullptr);
}

}  // namespace larder::detail
