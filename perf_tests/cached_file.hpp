#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>
#include <span>
#include <system_error>

namespace bench {

inline void drop_from_the_systems_cache(const std::filesystem::path& folder) {
  ::sync();
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    const int file = ::open(entry.path().c_str(), O_RDONLY);
    ::posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    ::close(file);
  }
}

/// A raw file in the system's cache, which is removed at the end.
class CachedFile {
 public:
  explicit CachedFile(std::span<const std::byte> bytes) : size_(bytes.size()) {
    descriptor_ = ::mkstemp(path_.data());
    for (std::size_t at = 0; at < size_; at += piece)
      write(&bytes[at], std::min(piece, size_ - at), at);
    check(::fsync(descriptor_) == 0);
  }
  CachedFile(const CachedFile&) = delete;
  ~CachedFile() {
    if (mapping_ != nullptr) ::munmap(mapping_, size_);
    ::close(descriptor_);
    ::unlink(path_.c_str());
  }

  const std::string& path() const { return path_; }

  /// It is mapped once, with every page faulted in, and stays so.
  void* mapping() {
    return mapping_ != nullptr ? mapping_ : mapping_ = map(PROT_READ | PROT_WRITE, MAP_POPULATE);
  }
  /// The caller unmaps it.
  void* map(int protection, int flags = 0) const {
    void* const start = ::mmap(nullptr, size_, protection, MAP_SHARED | flags, descriptor_, 0);
    check(start != MAP_FAILED);
    return start;
  }

  void read(void* to, std::size_t bytes, std::size_t offset) const {
    check(::pread(descriptor_, to, bytes, static_cast<off_t>(offset)) ==
          static_cast<ssize_t>(bytes));
  }
  void write(const void* from, std::size_t bytes, std::size_t offset) const {
    check(::pwrite(descriptor_, from, bytes, static_cast<off_t>(offset)) ==
          static_cast<ssize_t>(bytes));
  }

 private:
  static constexpr std::size_t piece = std::size_t{64} << 20;

  void check(bool succeeded) const {
    if (!succeeded) throw std::system_error(errno, std::generic_category(), path_);
  }

  std::string path_ = std::filesystem::temp_directory_path() / "larder-bench-XXXXXX";
  std::size_t size_;
  int descriptor_;
  void* mapping_ = nullptr;
};

}  // namespace bench
