#pragma once

#include <memory>
#include <mutex>
#include <unordered_set>

#include "core/system/file.hpp"
#include "core/system/fork.hpp"

namespace larder::detail {

/// A file that is read where the system has cached it, with no copy. Thread-safe.
///
/// Reading a mapped file that has been cut short, or whose disk fails, raises SIGBUS. A handler
/// turns that into zeros and a note for `take_damage`, and passes every other signal on.
class Mapping {
 public:
  /// Null where the file cannot be mapped, or not guarded. The file must outlive it.
  static std::unique_ptr<Mapping> of(const File& file);

  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  /// Null unless those bytes are cached and sound. The address holds as long as this object does.
  /// About `most_resident` bytes count as the process's memory; the rest are mapped again on use.
  const std::byte* lend(std::size_t offset, std::size_t bytes, std::size_t most_resident);

  /// All of it up to `end`, cached or not, for reading at random. What is read stays mapped.
  const std::byte* lend_all(std::size_t end);
  bool is_cached(std::size_t offset) const;

  /// Whether anything that was lent may have read as zeros since the last call.
  bool take_damage();

 private:
  Mapping(const File& file, std::byte* start, std::size_t size, std::size_t slot)
      : file_(file), start_(start), size_(size), slot_(slot) {}

  void map_again() const;

  const File& file_;
  std::byte* start_;
  std::size_t size_;
  std::size_t slot_;

  Mutex mutex_;
  std::unordered_set<std::size_t> resident_;  ///< Huge pages, which the system may map whole.
  std::size_t lent_end_ = 0;
};

}  // namespace larder::detail
