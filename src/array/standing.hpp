#pragma once

#include <atomic>
#include <string>

#include "array/geometry/section_set.hpp"
#include "core/system/fork.hpp"

namespace larder::detail {

/// What stands in the way of using an array's values: a chain that has yet to run, or one that
/// failed half-way. Thread-safe. `name` is the array's, for errors.
class Standing {
 public:
  /// A chain will read it, and perhaps write it.
  void promise(const void* chain, bool writes);
  void withdraw(const void* chain) noexcept;
  /// Throws `UsageError` if a chain other than `own` has yet to write it or, unless the caller is a
  /// loop that only reads, to read it.
  void require_settled(const std::string& name, bool only_reads = false,
                       const void* own = nullptr) const;

  void spoil(const Section& section, const std::string& cause);
  /// These elements have new values.
  void mend(const Section& section);
  bool is_spoiled() const { return is_spoiled_; }
  /// Throws `PagingError` if any element of the section is spoiled.
  void require_sound(const std::string& name, const Section& section) const;

 private:
  mutable Mutex mutex_;
  std::vector<std::pair<const void*, bool>> promises_;
  SectionSet spoiled_;
  std::string cause_;
  // These two spare most callers the mutex.
  std::atomic<bool> is_promised_{false};
  std::atomic<bool> is_spoiled_{false};
};

}  // namespace larder::detail
