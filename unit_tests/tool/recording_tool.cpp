// A Kokkos tool that prints the events it gets, and keeps its own count of the peak.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "tool/interface.hpp"

namespace {

using larder::tool::SpaceHandle;

std::uint64_t live = 0;
std::uint64_t peak = 0;
bool started = false;

}  // namespace

extern "C" {
void kokkosp_init_library(int /*position*/, std::uint64_t /*interface*/, std::uint32_t /*count*/,
                          void* /*devices*/) {
  std::puts("tool: init");
}
void kokkosp_finalize_library() { std::printf("tool: peak %ju\n", std::uintmax_t{peak}); }
void kokkosp_request_tool_settings(std::uint32_t /*count*/, larder::tool::ToolSettings* settings) {
  settings->requires_global_fencing = std::getenv("TOOL_WANTS_FENCES") != nullptr;
}
void kokkosp_push_profile_region(const char* name) { std::printf("tool: push %s\n", name); }
void kokkosp_pop_profile_region() { std::puts("tool: pop"); }
void kokkosp_begin_parallel_for(const char* name, std::uint32_t /*device*/, std::uint64_t* id) {
  static std::uint64_t kernels = 0;
  std::printf("tool: for %s\n", name);
  *id = ++kernels;
}
void kokkosp_end_parallel_for(std::uint64_t id) {
  std::printf("tool: end %ju\n", std::uintmax_t{id});
}
void kokkosp_begin_fence(const char* /*name*/, std::uint32_t /*device*/, std::uint64_t* /*id*/) {
  std::puts("tool: fence");
}
void kokkosp_allocate_data(SpaceHandle space, const char* label, const void* /*address*/,
                           std::uint64_t bytes) {
  std::printf("tool: allocate %s %s %ju\n", space.name.data(), label, std::uintmax_t{bytes});
  started = true;
  peak = std::max(peak, live += bytes);
}
void kokkosp_deallocate_data(SpaceHandle space, const char* label, const void* /*address*/,
                             std::uint64_t bytes) {
  std::printf("tool: free %s %s %ju\n", space.name.data(), label, std::uintmax_t{bytes});
  if (started) live -= bytes;
}
}
