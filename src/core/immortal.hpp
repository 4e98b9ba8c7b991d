#pragma once

namespace larder::detail {

template <class T>
[[gnu::noinline]] T* make_immortal_instance() {
  return new T();
}

/// The process's one `T`. It is never destroyed, so static destructors may still use it.
template <class T>
[[gnu::always_inline]] inline T& immortal() {
  static T* const instance = make_immortal_instance<T>();
  return *instance;
}

}  // namespace larder::detail
