#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <larder/ledger/report.hpp>

namespace larder {

namespace detail {
class Tiers;
}

/// One version of a blob. Its bytes never change, whatever happens to the store afterwards.
class Blob {
 public:
  using value_type = std::byte;
  using const_iterator = const std::byte*;

  Blob(std::shared_ptr<const std::byte> data, std::size_t size)
      : data_(std::move(data)), size_(size) {}

  const std::byte* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const_iterator begin() const { return data(); }
  const_iterator end() const { return data() + size_; }
  std::byte operator[](std::size_t index) const { return data()[index]; }

 private:
  std::shared_ptr<const std::byte> data_;
  std::size_t size_;
};

/// The score of a blob that was given none, and of a store's first tier.
inline constexpr float default_score = 0.5F;

/// For a home, `used` and `blobs` count what waits in memory to be written to it.
struct TierStats {
  std::string name;  ///< `ram`, `packed`, or `spill:` or `dir:` and the folder.
  std::size_t capacity = 0;
  std::size_t used = 0;
  std::size_t blobs = 0;
  std::size_t bytes_read = 0;
  std::size_t bytes_written = 0;
  double score = 0;
  std::size_t promotions = 0;  ///< Blobs that were moved up into it.
  std::size_t demotions = 0;   ///< Blobs that were moved down out of it.
  std::size_t unpacked = 0;    ///< The bytes of its blobs, which a packed tier keeps in `used`.
  PackingStats packing{};
};

/// Named blobs in an ordered list of volatile tiers, above at most one durable home. A blob goes
/// to the first tier that has room and scores no more than it does.
///
/// Copies share one store, and any thread may use it. A failure is a `StoreError` that names the
/// tier and the cause, and is never reported as an absent blob.
class Store {
 public:
  /// `tiers` is a list such as `ram:8GiB, spill:/nvme/tmp:1TiB, dir:/lustre/run7`; see
  /// docs/stores.md. Throws a `UsageError` that names a malformed part.
  static Store open(std::string_view tiers);

  /// The tiers that `LARDER_STORE` names: by default RAM, then a spill file in `$TMPDIR`. All
  /// temporary stores share them, and their `stats`. Each has its own names, and its data goes with
  /// its last handle and View.
  static Store temporary();

  explicit Store(std::shared_ptr<detail::Tiers> tiers) : tiers_(std::move(tiers)) {}

  /// Stores a new version. If that fails, the old one stays.
  void put(std::string_view tag, std::string_view name, std::span<const std::byte> bytes) const;

  template <std::ranges::contiguous_range Values>
    requires std::is_trivially_copyable_v<std::ranges::range_value_t<Values>>
  void put(std::string_view tag, std::string_view name, const Values& values) const {
    put(tag, name, std::as_bytes(std::span(std::ranges::data(values), std::ranges::size(values))));
  }

  /// The same, with a score from 0 to 1 that later versions keep.
  void put(std::string_view tag, std::string_view name, std::span<const std::byte> bytes,
           double score) const;

  /// Empty if there is no such blob. One that is in RAM is lent, not copied.
  std::optional<Blob> get(std::string_view tag, std::string_view name) const;

  /// The names of a tag's blobs, sorted.
  std::vector<std::string> list(std::string_view tag) const;

  /// Returns whether there was such a blob.
  bool erase(std::string_view tag, std::string_view name) const;

  /// Erases a tag's blobs, in the home too, and frees its name for a new paged View. Throws
  /// `UsageError` while a paged View of that name is alive.
  void erase(std::string_view tag) const;

  bool has_home() const;

  /// Makes every blob durable, if there is a home; so does the end of the store's last copy. After
  /// a failure nothing is lost, and it can be called again. Pages that are still in a View's cache
  /// need the View's own `sync`.
  void sync() const;

  /// Changes the score of a blob, or of all that a tag has and will have. Blobs then move in the
  /// background: up into the tiers that they merit, and down to make room for higher scores.
  void rescore(std::string_view tag, std::string_view name, double score) const;
  void rescore(std::string_view tag, double score) const;

  /// Moves a blob to the first tier in the background. It outranks every score until it is read.
  void prefetch(std::string_view tag, std::string_view name) const;

  /// Waits for the moves that were asked for so far. Throws if the home could not be asked for the
  /// blobs to move.
  void settle() const;

  std::vector<TierStats> stats() const;

  const std::shared_ptr<detail::Tiers>& tiers() const { return tiers_; }

 private:
  std::shared_ptr<detail::Tiers> tiers_;
};

}  // namespace larder
