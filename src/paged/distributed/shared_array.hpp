#pragma once

// What a paged View does differently when ranks share it.

#include "paged/paged_array.hpp"

namespace larder::detail {

/// Stores and stamps what loops have stamped only locally, so that others can wait for it.
void publish_local_stamps(PagedArray& view);
/// One who waits for other ranks' boxes publishes its own first, as they may wait for that.
void await_generation(PagedArray& view, const Section& section, std::uint64_t generation);

/// Saves a section that reaches into other ranks' boxes. Saved later, it would undo their work.
void hand_over(PagedArray& view, const Section& section);
/// Collective. Every element's generation becomes zero.
void forget_generations(PagedArray& view, Ranks& ranks, std::string_view purpose);
/// Throws `UsageError` if several ranks share it.
void require_unshared(PagedArray& view, std::string_view action, std::string_view advice);

}  // namespace larder::detail
