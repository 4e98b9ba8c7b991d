#pragma once

// A checkpoint's fields, as arrays.

#include <larder/paged/checkpoint.hpp>

#include "array/checkpoint/checkpoint.hpp"
#include "paged/distributed/share.hpp"

namespace larder::detail {

StridedSpan span_of_field(const CheckpointField::InMemory& memory, const HostCopy& copy);

/// A paged View's own, or one over an ordinary View or its copy on the host. Fences.
std::shared_ptr<Array> array_of(const CheckpointField& field);
/// For an ordinary View or a scalar: one that later writes leave alone. Throws `OutOfMemory`.
std::shared_ptr<Array> copy_of_field(const CheckpointField& field);

/// Null for a field that each rank has all of.
const Share* share_of_field(const CheckpointField& field, const Ranks& ranks);
std::string describe_fields(const std::string& name, const std::vector<CheckpointField>& fields);

/// Collective. Fences, and sends what paged Views have written to their arrays. The result refers
/// to `fields`.
std::vector<FieldSource> sources_of(Ranks& ranks, const std::string& name, std::int64_t step,
                                    const std::vector<CheckpointField>& fields);

std::uint64_t digest_of(const Array& array);
/// Collective. Only rank 0's copy of such a field is saved, so any other would be lost.
void require_same_digest(Ranks& ranks, std::string_view purpose, const std::string& field,
                         std::uint64_t digest);

}  // namespace larder::detail
