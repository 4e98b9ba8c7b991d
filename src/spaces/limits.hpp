#pragma once

#include "ledger/limits.hpp"

namespace larder::detail {

/// Lets the limits see the pools.
void install_pool_gauge(bool has_runtime);

/// For a request that was refused. Returns whether something has given way to it.
bool make_room_for(const Request& request);

/// For a request that has made its pool grow, but is not on the ledger yet. Idle and elastic memory
/// gives way. Throws `OutOfMemory` if host and pinned memory would together pass the host's limit.
void keep_within_limits(const Request& request);

/// What a request could have now, if the yielders up to `last` gave way.
std::size_t obtainable(const Request& request, Yielder::Kind last);

}  // namespace larder::detail
