#pragma once

#include <larder/paged/checkpoint.hpp>

#include "core/ranks.hpp"

// `checkpoint` and `restore`, for one process or for several together.
namespace larder::detail {

void checkpoint_together(Ranks& ranks, const Store& store, const std::string& name,
                         std::int64_t step, const std::vector<CheckpointField>& fields,
                         const CheckpointOptions& options);

PendingCheckpoint checkpoint_in_background(const std::shared_ptr<Ranks>& ranks, const Store& store,
                                           const std::string& name, std::int64_t step,
                                           const std::vector<CheckpointField>& fields,
                                           const CheckpointOptions& options);

/// Waits for this process's part of the one that is under way. If that is of the same ranks, they
/// finish it. Its failure stays its own.
void await_background_checkpoint(Ranks& ranks);

std::optional<std::int64_t> restore_together(Ranks& ranks, const Store& store,
                                             const std::string& name,
                                             const std::vector<CheckpointField>& fields,
                                             std::optional<std::int64_t> step);

}  // namespace larder::detail
