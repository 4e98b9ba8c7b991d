#pragma once

#include <unistd.h>

#include <atomic>
#include <mutex>
#include <vector>

#include "store/s3/signing.hpp"

namespace larder::detail::s3 {

using Seconds = std::chrono::duration<double>;

struct HttpReply {
  enum class Failure : std::uint8_t { none, broken, unreachable, untrusted };

  Failure failure = Failure::none;
  std::string cause;  ///< Of a failure.
  long status = 0;
  Fields headers;
  Bytes body;
};

/// Connections to one service, kept open between requests. TLS is always verified, and no redirect
/// is followed. Thread-safe.
class Connections {
 public:
  /// A request that moves no byte for `stall` is broken off.
  Connections(std::string ca_bundle, Seconds stall);
  ~Connections() { disown_after_fork(); }

  HttpReply send(const std::string& method, const std::string& url, const Fields& headers,
                 std::span<const ByteView> body);

  /// Breaks off the requests that are under way, and all later ones.
  void close() { closed_ = true; }
  bool is_closed() const { return closed_; }

 private:
  using Handle = std::unique_ptr<void, void (*)(void*)>;
  Handle take_handle();
  void disown_after_fork();

  std::string ca_bundle_;
  Seconds stall_;
  std::atomic<bool> closed_{false};
  std::mutex mutex_;
  std::vector<Handle> idle_;
  pid_t owner_ = ::getpid();
};

}  // namespace larder::detail::s3
