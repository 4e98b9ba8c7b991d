// Reading and writing the chunks of a Zarr array.

#include "array/zarr/zarr_array.hpp"

#include <cstring>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/system/workers.hpp"
#include "core/text.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

// Pages of whole rows cross a band of chunks, each of which would be decoded once for every page
// if the band did not fit.
std::size_t chunks_to_keep(const Grid& grid) {
  const std::size_t band =
      grid.rank() == 0 ? 1 : grid.page_count() / std::max<std::size_t>(grid.counts()[0], 1);
  return std::max<std::size_t>(std::min(2 * band + 16, GiB / grid.page_bytes()), 1);
}

Grid grid_of_objects(const ZarrMetadata& metadata) {
  const std::size_t rank = metadata.grid.rank();
  return {metadata.grid.counts(),
          metadata.sharding ? metadata.sharding->chunks : Axes::all(rank, 1), metadata.grid.order(),
          1};
}

}  // namespace

bool ZarrMetadata::packs_like(const ZarrMetadata& other) const {
  return type == other.type && grid.shape() == other.grid.shape() &&
         grid.page_shape() == other.grid.page_shape() && grid.order() == other.grid.order() &&
         fill == other.fill && swap_bytes == other.swap_bytes && codecs == other.codecs &&
         sharding == other.sharding;
}

ArraySpec spec_of(const ZarrMetadata& metadata) {
  const bool packed = std::ranges::count(metadata.codecs, Codec::crc32c, &Codec::kind) !=
                      std::ssize(metadata.codecs);
  ArraySpec spec{metadata.type, metadata.grid, metadata.fill,
                 packed ? Compression::zstd : Compression::none};
  if (std::ranges::count(metadata.codecs, Codec::blosc, &Codec::kind) != 0)
    spec.compression = Compression::blosc;
  spec.nested_keys = metadata.separator == '/';
  spec.annotations = metadata.annotations;
  for (std::size_t axis = 0; metadata.sharding && axis < metadata.grid.rank(); ++axis) {
    spec.shard_shape.push_back(metadata.sharding->chunks[axis] * metadata.grid.page_shape()[axis]);
  }
  return spec;
}

ZarrArray::ZarrArray(std::shared_ptr<Home> home, std::string folder, ZarrMetadata metadata)
    : home_(std::move(home)),
      folder_(std::move(folder)),
      metadata_(std::move(metadata)),
      objects_(grid_of_objects(metadata_)),
      cache_(chunks_to_keep(grid())),
      shards_(2 * threads_for(metadata_.sharding && !metadata_.sharding->outer.empty()
                                  ? 2 * object_bytes()
                                  : 0)) {}

template <class Action>
auto ZarrArray::naming(std::size_t page, const Action& action) const {
  try {
    return action();
  } catch (const FormatError& error) {
    throw FormatError(concat(metadata_.sharding ? "a chunk in the shard " : "the chunk ",
                             quote(key_of(page)), " of ", home_->name(),
                             " is damaged: ", error.what()));
  }
}

std::string ZarrArray::key_of(std::size_t page) const {
  const Axes cell = objects_.cell_holding(grid().cell_of(page));
  std::string key = metadata_.prefixed_keys ? "c" : cell.empty() ? "0" : "";
  for (const std::size_t number : cell) {
    if (!key.empty()) key += metadata_.separator;
    key += std::to_string(number);
  }
  return join(folder_, key);
}

std::size_t ZarrArray::first_page_of(std::size_t object) const {
  return grid().page_at(objects_.section_of(object).begin);
}

std::size_t ZarrArray::object_of(std::size_t page) const {
  return objects_.page_at(objects_.cell_holding(grid().cell_of(page)));
}

std::vector<std::size_t> ZarrArray::group_of(std::size_t page) const {
  if (!metadata_.sharding) return {page};
  std::vector<std::size_t> pages;
  for_each_index(objects_.section_of(object_of(page)), grid().order(),
                 [&](const Axes& cell) { pages.push_back(grid().page_at(cell)); });
  return pages;
}

// A shard's index is in C order, whatever the order of the pages.
std::size_t ZarrArray::slot_of(std::size_t page) const {
  const Section shard = objects_.padded_section_of(object_of(page));
  return StridedBox::dense(shard, c_order(shard.rank()), 1).offset_of(grid().cell_of(page));
}

StridedBox ZarrArray::padded_box_of(std::size_t page) const {
  return StridedBox::dense(grid().padded_section_of(page), grid().order(), grid().element());
}

