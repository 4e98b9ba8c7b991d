#pragma once

#include "core/system/mapping.hpp"
#include "paged/cache/changes.hpp"

namespace larder::detail {

/// Lets kernels on the host read a const View's file where the system has cached it. Thread-safe.
class FileLender {
 public:
  FileLender(const Array& array, Changes& changes) : array_(array), changes_(changes) {}
  FileLender(const FileLender&) = delete;
  FileLender& operator=(const FileLender&) = delete;
  ~FileLender();

  /// Lets it keep that many bytes mapped. Call it before any kernel runs.
  void allow(const Grid& pages, std::size_t bytes);
  bool is_allowed() const { return mapping_ != nullptr; }
  /// Null if that must be read.
  const std::byte* lend(const StridedBox& layout);
  /// A kernel may read what was lent before.
  void note_use();

  /// Says so if kernels may have read zeros from the file since the last call, and has the cache
  /// forget those pages.
  std::optional<std::string> take_damage();
  /// The same for every file that has been used since this was last called with no kernel running.
  static std::optional<std::string> take_any_damage(bool is_idle);

 private:
  const Array& array_;
  Changes& changes_;
  std::unique_ptr<Mapping> mapping_;
  std::size_t most_mapped_ = 0;
  std::atomic<bool> is_in_use_{false};
};

}  // namespace larder::detail
