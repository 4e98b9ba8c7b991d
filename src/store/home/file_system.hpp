#pragma once

#include <filesystem>
#include <memory>

#include "store/home/home.hpp"

namespace larder::detail {

/// Every call by which a `dir` home reads or changes a file. Tests override them to fail, to crash
/// and to be a network file system.
/// Failures are thrown as a `StoreError` that names the path and the system's reason.
class FileSystem {
 public:
  using Path = std::filesystem::path;

  virtual ~FileSystem() = default;

  /// Empty if nothing has that name.
  virtual std::optional<File> open(const Path& path);
  /// Whether this machine remembers for a while what file a name under `path` meant, or that it
  /// meant none, as NFS does. It asks again once it sees that the name's folder has changed.
  virtual bool caches_names(const Path& path);
  /// Opens a folder, which makes it look. Returns false if the folder seems to be absent.
  virtual bool reopen(const Path& folder);

  virtual void make_folder(const Path& path);
  virtual void write(const Path& path, Home::Parts parts);
  /// Flushes a file's bytes, or a folder's names.
  virtual void sync(const Path& path);
  virtual void rename(const Path& from, const Path& to);
  /// Sets when it was last written, and returns whether it now has exactly that time.
  virtual bool set_time(const Path& path, std::filesystem::file_time_type time);

  enum class Linked : std::uint8_t { done, exists, absent, unsupported };
  virtual Linked link(const Path& from, const Path& to);

  /// Removes a file or an empty folder, and returns whether it did.
  virtual bool remove(const Path& path);

  /// Holds one byte of a lock file against every other thread, process and machine, until the
  /// result is destroyed or the process dies. Null where the file system cannot promise that.
  virtual std::shared_ptr<void> lock(const Path& file, std::size_t byte);
  /// Whether it could be taken at once. False for a file that is absent.
  virtual bool can_lock(const Path& file, std::size_t byte);
};

/// Whether, by a list in the form of /proc/self/mountinfo, locks under `path` are seen by this
/// machine alone although the files are shared. For BeeGFS it reads the mount's `cfgFile`.
bool has_local_locks(std::istream& mounts, const std::filesystem::path& path);

}  // namespace larder::detail
