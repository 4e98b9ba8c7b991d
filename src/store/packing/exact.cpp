#include <larder/core/error.hpp>

#include "store/packing/packers.hpp"

#if LARDER_HAS_BLOSC
#include <blosc.h>
#endif

namespace larder::detail {

#if LARDER_HAS_BLOSC

void require_packing() {
  if (blosc_compname_to_compcode("zstd") < 0)
    throw UsageError("a packed tier needs a c-blosc that was built with zstd");
}

std::optional<Bytes> pack_exactly(ByteView bytes, std::size_t element, std::size_t most) {
  if (bytes.size() > BLOSC_MAX_BUFFERSIZE || most <= BLOSC_MAX_OVERHEAD) return std::nullopt;
  Bytes packed(std::min(most, bytes.size() + BLOSC_MAX_OVERHEAD));
  // The bytes of each place then fill one of zstd's blocks, and get a code of their own.
  const std::size_t block = std::min<std::size_t>(element, 8) << 17;
  const int size = blosc_compress_ctx(1, BLOSC_SHUFFLE, element, bytes.size(), bytes.data(),
                                      packed.data(), packed.size(), "zstd", block, 1);
  if (size <= 0) return std::nullopt;
  packed.resize(static_cast<std::size_t>(size));
  return packed;
}

void unpack_exactly(ByteView packed, std::span<std::byte> out) {
  if (blosc_decompress_ctx(packed.data(), out.data(), out.size(), 1) != std::ssize(out))
    throw StoreError("a packed blob cannot be unpacked");
}

#else

void require_packing() {
  throw UsageError("a packed tier needs c-blosc; install libblosc-dev and build Larder again");
}

std::optional<Bytes> pack_exactly(ByteView /*bytes*/, std::size_t /*element*/,
                                  std::size_t /*most*/) {
  return std::nullopt;
}

void unpack_exactly(ByteView /*packed*/, std::span<std::byte> /*out*/) { require_packing(); }

#endif

}  // namespace larder::detail
