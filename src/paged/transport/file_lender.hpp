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
  bool is_allowed() const { return mapping_ != nullptr && lends_pages_; }
  /// Null if that must be read.
  const std::byte* lend(const StridedBox& layout);
  /// Calls `use` with the whole array, if the system seems to have cached the elements that
  /// `sample` gives, and returns whether it did. Throws `PagingError` if the file failed meanwhile.
  bool lend_all(const Grid& grid, std::span<const Axes> sample,
                const std::function<void(const StridedSpan&)>& use);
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
  bool lends_pages_ = false;  ///< Otherwise only a loop's windows are large enough.
  std::atomic<bool> is_in_use_{false};
  std::once_flag mapped_whole_;
  std::unique_ptr<Mapping> whole_;
};

}  // namespace larder::detail
