#pragma once

#include "store/s3/bucket.hpp"
#include "store/s3/node_cache.hpp"
#include "store/s3/read_ahead.hpp"

namespace larder::detail::s3 {

/// Reads objects by ranges, ahead of time and through the node's cache. Keys are whole.
/// Thread-safe.
class Downloads {
 public:
  /// It adds what comes over the network to `bytes_read`.
  Downloads(Bucket& bucket, std::size_t connections, std::atomic<std::size_t>& bytes_read);

  /// These return null for an absent key. The first brings the object's start with it. `owner`
  /// keeps this alive.
  std::unique_ptr<Object> open(const std::string& key, std::shared_ptr<void> owner);
  std::unique_ptr<Object> open_in_parts(const std::string& key, std::shared_ptr<void> owner);
  /// As `open`, and never what was read ahead. It gives the ETag too, which is empty if absent.
  std::unique_ptr<Object> open_latest(const std::string& key, std::string& etag);

  void read_ahead(const std::string& key);
  void forget(const std::string& prefix) { ahead_.forget(prefix); }
  /// Spares the download of what this process has just put.
  void note_put(const std::string& key, const std::string& etag, std::span<const ByteView> parts);

 private:
  class Remote;
  using Download = ReadAhead::Download;

  bool is_cached(const std::string& key) const;
  Download keep(const std::string& name, Piece piece, bool cached);
  Download fetch_start(const std::string& key);
  Download fetch_part(const std::string& key, const std::string& etag, Run run);

  Bucket& bucket_;
  std::size_t connections_;
  std::atomic<std::size_t>& bytes_read_;
  std::string cache_prefix_;
  std::optional<NodeCache> cache_ = NodeCache::from_settings();
  ReadAhead ahead_;  ///< Last, so that its threads end first.
};

}  // namespace larder::detail::s3
