#pragma once

#include "array/zarr_metadata.hpp"
#include "store/home.hpp"

namespace larder::detail {

/// An object that holds several encoded chunks and their index. Throws `FormatError`.
class Shard {
 public:
  /// The object and the metadata must outlive it.
  Shard(const Object& object, const ZarrMetadata& metadata);

  const Object& object() const { return unpacked_ ? *unpacked_ : stored_; }
  /// Where in `object` the chunk of a slot lies, if it is there. Slots are in C order.
  std::optional<Run> find(std::size_t slot) const;

  /// A shard of the chunks that `add` appends for each slot; it appends nothing for an absent one.
  static Bytes pack(const ZarrMetadata& metadata,
                    const std::function<void(std::size_t slot, Bytes&)>& add);

 private:
  const Object& stored_;
  std::unique_ptr<Object> unpacked_;
  std::vector<std::uint64_t> index_;
};

}  // namespace larder::detail
