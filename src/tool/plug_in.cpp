// The functions that Kokkos looks up in a library named by KOKKOS_TOOLS_LIBS.

#include <cstdio>
#include <utility>

#include <larder/core/messages.hpp>

#include "core/text.hpp"
#include "ledger/findings/watch.hpp"
#include "ledger/run.hpp"
#include "tool/chain.hpp"
#include "tool/pooling.hpp"
#include "tool/run.hpp"
#include "tool/shelving.hpp"

#define LARDER_EXPORT extern "C" [[gnu::visibility("default")]]

namespace larder::tool {
namespace {

bool version_is_known = false;

bool is_supported(const char* version) {
  int major = 0;
  int minor = 0;
  return std::sscanf(version, "%4d.%4d", &major, &minor) == 2 &&
         ((major == 4 && minor >= 5) || major == 5);
}

void warn_of_version(std::string_view version) {
  if (pool_is_wanted()) detail::note_presence(detail::Presence::pool_excuse);
  detail::say(detail::concat("Kokkos ", detail::printable(version),
                             " is not supported: Larder needs 4.5 to 5.x. The figures may be wrong",
                             pool_is_wanted() ? ", and stock Views are not pooled" : ""));
}

}  // namespace

/// Tells a copy of the plug-in from another tool.
LARDER_EXPORT void larder_is_plug_in() {}

LARDER_EXPORT void kokkosp_init_library(int position, std::uint64_t interface,
                                        std::uint32_t device_count, void* devices) {
  detail::note_presence(detail::Presence::plug_in);
  begin_run();
  if (interface < known_interface) {
    version_is_known = true;
    warn_of_version("3 or earlier");
  }
  const int next_position = load_next_tool(position);
  next_tool.init_library(next_position, interface, device_count, devices);
}

LARDER_EXPORT void kokkosp_finalize_library() {
  next_tool.finalize_library();
  end_run();
}

LARDER_EXPORT void kokkosp_print_help(char* program) {
  std::puts("Larder's plug-in takes no arguments; the LARDER_* variables control it.");
  next_tool.print_help(program);
}

LARDER_EXPORT void kokkosp_request_tool_settings(std::uint32_t count, ToolSettings* settings) {
  // Larder::larder asks again after Kokkos has, and the next tool expects one question.
  static bool asked = false;
  if (!std::exchange(asked, true)) {
    next_tool.request_tool_settings(count, settings);
    fencing.wanted = settings->requires_global_fencing;
  }
  settings->requires_global_fencing = false;
}

LARDER_EXPORT void kokkosp_provide_tool_programming_interface(std::uint32_t count,
                                                              ToolActions actions) {
  fencing.fence = actions.fence;
  next_tool.provide_tool_programming_interface(count, actions);
}

LARDER_EXPORT void kokkosp_declare_metadata(const char* key, const char* value) {
  if (std::string_view(key) == "Kokkos Version" && !std::exchange(version_is_known, true)) {
    if (is_supported(value)) {
      attach_pool(value);
    } else {
      warn_of_version(value);
    }
  }
  next_tool.declare_metadata(key, value);
}

LARDER_EXPORT void kokkosp_push_profile_region(const char* name) {
  if constexpr (detail::ledger_enabled) detail::enter_region(name);
  next_tool.push_profile_region(name);
}

LARDER_EXPORT void kokkosp_pop_profile_region() {
  if constexpr (detail::ledger_enabled) detail::leave_region();
  next_tool.pop_profile_region();
}

LARDER_EXPORT void kokkosp_allocate_data(SpaceHandle space, const char* label, const void* address,
                                         std::uint64_t bytes) {
  shelve(space, label, address, bytes);
  next_tool.allocate_data(space, label, address, bytes);
}

LARDER_EXPORT void kokkosp_deallocate_data(SpaceHandle space, const char* label,
                                           const void* address, std::uint64_t bytes) {
  unshelve(address);
  next_tool.deallocate_data(space, label, address, bytes);
}

LARDER_EXPORT void kokkosp_begin_parallel_for(const char* name, std::uint32_t device,
                                              std::uint64_t* id) {
  detail::watch_kernel(name);
  next_tool.begin_parallel_for(name, device, id);
}

LARDER_EXPORT void kokkosp_begin_parallel_reduce(const char* name, std::uint32_t device,
                                                 std::uint64_t* id) {
  detail::watch_kernel(name);
  next_tool.begin_parallel_reduce(name, device, id);
}

LARDER_EXPORT void kokkosp_begin_parallel_scan(const char* name, std::uint32_t device,
                                               std::uint64_t* id) {
  detail::watch_kernel(name);
  next_tool.begin_parallel_scan(name, device, id);
}

LARDER_EXPORT void kokkosp_begin_fence(const char* name, std::uint32_t device, std::uint64_t* id) {
  detail::note_fence(name);
  next_tool.begin_fence(name, device, id);
}

LARDER_EXPORT void kokkosp_begin_deep_copy(SpaceHandle to_space, const char* to_label,
                                           const void* to, SpaceHandle from_space,
                                           const char* from_label, const void* from,
                                           std::uint64_t bytes) {
  detail::watch_copy({to_space.text(), to_label, to}, {from_space.text(), from_label, from}, bytes);
  next_tool.begin_deep_copy(to_space, to_label, to, from_space, from_label, from, bytes);
}

#define LARDER_PASS_ON(event, fenced, parameters, arguments) \
  LARDER_EXPORT void kokkosp_##event parameters { next_tool.event arguments; }
LARDER_PASSED_EVENTS(LARDER_PASS_ON)

}  // namespace larder::tool
