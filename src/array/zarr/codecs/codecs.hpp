#pragma once

#include <array>
#include <string>

#include "array/formats/dtype.hpp"
#include "core/bytes.hpp"

namespace larder::detail {

/// A step of Zarr's that turns bytes into bytes.
struct Codec {
  /// Those from `lz4` on are only decoded, and those from `shuffle` on are filters.
  enum Kind : std::uint8_t {
    crc32c,
    gzip,
    zlib,
    zstd,
    blosc,
    lz4,
    bz2,
    lzma,
    lzf,
    shuffle,
    fletcher32,
    packbits,
    delta,
    fixedscaleoffset,
    bitround,
    quantize,
    astype
  };

  Kind kind = crc32c;
  int level = 1;
  // For blosc. `shuffle` has an element too.
  std::string compressor = "lz4";
  int shuffling = 0;
  std::size_t element = 1;
  // For the filters from `delta` on.
  Dtype plain{};
  Dtype coded{};
  double scale = 1;
  double offset = 0;

  bool operator==(const Codec&) const = default;
};

inline constexpr std::array codec_names{
    "crc32c",   "gzip",     "zlib",    "zstd",       "blosc",    "lz4",   "bz2",
    "lzma",     "lzf",      "shuffle", "fletcher32", "packbits", "delta", "fixedscaleoffset",
    "bitround", "quantize", "astype"};

/// In the order in which they encode.
using Codecs = std::vector<Codec>;

/// Throws `FormatError`, which names the package, if this build lacks its library.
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

/// Throws `UsageError` if any is only decoded.
void require_encodable(const Codecs& codecs);
Encoded encode(const Codecs& codecs, ByteView plain);

/// Writes no further than the end of `out`, and returns the size. Throws `FormatError`.
std::size_t decode(const Codecs& codecs, ByteView encoded, std::span<std::byte> out);

/// Throws `FormatError` unless `checksum` is that of `body`.
void verify_checksum(ByteView body, ByteView checksum);

/// More than any compressor makes of that many bytes.
constexpr std::size_t encoded_limit(std::size_t plain) { return plain + plain / 4 + 65536; }
/// The same for any step of some codecs, since a filter can widen the elements.
std::size_t encoded_limit(const Codecs& codecs, std::size_t plain);

// What the files of the compressors and the filters share.

/// Each returns the size of what it wrote.
struct Compressor {
  const char* package = "";
  std::size_t (*unpack)(ByteView, std::span<std::byte>) = nullptr;
  std::size_t (*pack)(const Codec&, ByteView, std::span<std::byte>) = nullptr;
};
const Compressor& compressor_of(Codec::Kind kind);
std::size_t undo_filter(const Codec& filter, ByteView in, std::span<std::byte> out);
[[noreturn]] void throw_inflates(std::size_t room);

}  // namespace larder::detail
