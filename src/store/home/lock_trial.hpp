#pragma once

#include "core/ranks.hpp"
#include "store/home/home.hpp"

namespace larder::detail {

/// Collective. Rank 0 takes a lock in the home that they share, and the others try to take it too.
/// If any can, every rank's home goes on as one without locks, where an array has one writer.
void try_locks_together(Ranks& ranks, std::string_view purpose, Home& home);

}  // namespace larder::detail
