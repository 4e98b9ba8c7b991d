#include "core/system/file.hpp"

#include <fcntl.h>
#include <linux/magic.h>

#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace fs = std::filesystem;

namespace {

constexpr mode_t everyone = 0666;

off_t as_offset(std::size_t bytes) { return static_cast<off_t>(bytes); }

// A rename would replace a link or a device itself, which is never what the caller means.
fs::path replaceable(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (!fs::exists(status)) return path;
  if (!fs::is_regular_file(status)) {
    throw StoreError(concat("cannot write ", quote(path.native()), ": it is not a regular file"));
  }
  return fs::canonical(path);
}

File::Status status_from(const struct stat& status) {
  const auto written = static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                       static_cast<std::uint64_t>(status.st_mtim.tv_nsec);
  return {static_cast<std::size_t>(status.st_size), written ^ (status.st_ino * 0x9E3779B97F4A7C15)};
}

// O_NONBLOCK keeps a named pipe from blocking the open; regular files ignore it.
int open_for_reading(const fs::path& path) {
  return ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

}  // namespace

int clear_of_streams(int descriptor) {
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  const int moved = ::fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  ::close(descriptor);
  return moved;
}

File::File(int descriptor, std::string description, std::string_view action)
    : descriptor_(clear_of_streams(descriptor)), description_(std::move(description)) {
  if (descriptor_ < 0) fail(action, errno);
}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      description_(std::move(other.description_)) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::require_regular() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) == 0 && !S_ISREG(status.st_mode)) {
    throw StoreError(concat("cannot read ", description_, ": it is ",
                            S_ISDIR(status.st_mode) ? "a folder" : "not a regular file"));
  }
}

File File::open_to_read(const fs::path& path) {
  std::string description = quote(path.native());
  File file(open_for_reading(path), std::move(description), "open");
  file.require_regular();
  return file;
}

std::optional<File> File::open_if_present(const fs::path& path, Kind kind) {
  std::string description = quote(path.native());
  const int descriptor = open_for_reading(path);
  if (descriptor < 0 && (errno == ENOENT || errno == ENOTDIR)) {
    std::error_code ignored;
    if (!fs::is_symlink(path, ignored)) return std::nullopt;
    throw StoreError(
        concat("cannot open ", description, ": it is a link to a file that is missing"));
  }
  File file(descriptor, std::move(description), "open");
  if (kind == Kind::regular) file.require_regular();
  return file;
}

std::optional<File> File::create_new(const fs::path& path) {
  std::string description = quote(path.native());
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, everyone);
  if (descriptor < 0 && errno == EEXIST) return std::nullopt;
  return File(descriptor, std::move(description), "write");
}

File File::create(const fs::path& path) {
  std::string description = quote(path.native());
  return {::open(path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, everyone),
          std::move(description), "write"};
}

File File::anonymous(const fs::path& folder) {
  std::string description = "a file in " + quote(folder.native());
  std::string name = folder / "larder-XXXXXX";
  File file(::mkostemp(name.data(), O_CLOEXEC), std::move(description), "make");
  ::unlink(name.c_str());
  return file;
}

void File::fail(std::string_view action, int code) const {
  throw StoreError(
      concat("cannot ", action, ' ', description_, ": ", std::generic_category().message(code)));
}

File::Status File::status() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) fail("measure", errno);
  return status_from(status);
}

std::optional<File::Status> File::status_of(const fs::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) == 0) return status_from(status);
  const int code = errno;
  if (code == ENOENT || code == ENOTDIR || code == ESTALE) return std::nullopt;
  throw StoreError(
      concat("cannot measure ", quote(path.native()), ": ", std::generic_category().message(code)));
}

void File::read(std::size_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pread(descriptor_, bytes.data(), bytes.size(), as_offset(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("read", errno);
    if (count == 0) {
      throw StoreError(concat("cannot read ", description_, ": it is shorter than the ",
                              offset + bytes.size(), " bytes expected"));
    }
    offset += static_cast<std::size_t>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void File::write(std::size_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), as_offset(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail("write", count < 0 ? errno : ENOSPC);
    offset += static_cast<std::size_t>(count);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

void File::read_ahead(std::size_t offset, std::size_t bytes) const noexcept {
  ::posix_fadvise(descriptor_, as_offset(offset), as_offset(bytes), POSIX_FADV_WILLNEED);
}

std::optional<bool> File::is_cached(std::size_t offset) const noexcept {
  std::byte probe{};
  const iovec one{&probe, 1};
  const ssize_t count = ::preadv2(descriptor_, &one, 1, static_cast<off_t>(offset), RWF_NOWAIT);
  return count < 0 && errno == EOPNOTSUPP ? std::nullopt : std::optional(count == 1);
}

void File::discard(std::size_t offset, std::size_t bytes) const noexcept {
  ::fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, as_offset(offset),
              as_offset(bytes));
}

void File::reserve(std::size_t offset, std::size_t bytes) const {
  const int code = ::posix_fallocate(descriptor_, as_offset(offset), as_offset(bytes));
  if (code != 0) fail("write", code);
}

void File::resize(std::size_t bytes) const {
  if (::ftruncate(descriptor_, as_offset(bytes)) != 0) fail("resize", errno);
}

void File::sync() const {
  // EINVAL is a file system that has nothing to flush.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail("write", errno);
}

void File::finish_writing() const {
  const int twin = ::dup(descriptor_);
  if (twin < 0 || ::close(twin) != 0) fail("write", errno);
}

Replacement::Replacement(const fs::path& path)
    : target_(replaceable(path)), draft_(draft_beside(target_)), file_([&] {
        std::string description = quote(path.native());
        return File(::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, everyone),
                    std::move(description), "write");
      }()) {
  remove_dead_drafts(target_.parent_path());
  struct stat old{};
  if (::stat(target_.c_str(), &old) == 0) ::fchmod(file_.descriptor_, old.st_mode & everyone);
}

Replacement::~Replacement() {
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

void Replacement::commit(bool overwrite) {
  file_.sync();
  if (!overwrite && fs::exists(target_)) file_.fail("write", EEXIST);
  if (::rename(draft_.c_str(), target_.c_str()) != 0) file_.fail("write", errno);
  draft_.clear();
  const fs::path folder = target_.has_parent_path() ? target_.parent_path() : ".";
  std::string description = quote(folder.native());
  File(::open(folder.c_str(), O_RDONLY | O_CLOEXEC), std::move(description), "open").sync();
}

void replace_file(const fs::path& path, std::string_view text) {
  Replacement replacement(path);
  replacement.file().write(0, std::as_bytes(std::span(text)));
  replacement.commit();
}

bool is_memory_backed(const fs::path& folder) {
  struct statfs status{};
  return ::statfs(folder.c_str(), &status) == 0 &&
         (status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC);
}

}  // namespace larder::detail
