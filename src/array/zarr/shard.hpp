#pragma once

#include "array/zarr/zarr_metadata.hpp"
#include "store/home/home.hpp"

namespace larder::detail {

/// Where the encoded chunks of one shard lie. Throws `FormatError`.
class ShardIndex {
 public:
  ShardIndex(const Object& object, const ZarrMetadata& metadata);

  /// What the chunks are read from, given the object that this was made of.
  const Object& object(const Object& stored) const { return unpacked_ ? *unpacked_ : stored; }
  std::size_t bytes() const { return 8 * index_.size() + (unpacked_ ? size_ : 0); }
  /// Where in `object` the chunk of a slot lies, if it is there. Slots are in C order.
  std::optional<Run> find(std::size_t slot) const;

  /// A shard of the chunks that `add` appends for each slot; it appends nothing for an absent one.
  static Bytes pack(const ZarrMetadata& metadata,
                    const std::function<void(std::size_t slot, Bytes&)>& add);

 private:
  std::size_t size_ = 0;
  std::unique_ptr<Object> unpacked_;
  std::vector<std::uint64_t> index_;
};

}  // namespace larder::detail
