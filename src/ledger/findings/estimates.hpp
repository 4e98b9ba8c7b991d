#pragma once

// Rough costs, by which findings are weighed. docs/findings.md says where they come from.

#include <larder/core/size.hpp>
#include <larder/core/where.hpp>

namespace larder::detail {

/// Of a stock allocation and its free, beyond a pooled one. On the host it is mostly the first
/// touch of blocks that `malloc` gives back to the system.
inline double seconds_to_allocate(Where where, std::size_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (where == Where::host) return 1e-7 + (bytes >= 128 * KiB ? size * 2.5e-10 : 0);
  return 1e-4 + (where == Where::pinned ? size * 8e-10 : 0);
}

inline double seconds_to_zero(Where where, std::size_t bytes) {
  return static_cast<double>(bytes) /
         (where == Where::host || where == Where::pinned ? 1e10 : 1e12);
}

inline double seconds_to_cross_the_bus(std::size_t copies, std::size_t bytes) {
  return static_cast<double>(copies) * 1e-5 + static_cast<double>(bytes) / 1e10;
}

}  // namespace larder::detail
