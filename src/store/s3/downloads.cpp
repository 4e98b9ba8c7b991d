#include "store/s3/downloads.hpp"

#include <larder/core/size.hpp>

#include "core/text.hpp"
#include "store/home/keys.hpp"

namespace larder::detail::s3 {
namespace {

// The most that one request asks for. It has room for a page of 8 MiB and its checksum.
constexpr std::size_t part_bytes = 8 * MiB + 4 * KiB;
// A file's header is read a few bytes at a time.
constexpr std::size_t small_read = 64;
constexpr std::size_t small_reads_bytes = 64 * KiB;

std::string name_of_part(const std::string& key, const std::string& etag, Run run) {
  return concat(key, '\n', etag, '\n', run.begin, '-', run.end);
}

}  // namespace

class Downloads::Remote final : public Object {
 public:
  Remote(Downloads& downloads, std::string key, Download start, std::shared_ptr<void> owner)
      : downloads_(downloads),
        key_(std::move(key)),
        start_(std::move(start)),
        owner_(std::move(owner)) {}

  std::size_t size() const override { return start_->object_size; }
  std::uint64_t fingerprint(Run /*checked*/) const override {
    return std::hash<std::string>()(start_->etag);
  }
  bool is_remote() const override { return start_->bytes.size() < size(); }

  void read(std::size_t offset, std::span<std::byte> out) const override {
    if (offset > size() || out.size() > size() - offset) {
      throw StoreError(concat("cannot read ", quote(key_), ": it is shorter than the ",
                              offset + out.size(), " bytes expected"));
    }
    const std::size_t known = known_of({offset, offset + out.size()});
    if (known != 0) std::copy_n(&start_->bytes[offset], known, out.data());
    if (out.size() - known <= small_read) return read_small(offset + known, out.subspan(known));
    const std::vector<Run> parts = parts_of({offset, offset + out.size()});
    in_parallel(
        parts.size(),
        [&](std::size_t i) {
          std::ranges::copy(take(parts[i])->bytes, &out[parts[i].begin - offset]);
        },
        downloads_.connections_);
  }

  void read_ahead(Run run) const override {
    for (const Run part : parts_of(run)) {
      downloads_.ahead_.start(name_of_part(key_, start_->etag, part),
                              [&all = downloads_, key = key_, etag = start_->etag, part] {
                                return all.fetch_part(key, etag, part);
                              });
    }
  }

 private:
  // A probe's one byte would only make ranges differ between callers.
  std::size_t known_of(Run run) const {
    const std::size_t have = start_->bytes.size() > 1 || size() == 1 ? start_->bytes.size() : 0;
    return std::min(run.end, have) - std::min(run.begin, have);
  }

  std::vector<Run> parts_of(Run run) const {
    std::vector<Run> parts;
    for (std::size_t at = run.begin + known_of(run); at < run.end; at = parts.back().end)
      parts.push_back({at, std::min(at + part_bytes, run.end)});
    return parts;
  }

  Download take(Run part) const {
    return downloads_.ahead_.take(name_of_part(key_, start_->etag, part),
                                  [&] { return downloads_.fetch_part(key_, start_->etag, part); });
  }

  void read_small(std::size_t offset, std::span<std::byte> out) const {
    if (out.empty()) return;
    const std::scoped_lock lock(mutex_);
    if (!buffer_ || offset < buffer_at_ ||
        offset + out.size() > buffer_at_ + buffer_->bytes.size()) {
      buffer_ = take({offset, std::min(offset + small_reads_bytes, size())});
      buffer_at_ = offset;
    }
    std::copy_n(&buffer_->bytes[offset - buffer_at_], out.size(), out.data());
  }

