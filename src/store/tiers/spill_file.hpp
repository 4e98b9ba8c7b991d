#pragma once

#include <map>
#include <vector>

#include "core/system/children.hpp"
#include "core/system/file.hpp"
#include "store/tiers/run_allocator.hpp"

namespace larder::detail {

/// Runs of one file that has no name. Thread-safe.
///
/// A fork shares the file, where it would copy memory. So a child only reads it, and the parent
/// neither changes nor reuses a run while a child that inherited it lives.
class SpillFile {
 public:
  struct Slot {
    Block* run = nullptr;  ///< Null when there was no room.
    std::size_t offset = 0;
    std::size_t bytes = 0;
    std::uint64_t forks_before = 0;
  };

  explicit SpillFile(const std::filesystem::path& folder) : file_(File::anonymous(folder)) {}

  const File& file() const { return file_; }
  bool is_inherited() const { return maker_.is_inherited(); }

  /// Not for one that is inherited.
  Slot take(std::size_t bytes);
  void give(const Slot& slot) noexcept;
  /// Whether another process may read it.
  bool is_shared(const Slot& slot) const;

 private:
  static constexpr std::size_t file_block = 4 * KiB;

  void free(const Slot& slot) noexcept;
  void free_outlived() noexcept;

  Children& children_ = Children::watch();
  ProcessMark maker_;
  File file_;
  RunAllocator runs_{largest_size, file_block};

  Mutex mutex_;
  /// Slots that wait for children to end, by the counts of forks at their taking and their giving.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::vector<Slot>> lent_;
};

}  // namespace larder::detail
