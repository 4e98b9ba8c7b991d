#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <larder/spaces/spaces.hpp>

namespace larder {

namespace detail {
class UserYielder;
}

/// The bytes that a View called `label` could have now, counting what would give way to it. Where
/// no budget or limit is set, it is an estimate that leaves some memory to the rest of the program.
std::size_t available(Where where, std::string_view label = {});

template <class Space>
  requires spaces::is_pooled<Space>
std::size_t available(std::string_view label = {}) {
  return available(Space::where, label);
}

/// While it lives, a cache of the program's own gives way as Larder's do, after those.
///
/// `held` returns the bytes that it could free, and `release` frees at least as many as it is asked
/// for, if it can. They are called one at a time, on any thread that allocates, and must not throw.
class [[nodiscard]] Reclaimable {
 public:
  /// `label` is that of the cache's Views, which says what budgets it would ease.
  Reclaimable(std::string label, Where where, std::function<std::size_t()> held,
              std::function<void(std::size_t wanted)> release);
  Reclaimable(const Reclaimable&) = delete;
  Reclaimable& operator=(const Reclaimable&) = delete;
  /// Waits for a call that is under way.
  ~Reclaimable();

 private:
  std::shared_ptr<detail::UserYielder> yielder_;
};

}  // namespace larder
