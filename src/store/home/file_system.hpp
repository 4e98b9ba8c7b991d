#pragma once

#include <filesystem>
#include <memory>

#include "store/home/home.hpp"

namespace larder::detail {

/// Every call by which a `dir` home changes a disk. Tests override them to fail and to crash.
/// Failures are thrown as a `StoreError` that names the path and the system's reason.
class FileSystem {
 public:
  using Path = std::filesystem::path;

  virtual ~FileSystem() = default;

  virtual void make_folder(const Path& path);
  virtual void write(const Path& path, Home::Parts parts);
  /// Flushes a file's bytes, or a folder's names.
  virtual void sync(const Path& path);
  virtual void rename(const Path& from, const Path& to);

  enum class Linked : std::uint8_t { done, exists, absent, unsupported };
  virtual Linked link(const Path& from, const Path& to);

  /// Removes a file or an empty folder, and returns whether it did.
  virtual bool remove(const Path& path);

  /// Holds one byte of a lock file against every other thread, process and machine, until the
  /// result is destroyed or the process dies. Null where the file system cannot promise that.
  virtual std::shared_ptr<void> lock(const Path& file, std::size_t byte);
};

/// Whether, by a list in the form of /proc/self/mountinfo, locks under `path` are seen by this
/// machine alone although the files are shared.
bool has_local_locks(std::istream& mounts, const std::filesystem::path& path);

}  // namespace larder::detail
