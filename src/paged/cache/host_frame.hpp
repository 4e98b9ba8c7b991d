#pragma once

#include <memory>
#include <optional>

#include <larder/ledger/track.hpp>

namespace larder::detail {

/// The memory of a page that a HostPager pins. It is on a shelf, but in no pool: a pool waits for
/// kernels, and a kernel may be waiting for what this page will hold.
class HostFrame {
 public:
  /// Without `may_wait`, it passes a limit rather than wait for a cache to give way. Throws
  /// `OutOfMemory` if none could.
  HostFrame(std::size_t bytes, bool may_wait);
  HostFrame(const HostFrame&) = delete;
  HostFrame& operator=(const HostFrame&) = delete;
  ~HostFrame();

  std::byte* address() const { return memory_.get(); }

 private:
  struct Free {
    void operator()(std::byte* memory) const noexcept;
  };

  std::size_t bytes_;
  std::unique_ptr<std::byte, Free> memory_;
  std::optional<Tracked> on_shelf_;
};

}  // namespace larder::detail
