#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/system/drafts.hpp"

namespace larder::detail {

/// An open file. Any number of threads may read and write it. Failures are thrown as a
/// `StoreError` that names the file and the system's reason.
class File {
 public:
  static File open_to_read(const std::filesystem::path& path);
  enum class Kind : std::uint8_t { regular, any };
  /// Empty if nothing has that name.
  static std::optional<File> open_if_present(const std::filesystem::path& path,
                                             Kind kind = Kind::regular);
  /// Empty if something has that name.
  static std::optional<File> create_new(const std::filesystem::path& path);
  /// Makes the file, or empties the one that is there.
  static File create(const std::filesystem::path& path);
  /// A file with no name, which the system removes however the process ends.
  static File anonymous(const std::filesystem::path& folder);

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  struct Status {
    std::size_t size = 0;
    std::uint64_t fingerprint = 0;  ///< Of its inode and the time of its last write.
  };
  Status status() const;
  /// Of a file or a folder. Empty if nothing has that name.
  static std::optional<Status> status_of(const std::filesystem::path& path);
  std::size_t size() const { return status().size; }
  /// Fills all of `bytes`; the end of the file is an error.
  void read(std::size_t offset, std::span<std::byte> bytes) const;
  void write(std::size_t offset, std::span<const std::byte> bytes) const;
  /// Asks the system to start reading a part that will be wanted soon.
  void read_ahead(std::size_t offset, std::size_t bytes) const noexcept;
  /// Whether the system has that byte in its cache. Empty if it cannot say.
  std::optional<bool> is_cached(std::size_t offset) const noexcept;
  /// Gives the disk space of a part back, where the file system can.
  void discard(std::size_t offset, std::size_t bytes) const noexcept;
  /// Takes disk space for a part, so that writing it through a mapping cannot fail.
  void reserve(std::size_t offset, std::size_t bytes) const;
  void resize(std::size_t bytes) const;
  void sync() const;
  /// Throws the errors that a network file system holds back until a file is closed.
  void finish_writing() const;

 private:
  friend class Replacement;
  File(int descriptor, std::string description, std::string_view action);
  void require_regular() const;
  [[noreturn]] void fail(std::string_view action, int code) const;

  int descriptor_;
  std::string description_;
};

/// A file that takes the place of `path` whole, on `commit`, or not at all. It removes the dead
/// drafts in its folder.
class Replacement {
 public:
  explicit Replacement(const std::filesystem::path& path);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  const File& file() const { return file_; }
  /// Makes the contents and the name durable. Without `overwrite`, the name must be free.
  void commit(bool overwrite = true);

 private:
  std::filesystem::path target_;
  std::filesystem::path draft_;
  File file_;
};

void replace_file(const std::filesystem::path& path, std::string_view text);

/// Moves a descriptor out of the place of a closed standard stream, where it would get what the
/// program prints. A negative one is returned as it is.
int clear_of_streams(int descriptor);

/// Whether files in `folder` take memory instead of disk.
bool is_memory_backed(const std::filesystem::path& folder);

}  // namespace larder::detail
