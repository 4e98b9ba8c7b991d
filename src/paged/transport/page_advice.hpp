#pragma once

#include <map>
#include <mutex>

#include "array/geometry/grid.hpp"

namespace larder::detail {

/// Remembers the shapes of the reads that cut across an array's stored pages. Thread-safe.
class PageAdvice {
 public:
  void note(const Grid& stored, const Section& request);
  /// A page shape for those reads. Empty unless far more was decoded than used.
  std::vector<std::size_t> better_shape(const Grid& stored, std::uint64_t decoded,
                                        std::uint64_t used) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::vector<std::size_t>, double> waste_;  ///< In elements, by the extents of a read.
};

}  // namespace larder::detail