void ZarrArray::decode_chunk(const Object& object, Run where, std::span<std::byte> out) const {
  decoded_bytes_ += out.size();
  const Codecs& codecs = metadata_.codecs;
  const bool has_checksum = codecs.size() == 1 && codecs[0].kind == Codec::crc32c;
  if (codecs.empty() || (has_checksum && !object.is_remote())) {
    std::array<std::byte, 4> checksum{};
    const std::size_t expected = out.size() + (has_checksum ? checksum.size() : 0);
    if (where.size() != expected)
      throw FormatError(concat("it has ", where.size(), " bytes, not ", expected));
    object.read(where.begin, out);
    if (has_checksum) {
      object.read(where.end - checksum.size(), checksum);
      verify_checksum(out, checksum);
    }
  } else {
    if (where.size() > encoded_limit(codecs, out.size()))
      throw FormatError("it is larger than its shape allows");
    Bytes encoded(where.size());
    object.read(where.begin, encoded);
    const std::size_t size = decode(codecs, encoded, out);
    if (size != out.size())
      throw FormatError(concat("it decodes to ", size, " bytes, not ", out.size()));
  }
  if (metadata_.swap_bytes) swap_byte_order(out, metadata_.type);
}

std::shared_ptr<const ShardIndex> ZarrArray::shard_of(std::size_t page,
                                                      const Object& stored) const {
  const std::size_t index_end = metadata_.sharding->index_at_end
                                    ? stored.size()
                                    : 16 * metadata_.sharding->chunks.product() + 4;
  const std::uint64_t fingerprint = stored.fingerprint({0, std::min(index_end, stored.size())});
  std::shared_ptr<const ShardIndex> shard = shards_.find(object_of(page), fingerprint);
  if (shard) return shard;
  shard = std::make_shared<ShardIndex>(stored, metadata_);
  shards_.add(object_of(page), fingerprint, shard, shard->bytes());
  return shard;
}

bool ZarrArray::read_from(const Object& stored, std::size_t page, const StridedSpan& out) const {
  const std::shared_ptr<const ShardIndex> shard =
      metadata_.sharding ? shard_of(page, stored) : nullptr;
  const std::optional<Run> where = shard ? shard->find(slot_of(page)) : Run{0, stored.size()};
  if (!where) return false;
  const Object& object = shard ? shard->object(stored) : stored;
  const StridedBox padded = padded_box_of(page);
  if (out.matches(padded)) {
    decode_chunk(object, *where, {out.data, padded.bytes()});
    return true;
  }
  const bool is_part = out.section != grid().section_of(page);
  const std::uint64_t fingerprint =
      is_part ? stored.fingerprint(&object != &stored ? Run{0, stored.size()} : *where) : 0;
  std::shared_ptr<const Bytes> chunk = is_part ? cache_.find(page, fingerprint) : nullptr;
  if (!chunk) {
    const auto decoded = std::make_shared<Bytes>(padded.bytes());
    decode_chunk(object, *where, *decoded);
    chunk = decoded;
    if (is_part) cache_.add(page, fingerprint, chunk, chunk->size());
  }
  copy(out, {padded, chunk->data()});
  return true;
}

bool ZarrArray::read(std::size_t page, const StridedSpan& out) const {
  // Part of a page may be served by a chunk that is decoded already.
  const bool may_need_little =
      metadata_.sharding || (out.section != grid().section_of(page) && cache_.has(page));
  return until_unreplaced([&] {
    const std::string key = key_of(page);
    const auto stored = may_need_little ? home_->open_in_parts(key) : home_->open(key);
    // After the opening, since a file that is open stays the same.
    require_unreplaced();
    if (!stored && home_->is_remote()) require_present();
    return stored && naming(page, [&] { return read_from(*stored, page, out); });
  });
}

void ZarrArray::read_ahead(std::size_t page) const {
  if (!metadata_.sharding) return home_->read_ahead(key_of(page));
  const auto stored =
      metadata_.sharding->outer.empty() ? home_->open_in_parts(key_of(page)) : nullptr;
  if (const auto where = stored ? shard_of(page, *stored)->find(slot_of(page)) : std::nullopt)
    stored->read_ahead(*where);
}

