#pragma once

#include <filesystem>
#include <optional>

#include "store/s3/piece.hpp"

namespace larder::detail::s3 {

/// Pieces of remote objects in a local folder, which a user's processes on one machine share. The
/// caller checks each one's ETag with the service. It never fails: a piece that is damaged is
/// absent, and one that cannot be written is left out. Thread-safe.
class NodeCache {
 public:
  /// As `LARDER_NODE_CACHE` says. Throws `StoreError` if a folder that it names cannot be used.
  static std::optional<NodeCache> from_settings();

  std::optional<Piece> find(const std::string& name) const noexcept;
  void keep(const std::string& name, const std::string& etag, std::size_t object_size,
            std::span<const ByteView> parts) const noexcept;

  /// While the result lives, others that ask for this name wait, and need not download it too.
  std::shared_ptr<void> reserve(const std::string& name) const noexcept;

 private:
  NodeCache(std::filesystem::path folder, std::size_t capacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  bool make_room(std::size_t bytes) const;
  std::size_t sweep(std::size_t target) const;

  std::filesystem::path folder_;
  std::size_t capacity_;
};

}  // namespace larder::detail::s3
