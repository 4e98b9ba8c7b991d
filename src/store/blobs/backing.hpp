#pragma once

#include <optional>

#include "core/run_set.hpp"
#include "store/blobs/blob_name.hpp"
#include "store/home/home.hpp"

namespace larder::detail {

/// How the blobs of one tag are kept in the home. Thread-safe.
class Backing {
 public:
  /// A blob, and the runs of it that the home lacks. Its other bytes may be out of date.
  struct Change {
    BlobName name;
    ByteView bytes;
    std::vector<Run> runs;

    bool is_whole() const { return runs.size() == 1 && runs[0].size() == bytes.size(); }
  };

  virtual ~Backing() = default;

  /// Throws `UsageError` for a blob that could never be saved.
  virtual void check(const BlobName& name, std::size_t size) const = 0;
  /// The blobs that share an object with this one, and are saved together. Never empty.
  virtual std::vector<BlobName> group_of(const BlobName& name) const { return {name}; }

  /// The memory that saving a group takes.
  virtual std::size_t group_bytes() const { return 0; }

  virtual std::optional<std::size_t> size_of(const BlobName& name) = 0;
  virtual std::optional<Bytes> load(const BlobName& name) = 0;
  virtual std::vector<BlobName> list() = 0;
  /// Saves changes to one group, at once. They are durable after `Home::flush`.
  virtual void save(std::span<const Change> changes) = 0;
  virtual bool remove(const BlobName& name) = 0;
  /// Follows the saving and flushing of all the tag's changes.
  virtual void finish() {}
  /// Whether other processes can find the tag in the home.
  virtual bool is_finished() const { return true; }
};

/// Each blob is an object that ends in its CRC-32C, as a chunk of a Zarr array does.
std::shared_ptr<Backing> make_blob_backing(std::shared_ptr<Home> home, const std::string& tag);

}  // namespace larder::detail
