// Learns the names of regions and kernels through Kokkos Tools, chained to any other tool.
//
// Kokkos fences before each such callback unless it is told otherwise while it initializes. So a
// callback is installed only where fences are off, or another tool pays for them already.

#include <Kokkos_Core.hpp>

#include <larder/backend/stock_spaces.hpp>
#include <larder/core/messages.hpp>
#include <larder/ledger/detail/entry.hpp>

#include "ledger/findings/watch.hpp"
#include "ledger/run.hpp"
#include "ledger/stock_views.hpp"
#include "spaces/pools.hpp"

namespace larder::detail {
namespace {

namespace tools = Kokkos::Tools::Experimental;
using Events = tools::EventSet;

Events chained;
bool installed = false;
// Not a string, since kernels may be launched after this thread's destructors have run.
thread_local std::array<char, 256> launched_kernel;

void push_region(const char* name) {
  enter_region(name);
  if (chained.push_region != nullptr) chained.push_region(name);
}

void pop_region() {
  leave_region();
  if (chained.pop_region != nullptr) chained.pop_region();
}

template <auto event>
void begin_kernel(const char* name, std::uint32_t device, std::uint64_t* id) {
  if constexpr (has_device)
    launched_kernel[std::string_view(name).copy(launched_kernel.data(),
                                                launched_kernel.size() - 1)] = 0;
  if (!is_present(Presence::plug_in)) watch_kernel(name);
  if (chained.*event != nullptr) (chained.*event)(name, device, id);
}

template <auto event>
void end_kernel(std::uint64_t id) {
  try {
    Pools* const all = started_pools();
    if (has_device && all != nullptr && !all->devices().capturing())
      all->stack_watch()->after_launch(launched_kernel.data());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): Kokkos reports a broken device.
  }
  if (chained.*event != nullptr) (chained.*event)(id);
}

void begin_fence(const char* name, std::uint32_t device, std::uint64_t* id) {
  note_fence(name);
  if (chained.begin_fence != nullptr) chained.begin_fence(name, device, id);
}

void begin_copy(Kokkos::Tools::SpaceHandle to_space, const char* to_label, const void* to,
                Kokkos::Tools::SpaceHandle from_space, const char* from_label, const void* from,
                std::uint64_t bytes) {
  watch_copy({to_space.name, to_label, to}, {from_space.name, from_label, from}, bytes);
  if (chained.begin_deep_copy != nullptr)
    chained.begin_deep_copy(to_space, to_label, to, from_space, from_label, from, bytes);
}

template <auto begin, auto end>
void hook(Events& events, bool fenced, auto on_begin, auto on_end) {
  if (fenced && (events.*begin == nullptr || events.*end == nullptr)) return;
  events.*begin = on_begin;
  events.*end = on_end;
}

template <auto begin, auto end>
void hook_kernel(Events& events, bool fenced) {
  hook<begin, end>(events, fenced, begin_kernel<begin>, end_kernel<end>);
}

void install(bool fenced) {
  if (!ledger_enabled || std::exchange(installed, true)) return;
  Events events = chained = tools::get_callbacks();
  const bool watches = !is_present(Presence::plug_in) && seeks_findings();
  if (watches) events.begin_deep_copy = begin_copy;
  if (!is_present(Presence::plug_in)) {
    events.begin_fence = begin_fence;
    hook<&Events::push_region, &Events::pop_region>(events, fenced, push_region, pop_region);
  }
  if (has_device || watches) {
    hook_kernel<&Events::begin_parallel_for, &Events::end_parallel_for>(events, fenced);
    hook_kernel<&Events::begin_parallel_reduce, &Events::end_parallel_reduce>(events, fenced);
    hook_kernel<&Events::begin_parallel_scan, &Events::end_parallel_scan>(events, fenced);
  }
  tools::set_callbacks(events);
}

// Kokkos calls this as it initializes, unless a tool library has replaced it.
void on_initialize(std::uint32_t /*count*/, tools::ToolSettings* settings) {
  const Events events = tools::get_callbacks();
  const bool other_tool = events.push_region != nullptr || events.begin_parallel_for != nullptr ||
                          events.begin_parallel_reduce != nullptr ||
                          events.begin_parallel_scan != nullptr;
  if (ledger_enabled && !other_tool) settings->requires_global_fencing = false;
  tools::set_request_tool_settings_callback(nullptr);
  start_with_kokkos();
  install(settings->requires_global_fencing);
}

[[maybe_unused]] const bool waiting_for_kokkos = []() noexcept {
  const bool vacant = tools::get_callbacks().request_tool_settings == nullptr;
  if (vacant && !Kokkos::is_initialized()) tools::set_request_tool_settings_callback(on_initialize);
  return vacant;
}();

}  // namespace

void install_tool_hooks() {
  if (installed) return;
  tools::ToolSettings wanted{};
  wanted.requires_global_fencing = true;
  if (const auto ask = tools::get_callbacks().request_tool_settings) ask(1, &wanted);
  install(wanted.requires_global_fencing);
}

}  // namespace larder::detail
