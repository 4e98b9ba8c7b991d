#include "c/handles.hpp"

#include <Kokkos_Core.hpp>
#include <map>
#include <mutex>

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>

#include "core/immortal.hpp"
#include "core/system/fork.hpp"
#include "core/text.hpp"

namespace larder::c {
namespace {

struct Handles {
  detail::Mutex mutex;
  std::map<std::uintptr_t, std::shared_ptr<Held>> all;  ///< Null where Kokkos's end closed one.
  std::uintptr_t last = 0;
};

std::uintptr_t number_of(const void* handle) { return reinterpret_cast<std::uintptr_t>(handle); }

// The newest go first: a walk before its array, and that before its store.
void close_all_handles() {
  auto& handles = detail::immortal<Handles>();
  std::vector<std::shared_ptr<Held>> open;
  {
    const std::scoped_lock lock(handles.mutex);
    for (auto& [number, held] : handles.all) {
      if (held) open.push_back(std::move(held));
    }
  }
  for (; !open.empty(); open.pop_back()) {
    try {
      open.back()->finish();
    } catch (const std::exception& error) {
      detail::say_and_fail_at_exit(error.what());
    }
  }
}

}  // namespace

void* add_handle(std::shared_ptr<Held> held) {
  auto& handles = detail::immortal<Handles>();
  const std::scoped_lock lock(handles.mutex);
  if (handles.last == 0) Kokkos::push_finalize_hook(close_all_handles);
  handles.all[++handles.last] = std::move(held);
  return reinterpret_cast<void*>(handles.last);  // NOLINT(performance-no-int-to-ptr)
}

std::shared_ptr<Held> find_handle(const void* handle, const char* what,
                                  bool (*is_its_kind)(Held*)) {
  auto& handles = detail::immortal<Handles>();
  const std::scoped_lock lock(handles.mutex);
  const auto found = handles.all.find(number_of(handle));
  const bool is_known = found != handles.all.end();
  if (is_known && is_its_kind(found->second.get())) return found->second;
  throw UsageError(detail::concat("this ", what,
                                  !is_known       ? " was never opened, or has been closed"
                                  : found->second ? " is a handle of another kind"
                                                  : " was closed as Kokkos was finalized"));
}

bool was_left_open(const void* handle) {
  auto& handles = detail::immortal<Handles>();
  const std::scoped_lock lock(handles.mutex);
  const auto found = handles.all.find(number_of(handle));
  return found != handles.all.end() && !found->second;
}

void drop_handle(const void* handle) {
  auto& handles = detail::immortal<Handles>();
  decltype(handles.all)::node_type dropped;  // It may do I/O as it goes, so it outlives the lock.
  const std::scoped_lock lock(handles.mutex);
  dropped = handles.all.extract(number_of(handle));
}

}  // namespace larder::c
