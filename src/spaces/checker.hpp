#pragma once

// LARDER_CHECK: red zones around live blocks, and poison in fresh and freed ones. Damage aborts
// the program with the View's label. It copies through the host, so it works on any memory.

#include <cstddef>
#include <optional>
#include <string>

#include <larder/spaces/detail/allocation.hpp>

namespace larder::detail {

inline constexpr std::size_t red_zone_bytes = 256;

struct Guarded {
  std::string label;
  Where where = Where::host;
  int device = 0;
  Pool* pool = nullptr;
  Block* block = nullptr;
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  std::size_t header_bytes = 0;  ///< Just before the data, and not checked.
  bool holds_floats = false;
};

/// Fills the red zones, and the data with signalling NaNs.
void guard(Guarded guarded);

/// Takes over the block of guarded `data`: checks its red zones, poisons it, and keeps it from
/// the pool for a while to see whether anything still writes to it.
void quarantine(const std::byte* data) noexcept;

/// Checks and releases every quarantined block.
void empty_quarantine();

/// The label of the quarantined block at `data`.
std::optional<std::string> freed_label(const void* data);

}  // namespace larder::detail
