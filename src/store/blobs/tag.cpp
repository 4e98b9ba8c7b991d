// Finding and changing a tag's blobs.

#include "store/blobs/tag.hpp"

#include <cstring>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"
#include "store/tiers/tiers.hpp"

namespace larder::detail {

Tag::Locked::Locked(Tag& tag, const BlobName& blob_name)
    : name(blob_name),
      stripe_(tag.stripe_of(name)),
      lock_(stripe_.mutex),
      entry_(stripe_.entries[name]) {}

Tag::Locked::~Locked() {
  if (!entry_.placed && !entry_.score && !entry_.summoned) stripe_.entries.erase(name);
}

void Tag::Patch::apply_to(std::byte* blob) const {
  for (const Run run : runs) {
    std::memcpy(blob + run.begin, bytes + (run.begin - runs.front().begin), run.size());
  }
}

Tag::Tag(Tiers& tiers, std::string name) : tiers_(tiers), name_(std::move(name)) {
  set_backing(nullptr);
}

std::shared_ptr<Backing> Tag::backing() const {
  const std::scoped_lock lock(backing_mutex_);
  return backing_;
}

void Tag::set_backing(std::shared_ptr<Backing> backing) {
  if (!backing && tiers_.home()) backing = make_blob_backing(tiers_.home(), name_);
  const std::scoped_lock lock(backing_mutex_);
  backing_.swap(backing);
}

Found Tag::find(const BlobName& name) {
  Stripe& stripe = stripe_of(name);
  const std::scoped_lock lock(stripe.mutex);
  const auto blob = stripe.entries.find(name);
  if (blob == stripe.entries.end() || !blob->second.placed) return {};
  blob->second.wanted = 0;
  return Found(*blob->second.placed);
}

bool Tag::has_in_memory(const BlobName& name) {
  Stripe& stripe = stripe_of(name);
  const std::unique_lock lock(stripe.mutex, std::try_to_lock);
  if (!lock) return false;
  const auto blob = stripe.entries.find(name);
  return blob != stripe.entries.end() && blob->second.placed &&
         blob->second.placed->version->memory() != nullptr;
}

std::vector<BlobName> Tag::list() {
  std::vector<BlobName> names;
  for (Stripe& stripe : stripes_) {
    const std::scoped_lock lock(stripe.mutex);
    for (const auto& [name, entry] : stripe.entries) {
      if (entry.placed) names.push_back(name);
    }
  }
  return names;
}

bool Tag::place_in(Level& level, Entry& entry, const Content& content, bool overfill) {
  const bool succeeds = entry.placed.use_count() == 1 && &entry.placed->level == &level;
  const std::size_t inheritable = succeeds ? entry.placed->counted : 0;
  std::shared_ptr<Version> version = level.index == 0 ? content.draft : nullptr;
  if (level.tier->packs()) {
    const bool is_last = &level == &tiers_.levels()->back();
    version = level.tier->pack(content.bytes, {element_, content.rounding,
                                               overfill ? unlimited : level.room() + inheritable,
                                               content.insists || is_last});
    if (!version) return false;
  }
  const std::size_t bytes = version ? version->footprint() : content.bytes.size();
  const std::size_t inherited = std::min(inheritable, bytes);
  if (overfill) level.used += bytes - inherited;
  if (!overfill && !level.reserve(bytes - inherited)) return false;
  std::shared_ptr<Placed> placed;
  try {
    if (version) {
      level.bytes_written += content.bytes.size();
    } else if ((version = level.tier->allocate(bytes))) {
      level.write(*version, 0, content.bytes);
    }
    if (version)
      placed = std::make_shared<Placed>(level, version, bytes,
                                        level.tier->packs() ? Rounding() : content.rounding);
  } catch (...) {
    level.used -= bytes - inherited;
    throw;
  }
  if (!placed) {
    level.used -= bytes - inherited;
    return false;
  }
  if (succeeds) entry.placed->counted -= inherited;
  entry.placed = std::move(placed);
  level.note_score(entry.score.value_or(score_));
  return true;
}

// A tier that is full or fails passes the blob on to the next. If all have, and there is no home,
// one that packs takes it after all, however little it gains.
bool Tag::place(Locked& blob, Content content, std::string& obstacles) {
  const float score = blob->score.value_or(score_);
  for (std::size_t choice = 0; Level* const level = tiers_.choice(score, choice); ++choice) {
    if (content.insists && (!level->tier->packs() || level == &tiers_.levels()->back())) continue;
    try {
      if (place_in(*level, *blob, content)) return true;
      if (level->lowest < score && level != tiers_.outbox()) tiers_.rebalance_soon();
    } catch (const std::exception& error) {
      obstacles += concat(error.what(), "; ");
    }
  }
  return !tiers_.home() && !std::exchange(content.insists, true) && place(blob, content, obstacles);
}

void Tag::note_unsaved(Locked& blob, std::span<const Run> runs) {
  if (!tiers_.home()) return;
  const std::size_t size = blob->placed->version->size();
  if (runs.front().size() == size) blob->unsaved = {};  // The old version may have been longer.
  blob->unsaved.add(runs, size);
  if (&blob->placed->level == tiers_.outbox()) tiers_.write_behind(shared_from_this(), blob.name);
}

std::shared_ptr<Version> Tag::unshared_version(const Entry& entry, std::size_t size) {
  if (entry.placed.use_count() != 1 || entry.placed->version.use_count() != 1) return nullptr;
  // The copies order this thread after the readers and snapshots that have let go.
  const std::shared_ptr<Placed> placed = entry.placed;
  const bool suits = placed->version->size() == size && !placed->version->is_sealed();
  return suits ? placed->version : nullptr;
}

bool Tag::patch_in_place(Entry& entry, const Patch& patch) {
  const std::shared_ptr<Version> version = unshared_version(entry, patch.size);
  if (!version || (patch.runs.size() > 1 && version->memory() == nullptr)) return false;
  for (const Run run : patch.runs) {
    entry.placed->level.write(*version, run.begin,
                              {patch.bytes + (run.begin - patch.runs.front().begin), run.size()});
  }
  entry.placed->rounding = patch.rounding;
  return true;
}

// Without an `origin`, the patch is a whole new version.
void Tag::change(const BlobName& name, const Patch& patch, const Origin& origin,
                 const std::shared_ptr<Version>& draft) {
  require_writable();
  const bool whole = patch.runs.front().size() == patch.size;
  for (std::unique_lock<Mutex> saving;; saving = lock_saving(name)) {
    Locked blob(*this, name);
    if (origin && patch_in_place(*blob, patch)) return note_unsaved(blob, patch.runs);
    Bytes patched(whole ? 0 : patch.size);
    if (!whole) {
      const Found current = blob->placed ? Found(*blob->placed) : Found();
      if (current && current->size() != patch.size) {
        throw StoreError(concat("the blob ", quote(name.text()), " of ", quote(name_), " has ",
                                current->size(), " bytes, not ", patch.size));
      }
      current ? current.read(0, patched) : origin(patched);
      patch.apply_to(patched.data());
    }
    const ByteView bytes = whole ? ByteView(patch.bytes, patch.size) : ByteView(patched);
    std::string obstacles;
    // The home is sent only what was written, so it would not see the rest being rounded.
    const bool may_round = whole || !tiers_.home() || blob->unsaved.covers({0, patch.size});
    if (place(blob, {bytes, draft, may_round ? patch.rounding : Rounding()}, obstacles))
      return note_unsaved(blob, patch.runs);
    if (!tiers_.home()) {
      throw StoreError(concat("cannot store ", format_size(bytes.size()), " as the blob ",
                              quote(name.text()), " of ", quote(name_), ": ", obstacles,
                              tiers_.describe_full(bytes.size()),
                              "make room, or give the store a larger tier"));
    }
    // The writer pays for the home itself, after any save of an older version has ended.
    if (!saving) continue;
    UnsavedBytes runs = whole ? UnsavedBytes() : blob->unsaved;
    runs.add(patch.runs, patch.size);
    const Backing::Change saved{name, bytes, whole ? std::vector{patch.runs.front()} : runs.all()};
    backing()->save({&saved, 1});
    blob->placed.reset();
    blob->unsaved = {};
    return;
  }
}

void Tag::put(const BlobName& name, ByteView bytes, std::optional<float> score) {
  const ForkDelay delay;
  if (tiers_.home()) backing()->check(name, bytes.size());
  if (score) Locked(*this, name)->score = score;
  const Run all{0, bytes.size()};
  change(name, {bytes.size(), {&all, 1}, bytes.data()}, nullptr, nullptr);
}

void Tag::patch(const BlobName& name, const Patch& patch, const Origin& origin) {
  change(name, patch, origin, nullptr);
}

bool Tag::patch_memory(const BlobName& name, const Patch& patch,
                       const std::function<void(std::byte*)>& write) {
  require_writable();
  Locked blob(*this, name);
  const std::shared_ptr<Version> version = unshared_version(*blob, patch.size);
  if (!version || version->memory() == nullptr) return false;
  write(version->memory());
  blob->placed->rounding = patch.rounding;
  std::size_t written = 0;
  for (const Run run : patch.runs) written += run.size();
  blob->placed->level.bytes_written += written;
  note_unsaved(blob, patch.runs);
  return true;
}

std::shared_ptr<Version> Tag::draft(const BlobName& name, std::size_t size) {
  const Locked blob(*this, name);
  const Level& first = *tiers_.choice(blob->score.value_or(score_), 0);
  if (first.index != 0 || !first.tier->is_memory()) return nullptr;
  const bool succeeds = blob->placed && &blob->placed->level == &first;
  if (!succeeds && size > first.room()) return nullptr;
  auto version = first.tier->allocate(size);
  return version && version->pinned() ? version : nullptr;
}

void Tag::commit(const BlobName& name, const std::shared_ptr<Version>& draft,
                 const Rounding& rounding) {
  const Run all{0, draft->size()};
  change(name, {draft->size(), {&all, 1}, draft->memory(), rounding}, nullptr, draft);
}

bool Tag::erase(const BlobName& name) {
  require_writable();
  const std::unique_lock saving = lock_saving(name);
  const Locked blob(*this, name);
  const bool was_saved = tiers_.home() && backing()->remove(name);
  return std::exchange(*blob, {}).placed || was_saved;
}

void Tag::clear() {
  await_thaw();
  for (const BlobName& name : list()) {
    const std::unique_lock saving = lock_saving(name);
    *Locked(*this, name) = {};
  }
}

void Tag::share(const BlobName& name, Tag& other, const BlobName& as) {
  Entry entry = *Locked(*this, name);
  *Locked(other, as) = std::move(entry);
}

void Tag::share_with(Tag& other) {
  for (std::size_t i = 0; i < stripes_.size(); ++i) {
    const std::scoped_lock lock(stripes_[i].mutex, other.stripes_[i].mutex);
    other.stripes_[i].entries = stripes_[i].entries;
  }
  other.score_ = score_.load();
}

void Tag::lend_to(Tag& other) {
  for (const BlobName& name : list()) {
    const Entry entry = *Locked(*this, name);
    if (entry.placed)
      Locked(other, name)->placed =
          std::make_shared<Placed>(entry.placed->level, entry.placed->version, 0);
  }
}

}  // namespace larder::detail
