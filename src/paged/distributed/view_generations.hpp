#pragma once

#include <mutex>

#include "array/array.hpp"

namespace larder::detail {

/// An array's generations as one View sees them: with the stamps that its loops have made, but
/// that no one else knows yet. Thread-safe.
class ViewGenerations {
 public:
  explicit ViewGenerations(Array& array) : array_(array) {}

  /// Throws `PagingError`.
  void stamp(const Section& section, std::uint64_t generation);
  /// For this View alone, whose cache may have the section's only copy.
  void stamp_locally(const Section& section, std::uint64_t generation);
  Stamps unpublished() const;
  Stamps take_unpublished();
  /// Makes the local stamps known. The array must have what they stand for.
  void publish();

  /// As in `Generations`.
  std::optional<Generations::Lag> lag(const Section& section, std::uint64_t wanted) const;
  void wait(const Section& section, std::uint64_t wanted) const;
  std::uint64_t lowest(const Section& section) const;

 private:
  Array& array_;
  mutable std::mutex mutex_;
  Stamps unpublished_;
};

}  // namespace larder::detail
