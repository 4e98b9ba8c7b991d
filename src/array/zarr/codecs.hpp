#pragma once

#include <array>
#include <string>

#include "core/bytes.hpp"

namespace larder::detail {

/// A step of Zarr's that turns bytes into bytes.
struct Codec {
  enum Kind : std::uint8_t { crc32c, gzip, zlib, zstd, blosc };

  Kind kind = crc32c;
  int level = 1;
  // For blosc.
  std::string compressor = "lz4";
  int shuffle = 0;
  std::size_t element = 1;

  bool operator==(const Codec&) const = default;
};

inline constexpr std::array<const char*, 5> codec_names{"crc32c", "gzip", "zlib", "zstd", "blosc"};

/// In the order in which they encode.
using Codecs = std::vector<Codec>;

/// Throws `FormatError` if this build lacks its library.
void require_codec(Codec::Kind kind);

/// The result of encoding, which may still point into its input.
struct Encoded {
  ByteView body;
  std::vector<std::byte> checksum;  ///< Follows the body.
  Bytes owned;

  std::size_t size() const { return body.size() + checksum.size(); }
  void append_to(Bytes& bytes) const {
    append(bytes, body);
    append(bytes, checksum);
  }
};

Encoded encode(const Codecs& codecs, ByteView plain);

/// Writes no further than the end of `out`, and returns the size. Throws `FormatError`.
std::size_t decode(const Codecs& codecs, ByteView encoded, std::span<std::byte> out);

/// Throws `FormatError` unless `checksum` is that of `body`.
void verify_checksum(ByteView body, ByteView checksum);

/// More than any codec makes of that many bytes.
constexpr std::size_t encoded_limit(std::size_t plain) { return plain + plain / 4 + 65536; }

}  // namespace larder::detail
