// Sending a tag's blobs to the home.

#include <set>
#include <thread>

#include "core/system/workers.hpp"
#include "store/blobs/tag.hpp"
#include "store/tiers/tiers.hpp"

namespace larder::detail {

void Tag::await_thaw() {
  while (is_frozen_) std::this_thread::sleep_for(std::chrono::microseconds(200));
}

std::unique_lock<Mutex> Tag::lock_saving(const BlobName& name) {
  const BlobName first = tiers_.home() ? backing()->group_of(name).front() : name;
  for (;; await_thaw()) {
    std::unique_lock lock(saving_[BlobName::Hash()(first) % saving_.size()]);
    if (!is_frozen_) return lock;
  }
}

// Writers go on meanwhile, in new versions.
void Tag::take_unsaved(const BlobName& name, Unsaved& taken) {
  for (const BlobName& member : backing()->group_of(name)) {
    const Locked blob(*this, member);
    if (blob->unsaved.empty()) continue;
    taken.versions.emplace_back(*blob->placed);
    const bool is_empty = taken.versions.back()->size() == 0;
    taken.changes.push_back({member, {}, is_empty ? std::vector<Run>(1) : blob->unsaved.all()});
    blob->unsaved = {};
    blob->saving = true;
  }
}

void Tag::send(Unsaved& taken) {
  std::deque<Bytes> buffers;
  for (std::size_t i = 0; i < taken.changes.size(); ++i)
    taken.changes[i].bytes = taken.versions[i].bytes(buffers.emplace_back());
  if (!taken.changes.empty()) backing()->save(taken.changes);
  end_saving(taken, true);
}

void Tag::end_saving(Unsaved& taken, bool is_saved) {
  for (const Backing::Change& change : taken.changes) {
    const Locked blob(*this, change.name);
    blob->saving = false;
    const std::size_t size = blob->placed->version->size();
    for (const Run run : is_saved ? std::vector<Run>() : change.runs) {
      if (run.end <= size) blob->unsaved.add({&run, 1}, size);
    }
    // The home has merged a patch with what other processes wrote, so it knows better.
    const bool outdone = !change.is_whole() || &blob->placed->level == tiers_.outbox();
    if (is_saved && outdone && blob->unsaved.empty()) blob->placed.reset();
  }
  taken = {};
}

// Needs the group's saving mutex.
void Tag::save_group(const BlobName& name) {
  Unsaved taken;
  try {
    take_unsaved(name, taken);
    send(taken);
  } catch (...) {
    end_saving(taken, false);
    throw;
  }
}

void Tag::save(const BlobName& name) {
  if (is_parents()) return;
  const std::unique_lock saving = lock_saving(name);
  save_group(name);
}

std::vector<BlobName> Tag::unsaved_groups(const std::vector<BlobName>& names) {
  std::vector<BlobName> groups;
  std::set<BlobName> covered;
  for (const BlobName& name : names) {
    if (covered.contains(name)) continue;
    if (const Locked blob(*this, name); blob->unsaved.empty() && !blob->saving) continue;
    groups.push_back(name);
    for (BlobName& member : backing()->group_of(name)) covered.insert(std::move(member));
  }
  return groups;
}

// On a disk, one blob that cannot be saved does not hold back the others. A service that is down
// would take its whole timeout for each.
void Tag::for_each_group(std::size_t count, const std::function<void(std::size_t)>& save_one) {
  const std::size_t threads =
      threads_for(backing()->group_bytes(), tiers_.home()->requests_at_once());
  (tiers_.home()->is_remote() ? in_parallel : try_all)(count, save_one, threads);
  tiers_.home()->flush();
}

void Tag::sync(const std::vector<BlobName>& names) {
  if (!tiers_.home() || is_parents()) return;
  await_thaw();
  const std::vector<BlobName> groups = unsaved_groups(names);
  for_each_group(groups.size(), [&](std::size_t i) { save(groups[i]); });
}

void Tag::sync() {
  if (!tiers_.home() || is_parents()) return;
  std::vector<BlobName> names = list();
  std::ranges::sort(names);
  sync(names);
  backing()->finish();
}

Tag::Freeze::Freeze(Tag& tag)
    : tiers_(tag.tiers_.shared_from_this()), tag_(tag.shared_from_this()) {
  tag.require_writable();
  while (tag.is_frozen_.exchange(true)) tag.await_thaw();
  try {
    for (Mutex& saving : tag.saving_) const std::scoped_lock has_ended(saving);
    std::vector<BlobName> names = tag.list();
    std::ranges::sort(names);
    for (const BlobName& name : tag.unsaved_groups(names))
      tag.take_unsaved(name, groups_.emplace_back());
  } catch (...) {
    thaw();
    throw;
  }
}

void Tag::Freeze::save() {
  tag_->for_each_group(groups_.size(), [&](std::size_t i) { tag_->send(groups_[i]); });
}

void Tag::Freeze::thaw() noexcept {
  for (Unsaved& group : groups_) tag_->end_saving(group, false);
  tag_->is_frozen_ = false;
}

bool Tag::is_wholly_unsaved(const BlobName& name) {
  const Locked blob(*this, name);
  return blob->placed && blob->unsaved.covers({0, blob->placed->version->size()});
}

void Tag::refresh(const BlobName& name) {
  const std::unique_lock saving = lock_saving(name);
  for (;; save_group(name)) {
    const Locked blob(*this, name);
    if (blob->unsaved.empty()) return blob->placed.reset();
    if (is_parents()) return;
  }
}

}  // namespace larder::detail
