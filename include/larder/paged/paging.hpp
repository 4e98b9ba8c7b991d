#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <larder/array/compression.hpp>

namespace larder {

namespace detail {
struct SharedCache;
}

/// How teams on the host reach the store. Teams on a device always use the mailbox.
enum class Transport : std::uint8_t {
  direct,  ///< They call it.
  mailbox  ///< They ask a service thread, as a device does. Slower; it simulates a GPU's path.
};

/// Frames that several paged Views of one memory space share. Copies share them too. The memory
/// is taken when the first View uses it, and goes on the shelf that `label` names.
class PageCache {
 public:
  /// No cache.
  PageCache() = default;

  /// Each frame holds one page of at most `page_bytes`. Throws `UsageError` if none fits.
  explicit PageCache(std::size_t cache_bytes, std::size_t page_bytes = std::size_t{1} << 20,
                     std::string label = "larder/page cache");

  explicit operator bool() const { return shared_ != nullptr; }
  std::size_t page_bytes() const;
  std::size_t capacity_pages() const;

  /// The directory's sets, and the pages in each when they are spread evenly. A set can overflow.
  std::size_t sets() const;
  std::size_t set_size() const;

  detail::SharedCache* shared() const { return shared_.get(); }

 private:
  std::shared_ptr<detail::SharedCache> shared_;
};

/// How a View is paged. With neither `cache_bytes` nor `cache`, it shares an elastic cache with
/// the other such Views of its space, which takes free memory and gives way to ordinary Views.
struct Paging {
  /// An upper bound: a page holds as many whole rows as fit or, if none does, a tile.
  std::size_t page_bytes = std::size_t{1} << 20;
  /// The size of a cache of this View's own.
  std::size_t cache_bytes = 0;
  /// A page's extents, instead of `page_bytes`.
  std::vector<std::size_t> page_shape{};
  PageCache cache{};

  /// These two shape a cache as it is made, so on a shared one the first View's count.
  Transport transport = Transport::direct;
  /// Transfers that can be under way through the mailbox. Zero chooses 32 MiB of them, or 16.
  std::size_t staging_slots = 0;

  /// These two say how a new View's pages are kept in a durable home. A shard is one file of many
  /// pages; its extents count elements, and are whole numbers of pages.
  Compression compression = Compression::none;
  std::vector<std::size_t> shard_shape{};

  /// Host teams read a const View's file where the system has cached it, through a mapping. Larder
  /// then handles SIGBUS, so that a file that is cut short is an error and no crash.
  bool map_file = true;

  /// A new View's home keeps its pages in a folder for each index, for when they are millions.
  bool nested_keys = false;

  /// Axes that are read together, as `{0}` for the time series of a point. A page spans as much of
  /// them as `page_bytes` allows, and little of the others.
  std::vector<std::size_t> read_together{};

  /// For `float` and `double`: how far a `packed` tier may move each element, so that a page takes
  /// less. Each write-back of a page may add that error once more, to any of its elements; reading
  /// adds none.
  double tolerance = 0;
};

}  // namespace larder
