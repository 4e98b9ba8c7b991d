#include "store/home/file_system.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <fstream>
#include <map>
#include <mutex>
#include <thread>

#include <larder/core/error.hpp>
#include <larder/core/settings.hpp>

#include "core/immortal.hpp"
#include "core/system/file.hpp"
#include "core/system/fork.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

struct DevicesWithLocalLocks {
  Mutex mutex;
  std::map<dev_t, bool> known;
};

[[noreturn]] void fail_on(const char* action, const std::filesystem::path& path, int code) {
  throw StoreError(concat("cannot ", action, ' ', quote(path.native()), ": ",
                          std::generic_category().message(code)));
}

bool locks_are_local(const File& file, const std::filesystem::path& path) {
  struct stat status{};
  ::fstat(file.descriptor(), &status);
  auto& devices = immortal<DevicesWithLocalLocks>();
  const std::scoped_lock lock(devices.mutex);
  const auto [device, is_new] = devices.known.try_emplace(status.st_dev);
  if (is_new) {
    std::ifstream mounts("/proc/self/mountinfo");
    std::error_code ignored;
    device->second = has_local_locks(mounts, std::filesystem::canonical(path, ignored));
  }
  return device->second;
}

// A file that cannot be read says nothing, and leaves the question to the ranks' trial.
bool has_local_beegfs_locks(const std::filesystem::path& configuration) {
  std::ifstream in(configuration);
  bool local = in.is_open();
  for (std::string line; std::getline(in, line);) {
    const auto sides = split(line, "=");
    if (sides.size() != 2 || sides[0] != "tuneUseGlobalFileLocks") continue;
    const std::string value = lowercase(sides[1]);
    local = value == "false" || value == "0" || value == "no" || value == "off";
  }
  return local;
}

struct flock one_byte(std::size_t byte) {
  struct flock range{};
  range.l_type = F_WRLCK;
  range.l_start = static_cast<off_t>(byte);
  range.l_len = 1;
  return range;
}

}  // namespace

bool has_local_locks(std::istream& mounts, const std::filesystem::path& path) {
  std::size_t deepest = 0;
  bool local = false;
  for (std::string line; std::getline(mounts, line);) {
    const auto fields = split(line, " ");
    if (fields.size() < 10 || fields[4].size() < deepest) continue;
    if (fields[4] != "/" && !path.native().starts_with(std::string(fields[4]) + '/')) continue;
    deepest = fields[4].size();
    local = fields[fields.size() - 3] == "fuse.sshfs";
    for (const std::string_view option : split(fields.back(), ",")) {
      local = local || option == "localflock" || option == "nolock" || option == "nobrl" ||
              option == "local_lock=all" || option == "local_lock=posix";
      if (fields[fields.size() - 3] == "beegfs" && option.starts_with("cfgFile="))
        local = has_local_beegfs_locks(option.substr(option.find('=') + 1));
    }
  }
  return local;
}

std::optional<File> FileSystem::open(const Path& path) { return File::open_if_present(path); }

bool FileSystem::caches_names(const Path& path) {
  struct statfs status{};
  for (Path up = path; ::statfs(up.c_str(), &status) != 0; up = up.parent_path()) {
    if (!up.has_relative_path()) return false;
  }
  return status.f_type == NFS_SUPER_MAGIC;
}

bool FileSystem::reopen(const Path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor >= 0) ::close(descriptor);
  return descriptor >= 0;
}

void FileSystem::make_folder(const Path& path) {
  if (::mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) fail_on("make the folder", path, errno);
}

void FileSystem::write(const Path& path, Home::Parts parts) {
  const File file = File::create(path);
  std::size_t offset = 0;
  for (const ByteView part : parts) {
    file.write(offset, part);
    offset += part.size();
  }
  // A network file system reports a full disk here, or not at all once the file is closed.
  file.finish_writing();
}

void FileSystem::sync(const Path& path) {
  if (const auto file = File::open_if_present(path, File::Kind::any)) file->sync();
}

void FileSystem::rename(const Path& from, const Path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) fail_on("write", to, errno);
}

bool FileSystem::set_time(const Path& path, std::filesystem::file_time_type time) {
  std::error_code error;
  std::filesystem::last_write_time(path, time, error);
  return !error && std::filesystem::last_write_time(path, error) == time;
}

FileSystem::Linked FileSystem::link(const Path& from, const Path& to) {
  if (::linkat(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), AT_SYMLINK_FOLLOW) == 0) {
    return Linked::done;
  }
  const int code = errno;
  if (code == EEXIST) return Linked::exists;
  if (code == ENOENT && ::access(from.c_str(), F_OK) != 0) return Linked::absent;
  // ENOENT is then a source that another process replaced during the call.
  for (const int refusal : {ENOENT, EPERM, EMLINK, EXDEV, EOPNOTSUPP, ENOSYS}) {
    if (code == refusal) return Linked::unsupported;
  }
  fail_on("write", to, code);
}

bool FileSystem::remove(const Path& path) {
  if (std::remove(path.c_str()) == 0) return true;
  if (errno == ENOENT || errno == ENOTDIR || errno == ENOTEMPTY || errno == EEXIST) return false;
  fail_on("remove", path, errno);
}

std::shared_ptr<void> FileSystem::lock(const Path& path, std::size_t byte) {
  auto file = std::make_shared<File>(File::create(path));
  if (locks_are_local(*file, path)) return nullptr;
  struct flock range = one_byte(byte);
  const auto start = std::chrono::steady_clock::now();
  while (::fcntl(file->descriptor(), F_OFD_SETLK, &range) != 0) {
    if (errno == ENOLCK || errno == ENOSYS || errno == EOPNOTSUPP || errno == EINVAL)
      return nullptr;
    if (errno != EAGAIN && errno != EACCES && errno != EINTR) fail_on("lock", path, errno);
    const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - start;
    if (waited.count() > settings().paging_timeout) {
      throw StoreError(concat("another process has held a lock in ", quote(path.native()),
                              " for longer than LARDER_PAGING_TIMEOUT"));
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  // A child that was forked meanwhile shares the descriptor, so closing it would not unlock.
  return {file.get(), [file, range](void* /*held*/) mutable {
            range.l_type = F_UNLCK;
            ::fcntl(file->descriptor(), F_OFD_SETLK, &range);
          }};
}

bool FileSystem::can_lock(const Path& path, std::size_t byte) {
  const ForkDelay delay;  // A child would keep the lock.
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return false;
  struct flock range = one_byte(byte);
  const bool is_taken = ::fcntl(descriptor, F_OFD_SETLK, &range) == 0;
  ::close(descriptor);
  return is_taken;
}

}  // namespace larder::detail
