#include "store/home/file_system.hpp"

#include <fcntl.h>
#include <sys/stat.h>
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
    }
  }
  return local;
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
  struct flock range{};
  range.l_type = F_WRLCK;
  range.l_start = static_cast<off_t>(byte);
  range.l_len = 1;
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

}  // namespace larder::detail
