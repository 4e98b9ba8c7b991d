#include "store/s3/node_cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include <larder/core/messages.hpp>
#include <larder/core/settings.hpp>

#include "core/system/system.hpp"
#include "core/text.hpp"
#include "store/home/file_system.hpp"
#include "store/s3/signing.hpp"

namespace larder::detail::s3 {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t usual_capacity = 16 * GiB;
constexpr std::size_t disk_block = 4 * KiB;

// A piece's file is this, its ETag, and its bytes. Nothing is flushed, so a crash may tear it.
struct Head {
  std::uint64_t object_size = 0;
  std::uint32_t etag_size = 0;
  std::uint32_t checksum = 0;
};

std::uint32_t checksum_of(const std::string& etag, std::size_t object_size, ByteView bytes) {
  return crc32c_of(bytes) ^ crc32c_of(bytes_of(concat(etag, ' ', object_size)));
}

// Its name has the format's version. Nobody else may read the pieces, or plant any.
fs::path private_folder_in(const fs::path& parent) {
  fs::path folder = fs::absolute(parent) / concat("larder-pages-1-", ::geteuid());
  std::error_code ignored;
  fs::create_directory(parent, ignored);
  const int code = ::mkdir(folder.c_str(), 0700) == 0 ? 0 : errno;
  struct stat status{};
  if (::lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
      status.st_uid == ::geteuid() && (status.st_mode & 077) == 0) {
    return folder;
  }
  throw StoreError(concat("the node's cache cannot use ", quote(folder.native()), ": ",
                          code == EEXIST || code == 0 ? "it is not this user's alone"
                                                      : std::generic_category().message(code),
                          "; set LARDER_NODE_CACHE to another folder, or to off"));
}

}  // namespace

std::optional<NodeCache> NodeCache::from_settings() {
  const auto& [named, bytes] = settings().node_cache;
  const fs::path parent = named.empty() ? temporary_folder() : fs::path(named);
  if (bytes == 0 || (named.empty() && !bytes && is_memory_backed(parent))) return std::nullopt;
  try {
    const fs::path folder = private_folder_in(parent);
    std::error_code ignored;
    return NodeCache(folder, bytes.value_or(std::min<std::size_t>(
                                 usual_capacity, fs::space(folder, ignored).available / 4)));
  } catch (const StoreError& error) {
    if (!named.empty()) throw;
    say(error.what());
    return std::nullopt;
  }
}

std::optional<Piece> NodeCache::find(const std::string& name) const noexcept try {
  const auto file = File::open_if_present(folder_ / sha256_in_hex(name));
  if (!file) return std::nullopt;
  Head head;
  file->read(0, std::as_writable_bytes(std::span(&head, 1)));
  const std::size_t rest = file->size() - sizeof head;
  if (head.etag_size > rest) return std::nullopt;
  Piece piece{std::string(head.etag_size, '\0'), head.object_size, Bytes(rest - head.etag_size)};
  file->read(sizeof head, std::as_writable_bytes(std::span(piece.etag)));
  file->read(sizeof head + head.etag_size, piece.bytes);
  if (checksum_of(piece.etag, piece.object_size, piece.bytes) != head.checksum) return std::nullopt;
  ::futimens(file->descriptor(), nullptr);
  return piece;
} catch (const std::exception&) {
  return std::nullopt;
}

void NodeCache::keep(const std::string& name, const std::string& etag, std::size_t object_size,
                     std::span<const ByteView> parts) const noexcept {
  fs::path draft;
  try {
    Bytes joined;
    for (const ByteView part : parts.size() == 1 ? parts.first(0) : parts) append(joined, part);
    const ByteView bytes = parts.size() == 1 ? parts[0] : ByteView(joined);
    const Head head{object_size, static_cast<std::uint32_t>(etag.size()),
                    checksum_of(etag, object_size, bytes)};
    if (!make_room(round_up(sizeof head + etag.size() + bytes.size(), disk_block))) return;
    const fs::path path = folder_ / sha256_in_hex(name);
    draft = draft_beside(path);
    FileSystem files;
    files.write(draft, {std::as_bytes(std::span(&head, 1)), bytes_of(etag), bytes});
    ::unlink(path.c_str());  // ext4 flushes a file that replaces another.
    files.rename(draft, path);
  } catch (const std::exception&) {
    ::unlink(draft.c_str());
  }
}

std::shared_ptr<void> NodeCache::reserve(const std::string& name) const noexcept try {
  return FileSystem().lock(folder_ / "lock", 1 + (crc32c_of(bytes_of(name)) >> 1));
} catch (const std::exception&) {
  return nullptr;
}

// The length of a sparse file counts the bytes kept. It counts replaced pieces too, until a sweep.
bool NodeCache::make_room(std::size_t bytes) const {
  if (bytes > capacity_ / 2) return false;
  const auto held = FileSystem().lock(folder_ / "lock", 0);
  if (!held) return false;
  const fs::path tally = folder_ / "blocks";
  std::size_t used = File::create_new(tally) ? sweep(capacity_) : fs::file_size(tally) * disk_block;
  if (used + bytes > capacity_) used = sweep(capacity_ - std::max(bytes, capacity_ / 8));
  fs::resize_file(tally, (used + bytes) / disk_block);
  return true;
}

// Removes the pieces that were used longest ago, and returns the bytes that are left.
std::size_t NodeCache::sweep(std::size_t target) const {
  std::multimap<fs::file_time_type, std::pair<fs::path, std::size_t>> by_age;
  std::size_t used = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    std::error_code gone;
    const std::size_t bytes = entry.file_size(gone);
    if (gone || entry.path().filename() == "lock" || entry.path().filename() == "blocks") continue;
    by_age.emplace(entry.last_write_time(gone),
                   std::pair(entry.path(), round_up(bytes, disk_block)));
    used += round_up(bytes, disk_block);
  }
  for (auto oldest = by_age.begin(); used > target; ++oldest) {
    ::unlink(oldest->second.first.c_str());
    used -= oldest->second.second;
  }
  return used;
}

}  // namespace larder::detail::s3
