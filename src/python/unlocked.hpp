#pragma once

#include <pybind11/pybind11.h>

#include <memory>

#include "store/tiers/tiers.hpp"

// Native work beside Python's threads, and the end of the interpreter.
namespace larder::python {

/// Lets other Python threads run for as long as it lives. Use it in place of pybind11's release,
/// which aborts the process if the interpreter has ended meanwhile.
class Unlocked {
 public:
  Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();

 private:
  PyThreadState* thread_ = nullptr;  ///< Null inside another.
};
using WithoutLock = pybind11::call_guard<Unlocked>;

/// The last owner of a store or an array saves it, and other Python threads go on meanwhile.
template <class T>
std::shared_ptr<T> for_python(std::shared_ptr<T> owner) {
  T* const object = owner.get();
  return {object, [kept = std::move(owner)](T* /*object*/) mutable {
            const Unlocked unlocked;
            kept.reset();
          }};
}

/// Python never frees what a daemon thread holds. A store that is given here is saved all the same.
void save_at_exit(const std::shared_ptr<detail::Tiers>& tiers);

/// Once, as the module loads.
void watch_for_exit();

}  // namespace larder::python
