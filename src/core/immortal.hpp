#pragma once

namespace larder::detail {

/// The process's one `T`. It is never destroyed, so static destructors may still use it.
template <class T>
[[gnu::always_inline]] inline T& immortal() {
  static T* const instance = new T();
  return *instance;
}

}  // namespace larder::detail
