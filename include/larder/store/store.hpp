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

struct TierStats {
  std::string name;  ///< `ram`, or `spill:` and the folder.
  std::size_t capacity = 0;
  std::size_t used = 0;
  std::size_t blobs = 0;
  std::size_t bytes_read = 0;
  std::size_t bytes_written = 0;
};

/// Named blobs in an ordered list of tiers. A blob goes to the first tier that has room.
///
/// Copies share one store, and any thread may use it. A failure is a `StoreError` that names the
/// tier and the cause, and is never reported as an absent blob.
class Store {
 public:
  /// `tiers` is a list such as `ram:8GiB, spill:/nvme/tmp:1TiB`; see docs/stores.md.
  /// Throws a `UsageError` that names a malformed part.
  static Store open(std::string_view tiers);

  /// The tiers that `LARDER_STORE` names: by default RAM, then a spill file in `$TMPDIR`.
  static Store temporary();

  explicit Store(std::shared_ptr<detail::Tiers> tiers) : tiers_(std::move(tiers)) {}

  /// Stores a new version. If that fails, the old one stays.
  void put(std::string_view tag, std::string_view name, std::span<const std::byte> bytes) const;

  template <std::ranges::contiguous_range Values>
    requires std::is_trivially_copyable_v<std::ranges::range_value_t<Values>>
  void put(std::string_view tag, std::string_view name, const Values& values) const {
    put(tag, name, std::as_bytes(std::span(std::ranges::data(values), std::ranges::size(values))));
  }

  /// Empty if there is no such blob. One that is in RAM is lent, not copied.
  std::optional<Blob> get(std::string_view tag, std::string_view name) const;

  /// The names of a tag's blobs, sorted.
  std::vector<std::string> list(std::string_view tag) const;

  /// Returns whether there was such a blob.
  bool erase(std::string_view tag, std::string_view name) const;

  /// Erases a tag's blobs, and frees its name for a new paged View. Throws `UsageError` while a
  /// paged View of that name is alive.
  void erase(std::string_view tag) const;

  std::vector<TierStats> stats() const;

  const std::shared_ptr<detail::Tiers>& tiers() const { return tiers_; }

 private:
  std::shared_ptr<detail::Tiers> tiers_;
};

}  // namespace larder
