#pragma once

// Keeps the allocations that Kokkos announces on their shelves. Thread-safe.

#include <cstdint>

#include "tool/interface.hpp"

namespace larder::tool {

/// The memory exists already, so a budget that refuses it ends the process.
void shelve(const SpaceHandle& space, const char* label, const void* address,
            std::uint64_t bytes) noexcept;

/// Ignores memory that was allocated before the plug-in was loaded.
void unshelve(const void* address) noexcept;

}  // namespace larder::tool
