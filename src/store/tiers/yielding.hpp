#pragma once

// RAM tiers give way by moving their blobs down, to another tier or to the home.

#include <larder/ledger/detail/entry.hpp>

namespace larder::detail {

class Tiers;

inline Request ram_tier_request(std::size_t bytes) {
  return {.label = "larder/store/ram", .bytes = bytes, .in_scope = false};
}

/// Counts the memory of tiers that have somewhere to move their blobs to.
void count_yieldable(bool is_elastic, std::ptrdiff_t bytes) noexcept;

/// A store takes part between these two.
void start_yielding(Tiers& store);
void stop_yielding(Tiers& store) noexcept;

}  // namespace larder::detail
