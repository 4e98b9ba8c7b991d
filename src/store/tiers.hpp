#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include <larder/store/store.hpp>

#include "core/threads.hpp"
#include "store/tier.hpp"

namespace larder::detail {

struct BlobKey {
  std::string tag;
  std::string name;

  auto operator<=>(const BlobKey&) const = default;
};

/// A tier and its counts.
struct Level {
  std::shared_ptr<Tier> tier;
  std::atomic<std::size_t> used{0};
  std::atomic<std::size_t> blobs{0};
  std::atomic<std::size_t> bytes_read{0};
  std::atomic<std::size_t> bytes_written{0};
};

/// What a `Store` shares: its tiers, and the index of their blobs. Thread-safe.
///
/// One change at a time is applied to a blob. A version that anyone else holds never changes.
/// Only current versions count against a tier's capacity, so a full store can still be rewritten.
class Tiers {
 public:
  using Lease = std::shared_ptr<const Version>;
  /// Fills a whole blob with the bytes that it has before its first patch.
  using Origin = std::function<void(std::span<std::byte>)>;

  explicit Tiers(const std::vector<std::shared_ptr<Tier>>& tiers);

  /// A current version, and the tier that it is in.
  class Found {
   public:
    explicit operator bool() const { return version_ != nullptr; }
    const Version* operator->() const { return version_.get(); }
    /// Throws a `StoreError` that names the tier.
    void read(std::size_t offset, std::span<std::byte> bytes) const;
    /// For a caller that reads the version's memory itself.
    Lease lease() const;

   private:
    friend class Tiers;
    std::shared_ptr<Version> version_;
    Level* level_ = nullptr;
  };

  Found find(const BlobKey& key);
  void put(const BlobKey& key, std::span<const std::byte> bytes);

  /// Changes part of a blob of `size` bytes. A failure may leave that part half changed.
  void patch(const BlobKey& key, std::size_t size, std::size_t offset,
             std::span<const std::byte> bytes, const Origin& origin);

  /// Pinned memory in which to write the next version of a blob, or null if there is none.
  std::shared_ptr<Version> draft(const BlobKey& key, std::size_t size);
  void commit(const BlobKey& key, const std::shared_ptr<Version>& draft);

  bool erase(const BlobKey& key);
  std::vector<std::string> list(const std::string& tag);

  /// Reserves a tag for an array, for as long as the result is held and after. Null if it is taken.
  std::shared_ptr<const void> claim(const std::string& tag);
  void erase_tag(const std::string& tag);

  void pin(const Pinner& pinner);
  std::vector<TierStats> stats() const;

 private:
  struct alignas(cache_line) Stripe {
    std::mutex mutex;
    std::map<BlobKey, Found> blobs;
  };

  Stripe& stripe_of(const BlobKey& key);
  void replace(Stripe& stripe, const BlobKey& key, std::span<const std::byte> bytes,
               const std::shared_ptr<Version>& draft);

  std::deque<Level> levels_;
  std::array<Stripe, 128> stripes_;
  std::mutex claims_mutex_;
  std::map<std::string, std::weak_ptr<const void>> claims_;
};

}  // namespace larder::detail
