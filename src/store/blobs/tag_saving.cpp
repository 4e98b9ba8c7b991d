// Sending a tag's blobs to the home.

#include <set>

#include "core/system/workers.hpp"
#include "store/blobs/tag.hpp"
#include "store/tiers/tiers.hpp"

namespace larder::detail {

Mutex& Tag::saving_mutex(const BlobName& name) {
  const BlobName first = tiers_.home() ? backing()->group_of(name).front() : name;
  return saving_[BlobName::Hash()(first) % saving_.size()];
}

// Needs the group's saving mutex. Writers go on meanwhile, in new versions.
void Tag::save_group(const BlobName& name) {
  const std::shared_ptr<Backing> home = backing();
  std::vector<Backing::Change> changes;
  std::vector<Found> versions;
  std::deque<Bytes> buffers;
  const auto finish = [&](bool saved) {
    for (const Backing::Change& change : changes) {
      const Locked blob(*this, change.name);
      blob->saving = false;
      const std::size_t size = blob->placed->version->size();
      for (const Run run : saved ? std::vector<Run>() : change.runs) {
        if (run.end <= size) blob->unsaved.add(run);
      }
      // The home has merged a patch with what other processes wrote, so it knows better.
      const bool outdone = !change.is_whole() || &blob->placed->level == tiers_.outbox();
      if (saved && outdone && blob->unsaved.empty()) blob->placed.reset();
    }
  };
  try {
    for (const BlobName& member : home->group_of(name)) {
      const Locked blob(*this, member);
      if (blob->unsaved.empty()) continue;
      versions.emplace_back(*blob->placed);
      const bool is_empty = versions.back()->size() == 0;
      changes.push_back({member, {}, is_empty ? std::vector<Run>(1) : blob->unsaved.all()});
      blob->unsaved = {};
      blob->saving = true;
    }
    for (std::size_t i = 0; i < changes.size(); ++i) {
      changes[i].bytes = versions[i].bytes(buffers.emplace_back());
    }
    if (!changes.empty()) home->save(changes);
  } catch (...) {
    finish(false);
    throw;
  }
  finish(true);
}

void Tag::save(const BlobName& name) {
  if (is_parents()) return;
  const std::scoped_lock saving(saving_mutex(name));
  save_group(name);
}

// On a disk, one blob that cannot be saved does not hold back the others.
void Tag::sync(const std::vector<BlobName>& names) {
  if (!tiers_.home() || is_parents()) return;
  std::vector<BlobName> groups;
  std::set<BlobName> covered;
  for (const BlobName& name : names) {
    if (covered.contains(name)) continue;
    if (const Locked blob(*this, name); blob->unsaved.empty() && !blob->saving) continue;
    groups.push_back(name);
    for (BlobName& member : backing()->group_of(name)) covered.insert(std::move(member));
  }
  const auto save_one = [&](std::size_t i) { save(groups[i]); };
  const std::size_t threads =
      threads_for(backing()->group_bytes(), tiers_.home()->requests_at_once());
  // A service that is down would take its whole timeout for each blob.
  (tiers_.home()->is_remote() ? in_parallel : try_all)(groups.size(), save_one, threads);
  tiers_.home()->flush();
}

void Tag::sync() {
  if (!tiers_.home() || is_parents()) return;
  std::vector<BlobName> names = list();
  std::ranges::sort(names);
  sync(names);
  backing()->finish();
}

bool Tag::is_wholly_unsaved(const BlobName& name) {
  const Locked blob(*this, name);
  return blob->placed && blob->unsaved.covers({0, blob->placed->version->size()});
}

void Tag::refresh(const BlobName& name) {
  const std::scoped_lock saving(saving_mutex(name));
  for (;; save_group(name)) {
    const Locked blob(*this, name);
    if (blob->unsaved.empty()) return blob->placed.reset();
    if (is_parents()) return;
  }
}

}  // namespace larder::detail
