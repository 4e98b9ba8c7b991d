#pragma once

// The two ways of packing a blob. Their formats never leave the process.

#include <optional>

#include "core/bytes.hpp"
#include "store/packing/rounding.hpp"

namespace larder::detail {

/// Throws `UsageError` if this build cannot pack.
void require_packing();
/// Whether this build can round.
bool has_rounding();

/// With zstd, after the bytes of the elements have been sorted by their places. Nothing if the
/// result would be longer than `most`.
std::optional<Bytes> pack_exactly(ByteView bytes, std::size_t element, std::size_t most);
void unpack_exactly(ByteView packed, std::span<std::byte> out);

/// With zfp. Nothing if any element would come back further off than the tolerance, or the result
/// would be longer than `most`. NaNs and infinities keep their bits.
std::optional<Bytes> pack_rounded(ByteView bytes, const Rounding& rounding, std::size_t most);
void unpack_rounded(ByteView packed, const Rounding& rounding, std::span<std::byte> out);

}  // namespace larder::detail