  Downloads& downloads_;
  std::string key_;
  Download start_;
  std::shared_ptr<void> owner_;
  mutable std::mutex mutex_;
  mutable Download buffer_;
  mutable std::size_t buffer_at_ = 0;
};

Downloads::Downloads(Bucket& bucket, std::size_t connections, std::atomic<std::size_t>& bytes_read)
    : bucket_(bucket),
      connections_(connections),
      bytes_read_(bytes_read),
      cache_prefix_(bucket.client().location() + '\n'),
      ahead_(connections) {}

// Metadata and generations are no larger than the reply that would validate them.
bool Downloads::is_cached(const std::string& key) const {
  return cache_ && !key.ends_with(metadata_name) &&
         ('/' + key).find(concat('/', private_name)) == std::string::npos;
}

Downloads::Download Downloads::keep(const std::string& name, Piece piece, bool cached) {
  bytes_read_ += piece.bytes.size();
  const ByteView bytes = piece.bytes;
  if (cached) cache_->keep(name, piece.etag, piece.object_size, {&bytes, 1});
  return std::make_shared<Piece>(std::move(piece));
}

Downloads::Download Downloads::fetch_start(const std::string& key) {
  const std::string name = cache_prefix_ + key;
  const bool cached = is_cached(key);
  const std::shared_ptr<void> reserved = cached ? cache_->reserve(name) : nullptr;
  std::optional<Piece> kept = cached ? cache_->find(name) : std::nullopt;
  auto [kind, piece] = bucket_.get(key, {0, part_bytes}, kept ? kept->etag : "");
  if (kind == Bucket::Found::Kind::absent) return nullptr;
  if (kind == Bucket::Found::Kind::unchanged) return std::make_shared<Piece>(std::move(*kept));
  return keep(name, std::move(piece), cached);
}

// The name has the version, so a part in the cache needs no request.
Downloads::Download Downloads::fetch_part(const std::string& key, const std::string& etag,
                                          Run run) {
  const std::string name = cache_prefix_ + name_of_part(key, etag, run);
  const bool cached = is_cached(key);
  const std::shared_ptr<void> reserved = cached ? cache_->reserve(name) : nullptr;
  if (auto kept = cached ? cache_->find(name) : std::nullopt)
    return std::make_shared<Piece>(std::move(*kept));
  Piece piece = bucket_.get(key, run).piece;
  if (piece.etag == etag && piece.bytes.size() == run.size())
    return keep(name, std::move(piece), cached);
  throw Object::Replaced(concat("cannot read ",
                                quote("s3://" + bucket_.client().bucket() + '/' + key),
                                ": it was replaced or removed while it was being read"));
}

std::unique_ptr<Object> Downloads::open(const std::string& key, std::shared_ptr<void> owner) {
  Download start = ahead_.take(key + '\n', [&] { return fetch_start(key); });
  return start ? std::make_unique<Remote>(*this, key, std::move(start), std::move(owner)) : nullptr;
}

std::unique_ptr<Object> Downloads::open_in_parts(const std::string& key,
                                                 std::shared_ptr<void> owner) {
  std::optional<Piece> start = bucket_.probe(key);
  if (!start) return nullptr;
  return std::make_unique<Remote>(*this, key, std::make_shared<Piece>(std::move(*start)),
                                  std::move(owner));
}

std::unique_ptr<Object> Downloads::open_latest(const std::string& key, std::string& etag) {
  Download start = fetch_start(key);
  etag = start ? start->etag : "";
  return start ? std::make_unique<Remote>(*this, key, std::move(start), nullptr) : nullptr;
}

void Downloads::read_ahead(const std::string& key) {
  ahead_.start(key + '\n', [this, key] { return fetch_start(key); });
}

void Downloads::note_put(const std::string& key, const std::string& etag,
                         std::span<const ByteView> parts) {
  std::size_t size = 0;
  for (const ByteView part : parts) size += part.size();
  if (is_cached(key) && !etag.empty() && size <= part_bytes)
    cache_->keep(cache_prefix_ + key, etag, size, parts);
}

}  // namespace larder::detail::s3
