#include "array/zarr/shard.hpp"

#include <cstring>

#include <larder/core/error.hpp>

#include "array/formats/dtype.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

std::size_t index_bytes(const ZarrMetadata::Sharding& sharding) {
  return 16 * sharding.chunks.product() + (sharding.index_has_checksum ? 4 : 0);
}

Codecs index_codecs(const ZarrMetadata::Sharding& sharding) {
  return Codecs(sharding.index_has_checksum ? 1 : 0);
}

void order_index(std::vector<std::uint64_t>& index, const ZarrMetadata::Sharding& sharding) {
  if (sharding.index_is_big_endian != is_little_endian) return;
  swap_byte_order(std::as_writable_bytes(std::span(index)), element_type_of<std::uint64_t>());
}

}  // namespace

ShardIndex::ShardIndex(const Object& stored, const ZarrMetadata& metadata)
    : index_(2 * metadata.sharding->chunks.product()) {
  const ZarrMetadata::Sharding& sharding = *metadata.sharding;
  if (!sharding.outer.empty()) {
    Bytes plain(encoded_limit(sharding.chunks.product() * (metadata.grid.page_bytes() + 128)));
    if (stored.size() > encoded_limit(plain.size()))
      throw FormatError("its shard is larger than its shape allows");
    plain.resize(decode(sharding.outer, stored.read_all(), plain));
    unpacked_ = std::make_unique<MemoryObject>(std::move(plain));
  }
  size_ = object(stored).size();
  Bytes encoded(index_bytes(sharding));
  if (size_ < encoded.size()) throw FormatError("its shard is too short to hold an index");
  object(stored).read(sharding.index_at_end ? size_ - encoded.size() : 0, encoded);
  try {
    decode(index_codecs(sharding), encoded, std::as_writable_bytes(std::span(index_)));
  } catch (const FormatError& error) {
    throw FormatError(concat("the index of its shard is damaged: ", error.what()));
  }
  order_index(index_, sharding);
}

std::optional<Run> ShardIndex::find(std::size_t slot) const {
  const std::uint64_t offset = index_[2 * slot];
  const std::uint64_t size = index_[2 * slot + 1];
  if (offset == UINT64_MAX && size == UINT64_MAX) return std::nullopt;
  if (offset > size_ || size > size_ - offset || size == 0) {
    throw FormatError("the index of its shard points outside the shard");
  }
  return Run{offset, offset + size};
}

Bytes ShardIndex::pack(const ZarrMetadata& metadata,
                       const std::function<void(std::size_t, Bytes&)>& add) {
  const ZarrMetadata::Sharding& sharding = *metadata.sharding;
  std::vector<std::uint64_t> index(2 * sharding.chunks.product(), UINT64_MAX);
  Bytes shard;
  shard.reserve(
      std::min(sharding.chunks.product() * (metadata.grid.page_bytes() + 32), largest_page));
  shard.resize(sharding.index_at_end ? 0 : index_bytes(sharding));
  for (std::size_t slot = 0; slot < index.size() / 2; ++slot) {
    const std::size_t offset = shard.size();
    add(slot, shard);
    if (shard.size() == offset) continue;
    index[2 * slot] = offset;
    index[2 * slot + 1] = shard.size() - offset;
  }
  order_index(index, sharding);
  Bytes encoded;
  encode(index_codecs(sharding), std::as_bytes(std::span(index))).append_to(encoded);
  if (sharding.index_at_end) {
    append(shard, encoded);
  } else {
    std::ranges::copy(encoded, shard.begin());
  }
  if (sharding.outer.empty()) return shard;
  Bytes packed;
  encode(sharding.outer, shard).append_to(packed);
  return packed;
}

}  // namespace larder::detail
