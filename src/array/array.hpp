#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>

#include <larder/array/file.hpp>

#include "array/reader.hpp"
#include "store/tiers.hpp"

namespace larder::detail {

/// An array in C order, cut into pages of whole rows. Page p is the blob named p in the array's
/// tag. A page that was never written comes from the source file, or else is the fill value.
///
/// Thread-safe, and never calls a GPU runtime. Failures are thrown as `StoreError`.
class Array {
 public:
  /// The largest page, which lets offsets in a page be 32 bits.
  static constexpr std::size_t largest_page = std::size_t{1} << 30;

  struct Plan {
    std::string name;
    ArrayInfo info;
    std::size_t page_bytes = 0;      ///< An upper bound.
    std::vector<std::byte> fill{};   ///< One element, or empty for zero.
    std::shared_ptr<Tiers> tiers{};  ///< Null for an array that is only read.
    std::unique_ptr<Reader> source{};
  };

  /// Throws `UsageError` if the size overflows, a row does not fit a page, or the name is taken.
  explicit Array(Plan plan);

  const std::string& name() const { return plan_.name; }
  const ArrayInfo& info() const { return plan_.info; }
  const std::shared_ptr<Tiers>& tiers() const { return plan_.tiers; }
  std::size_t bytes() const { return bytes_; }
  std::size_t row_bytes() const { return row_bytes_; }
  /// Of a full page. The last one may be shorter.
  std::size_t page_bytes() const { return page_bytes_; }
  std::size_t page_count() const;
  std::size_t bytes_of(std::size_t page) const;

  /// Reads part of a page.
  void read(std::size_t page, std::size_t offset, std::span<std::byte> out) const;
  /// Changes part of a page and nothing else.
  void write(std::size_t page, std::size_t offset, std::span<const std::byte> bytes) const;
  void read_ahead(std::size_t page) const;

  /// A page for a device to read: lent if it is in pinned memory, and otherwise read into
  /// `staging`. The address is null for a page of zeros.
  struct Offer {
    const std::byte* address = nullptr;
    Tiers::Lease lease{};
  };
  Offer offer(std::size_t page, std::byte* staging) const;

  /// Pinned memory for a device to write a whole page to, or null.
  std::shared_ptr<Version> draft(std::size_t page) const;
  void commit(std::size_t page, const std::shared_ptr<Version>& draft) const;

  /// Streams the array to a `.npy` file, which appears whole or not at all.
  using PageSource = std::function<void(std::size_t page, std::span<std::byte> out)>;
  void save(const std::filesystem::path& path, const PageSource& read_page) const;

  /// Gives the name back, for an array that could not be set up.
  void abandon();

 private:
  BlobKey key(std::size_t page) const { return {plan_.name, std::to_string(page)}; }
  Tiers::Found find(std::size_t page) const;
  void read_origin(std::size_t page, std::size_t offset, std::span<std::byte> out) const;

  Plan plan_;
  std::size_t bytes_;
  std::size_t row_bytes_;
  std::size_t page_bytes_;
  std::shared_ptr<const void> claim_;
};

}  // namespace larder::detail
