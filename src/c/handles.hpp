#pragma once

#include <memory>

// A handle is a number that is never used twice, so one that is stale is always refused.
namespace larder::c {

/// What stands behind a handle.
class Held {
 public:
  virtual ~Held() = default;
  /// Saves what closing would lose.
  virtual void finish() {}
};

void* add_handle(std::shared_ptr<Held> held);
/// Throws a `UsageError` that names `what` unless the handle is open, and `is_its_kind`.
std::shared_ptr<Held> find_handle(const void* handle, const char* what, bool (*is_its_kind)(Held*));
/// Whether the end of Kokkos has closed it.
bool was_left_open(const void* handle);
void drop_handle(const void* handle);

/// `T` names its `Handle` type, and `what` it is.
template <class T, class... Arguments>
typename T::Handle* open_handle(Arguments&&... arguments) {
  return static_cast<typename T::Handle*>(
      add_handle(std::make_shared<T>(std::forward<Arguments>(arguments)...)));
}

template <class T>
std::shared_ptr<T> behind(typename T::Handle* handle) {
  return std::static_pointer_cast<T>(
      find_handle(handle, T::what, [](Held* held) { return dynamic_cast<T*>(held) != nullptr; }));
}

/// It stays open if finishing throws.
template <class T>
void close_handle(typename T::Handle* handle) {
  if (handle == nullptr) return;
  if (!was_left_open(handle)) behind<T>(handle)->finish();
  drop_handle(handle);
}

}  // namespace larder::c
