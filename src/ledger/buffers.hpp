#pragma once

// Host memory that speeds up input and output: decoded chunks, downloads, blocks of a conversion.

#include <string_view>

#include <larder/ledger/track.hpp>

namespace larder::detail {

/// Keeps a buffer on a shelf, and within the count of the host's limit. It refuses nothing.
class CountedBuffer {
 public:
  CountedBuffer(std::string_view label, const void* address, std::size_t bytes);
  CountedBuffer(const CountedBuffer&) = delete;
  CountedBuffer& operator=(const CountedBuffer&) = delete;
  ~CountedBuffer();

  std::size_t bytes() const { return bytes_; }

 private:
  Tracked on_shelf_;
  std::size_t bytes_;
};

/// How many bytes of such buffers one owner may have, if it has `held`. These never give way, so it
/// is at most a quarter of the limit. Caches fill all that is spare, so it is at least a sixteenth.
std::size_t room_for_buffers(std::size_t held);

}  // namespace larder::detail
