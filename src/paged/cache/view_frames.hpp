#pragma once

#include "paged/cache/cache.hpp"

namespace larder::detail {

/// The host's access to one View's frames, under the lock of their directory.
class ViewFrames {
 public:
  ViewFrames(Cache& cache, Traffic& traffic, ViewState* state, Word id)
      : cache_(cache), directory_(cache), traffic_(traffic), state_(state), id_(id) {}

  Cache::DirectoryLock& directory() { return directory_; }

  /// Fills a span on one page, unless the store has its latest values: then it returns false.
  bool read(std::size_t page, const StridedSpan& out, bool from_clean_frames);
  /// Stores what is written: all of it, or the pages of a section.
  void write_back_all(const std::optional<Section>& section);
  /// Stores a page, and frees its frames.
  void evict(std::size_t page);
  /// Frees them with whatever is written.
  void drop_all();

 private:
  void write_back(Word index);
  void overlay(Word index, const StridedSpan& out);
  void copy_from_frame(Word index, const StridedSpan& out);
  bool copy_if_current(Word index, const StridedSpan& out);

  Cache& cache_;
  Cache::DirectoryLock directory_;
  Traffic& traffic_;
  ViewState* state_;
  Word id_;
};

}  // namespace larder::detail
