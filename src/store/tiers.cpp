#include "store/tiers.hpp"

#include <algorithm>
#include <cstring>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

template <class Action>
void in_tier(const Level& level, const Action& action) {
  try {
    action();
  } catch (const StoreError& error) {
    throw StoreError(concat("tier ", level.tier->name(), ": ", error.what()));
  }
}

bool reserve(Level& level, std::size_t bytes) {
  std::size_t used = level.used.load();
  while (bytes <= level.tier->capacity() - used) {
    if (level.used.compare_exchange_weak(used, used + bytes)) return true;
  }
  return false;
}

}  // namespace

Tiers::Tiers(const std::vector<std::shared_ptr<Tier>>& tiers) {
  for (const auto& tier : tiers) levels_.emplace_back().tier = tier;
}

void Tiers::Found::read(std::size_t offset, std::span<std::byte> bytes) const {
  in_tier(*level_, [&] { version_->read(offset, bytes); });
  level_->bytes_read += bytes.size();
}

Tiers::Lease Tiers::Found::lease() const {
  level_->bytes_read += version_->size();
  return version_;
}

Tiers::Stripe& Tiers::stripe_of(const BlobKey& key) {
  const std::hash<std::string> hash;
  return stripes_[(hash(key.tag) * 31 + hash(key.name)) % stripes_.size()];
}

Tiers::Found Tiers::find(const BlobKey& key) {
  Stripe& stripe = stripe_of(key);
  const std::scoped_lock lock(stripe.mutex);
  const auto blob = stripe.blobs.find(key);
  return blob != stripe.blobs.end() ? blob->second : Found();
}

// A tier that is full or fails passes the blob on to the next.
void Tiers::replace(Stripe& stripe, const BlobKey& key, std::span<const std::byte> bytes,
                    const std::shared_ptr<Version>& draft) {
  Found& current = stripe.blobs[key];
  std::string obstacles;
  for (Level& level : levels_) {
    const std::size_t inherited =
        current.level_ == &level ? std::min(current->size(), bytes.size()) : 0;
    std::string obstacle;
    if (reserve(level, bytes.size() - inherited)) {
      std::shared_ptr<Version> version = &level == &levels_.front() ? draft : nullptr;
      try {
        if (!version && (version = level.tier->allocate(bytes.size()))) {
          in_tier(level, [&] { version->write(0, bytes); });
        }
      } catch (const std::exception& error) {
        version = nullptr;
        obstacle = error.what();
      }
      if (version) {
        if (current) {
          current.level_->used -= current->size() - inherited;
          --current.level_->blobs;
        }
        ++level.blobs;
        level.bytes_written += bytes.size();
        current.version_ = std::move(version);
        current.level_ = &level;
        return;
      }
      level.used -= bytes.size() - inherited;
    }
    if (obstacle.empty()) {
      obstacle = concat("tier ", level.tier->name(), " is full, with ", format_size(level.used),
                        " of ", format_size(level.tier->capacity()), " used");
    }
    obstacles += obstacle + "; ";
  }
  if (!current) stripe.blobs.erase(key);
  throw StoreError(concat("cannot store ", format_size(bytes.size()), " as the blob ",
                          quote(key.name), " of ", quote(key.tag), ": ", obstacles,
                          "make room, or give the store a larger tier"));
}

void Tiers::put(const BlobKey& key, std::span<const std::byte> bytes) {
  Stripe& stripe = stripe_of(key);
  const std::scoped_lock lock(stripe.mutex);
  replace(stripe, key, bytes, nullptr);
}

void Tiers::patch(const BlobKey& key, std::size_t size, std::size_t offset,
                  std::span<const std::byte> bytes, const Origin& origin) {
  Stripe& stripe = stripe_of(key);
  const std::scoped_lock lock(stripe.mutex);
  const auto blob = stripe.blobs.find(key);
  // The copy orders this thread after the readers that have let go of the version.
  const bool unshared = blob != stripe.blobs.end() && blob->second.version_.use_count() == 1;
  const Found current = blob != stripe.blobs.end() ? blob->second : Found();
  if (unshared && current->size() == size) {
    in_tier(*current.level_, [&] { current.version_->write(offset, bytes); });
    current.level_->bytes_written += bytes.size();
    return;
  }
  if (bytes.size() == size) {
    replace(stripe, key, bytes, nullptr);
    return;
  }
  if (current && current->size() != size) {
    throw StoreError(concat("the blob ", quote(key.name), " of ", quote(key.tag), " has ",
                            current->size(), " bytes, not ", size));
  }
  std::vector<std::byte> whole(size);
  if (current) {
    current.read(0, whole);
  } else {
    origin(whole);
  }
  std::memcpy(whole.data() + offset, bytes.data(), bytes.size());
  replace(stripe, key, whole, nullptr);
}

std::shared_ptr<Version> Tiers::draft(const BlobKey& key, std::size_t size) {
  const Level& first = levels_.front();
  if (!first.tier->is_memory()) return nullptr;
  if (size > first.tier->capacity() - first.used && find(key).level_ != &first) return nullptr;
  auto version = first.tier->allocate(size);
  return version && version->pinned() ? version : nullptr;
}

void Tiers::commit(const BlobKey& key, const std::shared_ptr<Version>& draft) {
  Stripe& stripe = stripe_of(key);
  const std::scoped_lock lock(stripe.mutex);
  replace(stripe, key, {draft->memory(), draft->size()}, draft);
}

bool Tiers::erase(const BlobKey& key) {
  Stripe& stripe = stripe_of(key);
  const std::scoped_lock lock(stripe.mutex);
  const auto blob = stripe.blobs.extract(key);
  if (blob.empty()) return false;
  blob.mapped().level_->used -= blob.mapped()->size();
  --blob.mapped().level_->blobs;
  return true;
}

std::vector<std::string> Tiers::list(const std::string& tag) {
  std::vector<std::string> names;
  for (Stripe& stripe : stripes_) {
    const std::scoped_lock lock(stripe.mutex);
    for (auto blob = stripe.blobs.lower_bound({tag, ""});
         blob != stripe.blobs.end() && blob->first.tag == tag; ++blob) {
      names.push_back(blob->first.name);
    }
  }
  std::ranges::sort(names);
  return names;
}

std::shared_ptr<const void> Tiers::claim(const std::string& tag) {
  const std::scoped_lock lock(claims_mutex_);
  if (claims_.contains(tag) || !list(tag).empty()) return nullptr;
  auto token = std::make_shared<const char>();
  claims_[tag] = token;
  return token;
}

void Tiers::erase_tag(const std::string& tag) {
  const std::scoped_lock lock(claims_mutex_);
  if (const auto claim = claims_.find(tag); claim != claims_.end() && !claim->second.expired()) {
    throw UsageError(concat("cannot erase ", quote(tag), " while its paged View is alive"));
  }
  for (std::string& name : list(tag)) erase({tag, std::move(name)});
  claims_.erase(tag);
}

void Tiers::pin(const Pinner& pinner) {
  for (const Level& level : levels_) level.tier->pin(pinner);
}

std::vector<TierStats> Tiers::stats() const {
  std::vector<TierStats> all;
  all.reserve(levels_.size());
  for (const Level& level : levels_) {
    all.push_back({.name = level.tier->name(),
                   .capacity = level.tier->capacity(),
                   .used = level.used,
                   .blobs = level.blobs,
                   .bytes_read = level.bytes_read,
                   .bytes_written = level.bytes_written});
  }
  return all;
}

}  // namespace larder::detail
