#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/run_set.hpp"

namespace larder::detail {

/// The bytes of one blob that the home lacks. They are kept as runs while those are few, and then
/// as a bit for each byte, so even a write of every other element costs an eighth of the blob.
class UnsavedBytes {
 public:
  bool empty() const { return runs_.empty() && bits_.empty(); }
  /// The runs lie within a blob of `size` bytes.
  void add(std::span<const Run> runs, std::size_t size);
  /// In order, and merged where they touch.
  std::vector<Run> all() const;
  bool covers(Run run) const;

 private:
  void mark(Run run);
  std::size_t first_unmarked(std::size_t from) const;

  RunSet runs_;  ///< Empty once there are bits.
  std::vector<std::uint64_t> bits_;
};

}  // namespace larder::detail
