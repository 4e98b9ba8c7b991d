#pragma once

// The tool that follows the plug-in in KOKKOS_TOOLS_LIBS. Kokkos loads only the first of that list.

#include <cstdint>

#include "ledger/stock_views.hpp"
#include "tool/interface.hpp"

// Each event that is passed on as it comes: its name, whether Kokkos would fence before it for a
// tool that asks for fences, its parameters and its arguments.
// clang-format off
#define LARDER_PASSED_EVENTS(EVENT)                                                                \
  EVENT(end_parallel_for, true, (std::uint64_t a), (a))                                            \
  EVENT(end_parallel_reduce, true, (std::uint64_t a), (a))                                         \
  EVENT(end_parallel_scan, true, (std::uint64_t a), (a))                                           \
  EVENT(end_fence, false, (std::uint64_t a), (a))                                                  \
  EVENT(end_deep_copy, false, (), ())                                                              \
  EVENT(create_profile_section, false, (const char* a, std::uint32_t* b), (a, b))                  \
  EVENT(start_profile_section, false, (std::uint32_t a), (a))                                      \
  EVENT(stop_profile_section, false, (std::uint32_t a), (a))                                       \
  EVENT(destroy_profile_section, false, (std::uint32_t a), (a))                                    \
  EVENT(profile_event, false, (const char* a), (a))                                                \
  EVENT(dual_view_sync, false, (const char* a, const void* b, bool c), (a, b, c))                  \
  EVENT(dual_view_modify, false, (const char* a, const void* b, bool c), (a, b, c))                \
  EVENT(parse_args, false, (int a, char** b), (a, b))

// Likewise, those that the plug-in also acts on.
#define LARDER_HANDLED_EVENTS(EVENT)                                                               \
  EVENT(init_library, false, (int, std::uint64_t, std::uint32_t, void*), ())                       \
  EVENT(finalize_library, false, (), ())                                                           \
  EVENT(print_help, false, (char*), ())                                                            \
  EVENT(request_tool_settings, false, (std::uint32_t, ToolSettings*), ())                          \
  EVENT(provide_tool_programming_interface, false, (std::uint32_t, ToolActions), ())               \
  EVENT(declare_metadata, false, (const char*, const char*), ())                                   \
  EVENT(begin_parallel_for, true, (const char*, std::uint32_t, std::uint64_t*), ())                \
  EVENT(begin_parallel_reduce, true, (const char*, std::uint32_t, std::uint64_t*), ())             \
  EVENT(begin_parallel_scan, true, (const char*, std::uint32_t, std::uint64_t*), ())               \
  EVENT(begin_fence, false, (const char*, std::uint32_t, std::uint64_t*), ())                      \
  EVENT(begin_deep_copy, false, (SpaceHandle, const char*, const void*, SpaceHandle, const char*,  \
                                 const void*, std::uint64_t), ())                                  \
  EVENT(push_profile_region, true, (const char*), ())                                              \
  EVENT(pop_profile_region, true, (), ())                                                          \
  EVENT(allocate_data, false, (SpaceHandle, const char*, const void*, std::uint64_t), ())          \
  EVENT(deallocate_data, false, (SpaceHandle, const char*, const void*, std::uint64_t), ())
// clang-format on

namespace larder::tool {

/// The plug-in turns Kokkos's fences off, or each of its callbacks would cost one. The next tool
/// gets from here the fences that it would have had alone.
struct Fencing {
  bool wanted = true;
  void (*fence)(std::uint32_t device) = nullptr;
};

inline Fencing fencing;

/// Passes an event on, if the next tool takes it.
template <bool fenced, class Signature>
struct Relay {
  Signature* callback = nullptr;

  template <class... Arguments>
  void operator()(const Arguments&... arguments) const {
    if (callback == nullptr || detail::announcer() == detail::Announcer::probe) return;
    if (fenced && fencing.wanted && fencing.fence != nullptr) fencing.fence(0);
    callback(arguments...);
  }
};

struct NextTool {
#define LARDER_RELAY(event, fenced, parameters, arguments) Relay<fenced, void parameters> event;
  LARDER_PASSED_EVENTS(LARDER_RELAY)
  LARDER_HANDLED_EVENTS(LARDER_RELAY)
#undef LARDER_RELAY
};

/// Written only while Kokkos initializes.
inline NextTool next_tool;

/// Loads the tool after the plug-in's `position` in the list, if any, and returns that tool's.
/// One that cannot be loaded is reported and left out, as Kokkos does.
int load_next_tool(int position);

}  // namespace larder::tool
