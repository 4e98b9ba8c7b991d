// Preloaded into `larder check`, it plants the bug that PLANTED names under Larder.

#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string>

#include "backend/devices.hpp"

namespace {

bool is_planted(const std::string& bug) {
  const char* const named = std::getenv("PLANTED");
  return named != nullptr && named == bug;
}

}  // namespace

// The pools learn from this whether a host's kernel runs.
namespace larder::detail {
HostWork host_work() {
  static const auto real =
      reinterpret_cast<HostWork (*)()>(::dlsym(RTLD_NEXT, "_ZN6larder6detail9host_workEv"));
  return is_planted("early reuse") ? HostWork{[] { return true; }, [] { return true; }} : real();
}
}  // namespace larder::detail

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  static const auto real = reinterpret_cast<decltype(&pwrite)>(::dlsym(RTLD_NEXT, "pwrite"));
  if (!is_planted("flipped bit") || size < 4096) return real(file, bytes, size, offset);
  std::string changed(static_cast<const char*>(bytes), size);
  changed[size / 16 * 8 + 5] ^= 1;
  return real(file, changed.data(), size, offset);
}

extern "C" int fsync(int file) {
  static const auto real = reinterpret_cast<decltype(&fsync)>(::dlsym(RTLD_NEXT, "fsync"));
  while (is_planted("hang")) ::pause();
  if (is_planted("crash")) std::raise(SIGKILL);
  return real(file);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
