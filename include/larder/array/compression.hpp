#pragma once

#include <cstdint>

namespace larder {

/// How pages are packed in a durable home. In the volatile tiers they never are.
enum class Compression : std::uint8_t { none, zstd };

}  // namespace larder
