#pragma once

#include <cstdint>

namespace larder {

/// How pages are packed in a durable home, without loss, as Zarr's standard codecs do it.
enum class Compression : std::uint8_t {
  none,
  zstd,
  blosc  ///< zstd after a shuffle of the elements' bytes, which suits floating-point numbers.
};

}  // namespace larder
