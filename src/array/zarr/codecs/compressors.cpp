// The libraries behind the codecs that compress.

#include <larder/core/error.hpp>

#include "array/zarr/codecs/codecs.hpp"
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
#if LARDER_HAS_LZ4
#include <lz4.h>
#endif
#if LARDER_HAS_BZIP2
#include <bzlib.h>
#endif
#if LARDER_HAS_LZMA
#include <lzma.h>
#endif
#if LARDER_HAS_LZF
#include <liblzf/lzf.h>

#include <cerrno>
#endif

namespace larder::detail {
namespace {

using Room = std::span<std::byte>;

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
    "",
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
      if (status == Z_BUF_ERROR && stream.avail_out == 0 && stream.avail_in != 0)
        throw_inflates(out.size());
      if (status != Z_STREAM_END) damaged("gzip", cause);
      return out.size() - stream.avail_out;
    },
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
    }};
#else
constexpr Compressor deflater{"zlib (zlib1g-dev)"};
#endif

#if LARDER_HAS_ZSTD
constexpr Compressor zstandard{
    "",
    [](ByteView in, Room out) {
      const std::size_t size = ZSTD_decompress(out.data(), out.size(), in.data(), in.size());
      if (ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall) throw_inflates(out.size());
      if (ZSTD_isError(size) != 0) damaged("zstd", ZSTD_getErrorName(size));
      return size;
    },
    [](const Codec& codec, ByteView in, Room out) {
      const std::size_t size =
          ZSTD_compress(out.data(), out.size(), in.data(), in.size(), codec.level);
      if (ZSTD_isError(size) != 0)
        throw StoreError(concat("zstd failed: ", ZSTD_getErrorName(size)));
      return size;
    }};
#else
constexpr Compressor zstandard{"zstd (libzstd-dev)"};
#endif

#if LARDER_HAS_BLOSC
constexpr Compressor blosc{
    "",
    [](ByteView in, Room out) {
      std::size_t size = 0;
      if (blosc_cbuffer_validate(in.data(), in.size(), &size) != 0)
        damaged("blosc", "a bad header");
      if (size > out.size()) throw_inflates(out.size());
      const int made = blosc_decompress_ctx(in.data(), out.data(), size, 1);
      if (made < 0) damaged("blosc", "a bad block, or an unknown compressor");
      return static_cast<std::size_t>(made);
    },
    [](const Codec& codec, ByteView in, Room out) {
      const int size = blosc_compress_ctx(std::clamp(codec.level, 0, 9), codec.shuffling,
                                          codec.element, in.size(), in.data(), out.data(),
                                          out.size(), codec.compressor.c_str(), 0, 1);
      if (size <= 0) throw StoreError("blosc cannot compress with " + quote(codec.compressor));
      return static_cast<std::size_t>(size);
    }};
#else
constexpr Compressor blosc{"c-blosc (libblosc-dev)"};
#endif

#if LARDER_HAS_LZ4
// One block, after its size.
constexpr Compressor lz4_block{"", [](ByteView in, Room out) {
                                 if (in.size() < 4) damaged("lz4", nullptr);
                                 const std::size_t size = read_little_endian(in.first(4));
                                 if (size > out.size()) throw_inflates(out.size());
                                 const std::string_view block = text_of(in.subspan(4));
                                 const int made = LZ4_decompress_safe(
                                     block.data(), reinterpret_cast<char*>(out.data()),
                                     static_cast<int>(block.size()), static_cast<int>(size));
                                 if (made != static_cast<int>(size)) damaged("lz4", "a bad block");
                                 return size;
                               }};
#else
constexpr Compressor lz4_block{"LZ4 (liblz4-dev)"};
#endif

#if LARDER_HAS_BZIP2
constexpr Compressor bzip2{
    "", [](ByteView in, Room out) -> std::size_t {
      auto size = static_cast<unsigned>(out.size());
      const int status = BZ2_bzBuffToBuffDecompress(reinterpret_cast<char*>(out.data()), &size,
                                                    const_cast<char*>(text_of(in).data()),
                                                    static_cast<unsigned>(in.size()), 0, 0);
      if (status == BZ_OUTBUFF_FULL) throw_inflates(out.size());
      if (status != BZ_OK) damaged("bzip2", status == BZ_UNEXPECTED_EOF ? nullptr : "a bad block");
      return size;
    }};
#else
constexpr Compressor bzip2{"bzip2 (libbz2-dev)"};
#endif

#if LARDER_HAS_LZMA
constexpr Compressor xz{"", [](ByteView in, Room out) -> std::size_t {
                          lzma_stream stream{};
                          if (lzma_auto_decoder(&stream, std::uint64_t{1} << 31, 0) != LZMA_OK)
                            throw std::bad_alloc();
                          stream.next_in = reinterpret_cast<const std::uint8_t*>(in.data());
                          stream.avail_in = in.size();
                          stream.next_out = reinterpret_cast<std::uint8_t*>(out.data());
                          stream.avail_out = out.size();
                          const lzma_ret status = lzma_code(&stream, LZMA_FINISH);
                          const std::size_t size = out.size() - stream.avail_out;
                          const bool has_more = stream.avail_in != 0;
                          lzma_end(&stream);
                          if (status == LZMA_STREAM_END) return size;
                          if (status == LZMA_OK && has_more) throw_inflates(out.size());
                          damaged("lzma", status == LZMA_OK ? nullptr : "a bad block");
                        }};
#else
constexpr Compressor xz{"XZ (liblzma-dev)"};
#endif

#if LARDER_HAS_LZF
constexpr Compressor lzf_block{
    "", [](ByteView in, Room out) -> std::size_t {
      if (in.empty()) damaged("lzf", nullptr);
      const unsigned size = lzf_decompress(in.data(), static_cast<unsigned>(in.size()), out.data(),
                                           static_cast<unsigned>(out.size()));
      if (size == 0) errno == E2BIG ? throw_inflates(out.size()) : damaged("lzf", "a bad block");
      return size;
    }};
#else
constexpr Compressor lzf_block{"LibLZF (liblzf-dev)"};
#endif

}  // namespace

const Compressor& compressor_of(Codec::Kind kind) {
  static constexpr std::array all{&deflater,  &deflater, &zstandard, &blosc,
                                  &lz4_block, &bzip2,    &xz,        &lzf_block};
  return *all.at(kind - Codec::gzip);
}

}  // namespace larder::detail