Encoded ZarrArray::encode_page(const Write& write, const Object* old,
                               std::optional<Run> where) const {
  const StridedBox padded = padded_box_of(write.page);
  const StridedBox dense = grid().strided_box_of(write.page);
  const bool merges = !write.runs.empty() && where;
  if (!merges && dense.matches(padded) && !metadata_.swap_bytes)
    return encode(metadata_.codecs, write.bytes);
  Bytes chunk(padded.bytes());
  const StridedSpan inside = StridedSpan(padded, chunk.data()).part(dense.section);
  if (merges) {
    decode_chunk(*old, *where, chunk);
    Bytes unpadded(dense.matches(padded) ? 0 : dense.bytes());
    if (!unpadded.empty()) copy({dense, unpadded.data()}, inside);
    std::byte* const page = unpadded.empty() ? chunk.data() : unpadded.data();
    for (const Run run : write.runs)
      std::memcpy(page + run.begin, &write.bytes[run.begin], run.size());
    if (!unpadded.empty()) copy(inside, {dense, page});
  } else {
    fill(chunk, metadata_.fill);
    copy(inside, {dense, write.bytes.data()});
  }
  if (metadata_.swap_bytes) swap_byte_order(chunk, metadata_.type);
  Encoded encoded = encode(metadata_.codecs, chunk);
  if (encoded.owned.empty()) encoded.owned = std::move(chunk);
  return encoded;
}

Bytes ZarrArray::pack_shard(std::span<const Write> writes, const Object* old) const {
  std::optional<MemoryObject> downloaded;
  if (old != nullptr && old->is_remote()) old = &downloaded.emplace(old->read_all());
  std::optional<ShardIndex> before;
  if (old != nullptr) old = &before.emplace(*old, metadata_).object(*old);
  std::map<std::size_t, const Write*> by_slot;
  for (const Write& write : writes) by_slot[slot_of(write.page)] = &write;
  return ShardIndex::pack(metadata_, [&](std::size_t slot, Bytes& shard) {
    const std::optional<Run> where = before ? before->find(slot) : std::nullopt;
    if (const auto write = by_slot.find(slot); write != by_slot.end()) {
      if (!write->second->bytes.empty()) encode_page(*write->second, old, where).append_to(shard);
    } else if (where) {
      if (where->size() > encoded_limit(grid().page_bytes()))
        throw FormatError("it is larger than its shape allows");
      shard.resize(shard.size() + where->size());
      old->read(where->begin, std::span(shard).last(where->size()));
    }
  });
}

void ZarrArray::write(std::span<const Write> writes, Writers writers) const {
  require_unreplaced();
  if (is_outgrown_) {
    throw StoreError(concat("the array ", quote(folder_), " in ", home_->name(),
                            " has grown since it was opened; open it again to write to it"));
  }
  const auto put = [&](const std::string& key, Home::Parts parts) {
    writers == Writers::one ? home_->put_unlocked(key, parts) : home_->put(key, parts);
  };
  const Write& first = writes.front();
  const std::string key = key_of(first.page);
  const bool replaces =
      writes.size() == group_of(first.page).size() &&
      std::ranges::all_of(writes, [](const Write& write) { return write.runs.empty(); });
  naming(first.page, [&] {
    if (replaces && writes.size() == 1 && first.bytes.empty()) {
      home_->remove(key);
    } else if (replaces && metadata_.sharding) {
      put(key, {pack_shard(writes, nullptr)});
    } else if (replaces) {
      const Encoded encoded = encode_page(first, nullptr, std::nullopt);
      put(key, {encoded.body, encoded.checksum});
    } else {
      home_->update(key, [&](const Object* old) {
        if (metadata_.sharding) return pack_shard(writes, old);
        const Encoded encoded = encode_page(
            first, old, old != nullptr ? std::optional(Run{0, old->size()}) : std::nullopt);
        Bytes bytes;
        bytes.reserve(encoded.body.size() + encoded.checksum.size());
        encoded.append_to(bytes);
        return bytes;
      });
    }
  });
  for (const Write& write : writes) cache_.forget(write.page);
  shards_.forget(object_of(first.page));
}

ZarrArray::Pages ZarrArray::pages_from(std::size_t page, const Reader& source,
                                       std::span<const Run> runs) const {
  Pages pages;
  for (const std::size_t member : group_of(page)) {
    const StridedBox layout = grid().strided_box_of(member);
    source.read({layout, pages.bytes.emplace_back(layout.bytes()).data()});
    pages.writes.push_back({member, pages.bytes.back(), runs});
  }
  return pages;
}

void ZarrArray::complete(const Reader& source) const {
  in_parallel(
      object_count(),
      [&](std::size_t object) {
        const std::size_t page = first_page_of(object);
        if (metadata_.sharding || !home_->has(key_of(page))) rewrite(page, source);
      },
      threads(2 * object_bytes()));
}

// A patch of no bytes leaves a stored chunk as it is, even one that is stored meanwhile.
void ZarrArray::rewrite(std::size_t page, const Reader& source) const {
  const Run nothing;
  write(pages_from(page, source, {&nothing, 1}).writes);
}

}  // namespace larder::detail
