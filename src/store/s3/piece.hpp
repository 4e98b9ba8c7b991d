#pragma once

#include <string>

#include "core/bytes.hpp"

namespace larder::detail::s3 {

/// Some bytes of one version of an object.
struct Piece {
  std::string etag;
  std::size_t object_size = 0;
  Bytes bytes{};
  std::string writer{};  ///< The mark of the put that made it. The node's cache does not keep it.
};

}  // namespace larder::detail::s3
