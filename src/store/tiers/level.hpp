#pragma once

#include <algorithm>
#include <atomic>

#include "core/bytes.hpp"
#include "store/tiers/tier.hpp"

namespace larder::detail {

/// A tier, its score and its counts.
struct Level {
  std::shared_ptr<Tier> tier;
  std::size_t index = 0;
  float score = 0;
  /// No blob here scores less.
  std::atomic<float> lowest{1};
  std::atomic<std::size_t> used{0};
  std::atomic<std::size_t> unpacked{0};
  std::atomic<std::size_t> blobs{0};
  std::atomic<std::size_t> bytes_read{0};
  std::atomic<std::size_t> bytes_written{0};
  std::atomic<std::size_t> promotions{0};
  std::atomic<std::size_t> demotions{0};

  std::size_t room() const { return tier->capacity() - std::min(tier->capacity(), used.load()); }
  /// Adds to `used`, if the bytes fit.
  bool reserve(std::size_t bytes);
  void note_score(float blob_score);

  // These throw a `StoreError` that names the tier.
  void read(const Version& version, std::size_t offset, std::span<std::byte> out);
  void write(Version& version, std::size_t offset, ByteView bytes);
};

/// A current version, counted against its tier. Snapshots share it.
struct Placed {
  Placed(Level& in, std::shared_ptr<Version> made, std::size_t reserved,
         const Rounding& allowed = {})
      : level(in), version(std::move(made)), counted(reserved), rounding(allowed) {
    ++level.blobs;
    level.unpacked += version->size();
  }
  Placed(const Placed&) = delete;
  Placed& operator=(const Placed&) = delete;
  ~Placed() {
    level.used -= counted;
    level.unpacked -= version->size();
    --level.blobs;
  }

  Level& level;
  std::shared_ptr<Version> version;
  std::size_t counted;  ///< Its successor in the same tier takes these bytes over.
  Rounding rounding;    ///< What its last write allowed, unless it has been packed since.
};

using Lease = std::shared_ptr<const Version>;

/// A version of a blob, which never changes while this is held, and the tier that it is in.
class Found {
 public:
  Found() = default;
  explicit Found(const Placed& placed) : version_(placed.version), level_(&placed.level) {}

  explicit operator bool() const { return version_ != nullptr; }
  const Version* operator->() const { return version_.get(); }

  void read(std::size_t offset, std::span<std::byte> out) const {
    level_->read(*version_, offset, out);
  }
  /// For a caller that reads the version's memory itself.
  Lease lease() const {
    level_->bytes_read += version_->size();
    return version_;
  }
  /// All of it: in place if it is in memory, and otherwise in `buffer`.
  ByteView bytes(Bytes& buffer) const;

 private:
  Lease version_;
  Level* level_ = nullptr;
};

}  // namespace larder::detail
