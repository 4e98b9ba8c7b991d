#include "array/zarr/codecs.hpp"

#include <cstring>

#include <larder/core/error.hpp>

#include "core/text.hpp"

#if LARDER_HAS_ZLIB
#define ZLIB_CONST
#include <zlib.h>
#endif
#if LARDER_HAS_ZSTD
#include <zstd.h>
#include <zstd_errors.h>
#endif
#if LARDER_HAS_BLOSC
#include <blosc.h>
#endif

namespace larder::detail {
namespace {

using Room = std::span<std::byte>;

// Each returns the size of what it wrote.
struct Compressor {
  std::size_t (*pack)(const Codec&, ByteView, Room) = nullptr;
  std::size_t (*unpack)(ByteView, Room) = nullptr;
};

[[noreturn]] void inflates(Room out) {
  throw FormatError(concat("it inflates past the ", out.size(), " bytes of its shape"));
}

[[noreturn, maybe_unused]] void damaged(const char* codec, const char* cause) {
  throw FormatError(
      concat("its ", codec, " data is damaged: ", cause != nullptr ? cause : "cut short"));
}

#if LARDER_HAS_ZLIB
z_stream zlib_stream(ByteView in, Room out) {
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(in.data());
  stream.avail_in = static_cast<uInt>(in.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
  return stream;
}

constexpr Compressor deflater{
    [](const Codec& codec, ByteView in, Room out) -> std::size_t {
      z_stream stream = zlib_stream(in, out);
      const int window_bits = codec.kind == Codec::gzip ? 31 : 15;
      if (deflateInit2(&stream, std::clamp(codec.level, 0, 9), Z_DEFLATED, window_bits, 8, 0) !=
          Z_OK) {
        throw std::bad_alloc();
      }
      const int status = deflate(&stream, Z_FINISH);
      deflateEnd(&stream);
      if (status != Z_STREAM_END) throw StoreError("gzip failed");
      return stream.total_out;
    },
    [](ByteView in, Room out) -> std::size_t {
      z_stream stream = zlib_stream(in, out);
      if (inflateInit2(&stream, 32 + 15) != Z_OK) throw std::bad_alloc();  // Either wrapper.
      int status = inflate(&stream, Z_FINISH);
      while (status == Z_STREAM_END && stream.avail_in != 0) {
        inflateReset(&stream);
        status = inflate(&stream, Z_FINISH);
      }
      const char* const cause = stream.msg;
      inflateEnd(&stream);
      if (status == Z_BUF_ERROR && stream.avail_out == 0 && stream.avail_in != 0) inflates(out);
      if (status != Z_STREAM_END) damaged("gzip", cause);
      return out.size() - stream.avail_out;
    }};
#else
constexpr Compressor deflater;
#endif

#if LARDER_HAS_ZSTD
constexpr Compressor zstandard{
    [](const Codec& codec, ByteView in, Room out) {
      const std::size_t size =
          ZSTD_compress(out.data(), out.size(), in.data(), in.size(), codec.level);
      if (ZSTD_isError(size) != 0)
        throw StoreError(concat("zstd failed: ", ZSTD_getErrorName(size)));
      return size;
    },
    [](ByteView in, Room out) {
      const std::size_t size = ZSTD_decompress(out.data(), out.size(), in.data(), in.size());
      if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) inflates(out);
      if (ZSTD_isError(size) != 0) damaged("zstd", ZSTD_getErrorName(size));
      return size;
    }};
#else
constexpr Compressor zstandard;
#endif

#if LARDER_HAS_BLOSC
constexpr Compressor blosc{
    [](const Codec& codec, ByteView in, Room out) {
      const int size =
          blosc_compress_ctx(std::clamp(codec.level, 0, 9), codec.shuffle, codec.element, in.size(),
                             in.data(), out.data(), out.size(), codec.compressor.c_str(), 0, 1);
      if (size <= 0) throw StoreError("blosc cannot compress with " + quote(codec.compressor));
      return static_cast<std::size_t>(size);
    },
    [](ByteView in, Room out) {
      std::size_t size = 0;
      if (blosc_cbuffer_validate(in.data(), in.size(), &size) != 0)
        damaged("blosc", "a bad header");
      if (size > out.size()) inflates(out);
      const int made = blosc_decompress_ctx(in.data(), out.data(), size, 1);
      if (made < 0) damaged("blosc", "a bad block, or an unknown compressor");
      return static_cast<std::size_t>(made);
    }};
#else
constexpr Compressor blosc;
#endif

const Compressor& compressor_of(Codec::Kind kind) {
  return kind == Codec::zstd ? zstandard : kind == Codec::blosc ? blosc : deflater;
}

}  // namespace

void require_codec(Codec::Kind kind) {
  if (kind == Codec::crc32c || compressor_of(kind).unpack != nullptr) return;
  throw FormatError(concat("it uses the codec '", codec_names[kind],
                           "', whose library this Larder was built without"));
}

void verify_checksum(ByteView body, ByteView checksum) {
  if (crc32c_of(body) != read_little_endian(checksum)) throw FormatError("it fails its checksum");
}

Encoded encode(const Codecs& codecs, ByteView plain) {
  Encoded done{plain, {}, {}};
  for (const Codec& codec : codecs) {
    if (!done.checksum.empty()) {
      Bytes joined;
      done.append_to(joined);
      done.checksum.clear();
      done.owned = std::move(joined);
      done.body = done.owned;
    }
    if (codec.kind == Codec::crc32c) {
      done.checksum.resize(4);
      write_little_endian(done.checksum, crc32c_of(done.body));
    } else {
      Bytes packed(encoded_limit(done.body.size()));
      packed.resize(compressor_of(codec.kind).pack(codec, done.body, packed));
      done.owned = std::move(packed);
      done.body = done.owned;
    }
  }
  return done;
}

std::size_t decode(const Codecs& codecs, ByteView encoded, std::span<std::byte> out) {
  Bytes between;
  for (std::size_t step = codecs.size(); step-- > 0;) {
    if (codecs[step].kind == Codec::crc32c) {
      if (encoded.size() < 4) throw FormatError("it is too short to hold its checksum");
      verify_checksum(encoded.first(encoded.size() - 4), encoded.last(4));
      encoded = encoded.first(encoded.size() - 4);
      continue;
    }
    const Compressor& compressor = compressor_of(codecs[step].kind);
    if (step == 0) return compressor.unpack(encoded, out);
    Bytes unpacked(encoded_limit(out.size()));
    unpacked.resize(compressor.unpack(encoded, unpacked));
    between = std::move(unpacked);
    encoded = between;
  }
  if (encoded.size() > out.size()) inflates(out);
  if (!encoded.empty()) std::memcpy(out.data(), encoded.data(), encoded.size());
  return encoded.size();
}

}  // namespace larder::detail
