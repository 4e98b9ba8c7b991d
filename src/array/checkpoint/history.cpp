#include "array/checkpoint/history.hpp"

#include <larder/core/error.hpp>

#include "core/immortal.hpp"
#include "store/home/keys.hpp"

namespace larder::detail {
namespace {

// Of a few, each counts, and only reading them shows one that was damaged meanwhile.
constexpr std::size_t most_read_again = 8;
constexpr std::size_t most_remembered = 64;

struct Histories {
  Mutex mutex;
  /// By home and folder.
  std::map<std::pair<std::string, std::string>, CheckpointHistory> all;
};

std::set<std::string> step_folders_in(Home& home, const std::string& folder) {
  std::set<std::string> found;
  for (const auto& [name, is_folder] : home.list(folder)) {
    if (is_folder && name.starts_with(step_prefix)) found.insert(join(folder, name));
  }
  return found;
}

}  // namespace

CheckpointHistory::CheckpointHistory(Tiers& tiers, const std::string& name)
    : folder_(folder_of(name)) {
  for (const Checkpoint& each : Checkpoint::list(tiers, name)) {
    const Saved saved{each.manifest().sequence, each.folder(), each.manifest().step};
    saved_.insert(saved);
    by_step_.emplace(saved.step, saved);
  }
  if (saved_.size() >= most_read_again) step_folders_ = step_folders_in(*tiers.home(), folder_);
}

std::optional<CheckpointHistory> CheckpointHistory::recall(Tiers& tiers, const std::string& name) {
  auto& histories = immortal<Histories>();
  std::unique_lock lock(histories.mutex);
  const auto kept = histories.all.extract({tiers.home()->name(), folder_of(name)});
  lock.unlock();
  if (!kept || !kept.mapped().is_current(tiers.home())) return std::nullopt;
  return std::move(kept.mapped());
}

void CheckpointHistory::remember(Home& home, CheckpointHistory history) {
  if (history.saved_.size() <= most_read_again) return;
  history.seal_ = home.seal(history.folder_);
  auto& histories = immortal<Histories>();
  const std::scoped_lock lock(histories.mutex);
  if (histories.all.size() == most_remembered) histories.all.erase(histories.all.begin());
  std::pair key(home.name(), history.folder_);
  histories.all.insert_or_assign(std::move(key), std::move(history));
}

bool CheckpointHistory::is_current(const std::shared_ptr<Home>& home) const {
  const bool has_same_names = seal_ ? home->fingerprint_of(folder_) == seal_
                                    : step_folders_in(*home, folder_) == step_folders_;
  try {
    const auto found = has_same_names ? Checkpoint::at(home, latest()->folder) : std::nullopt;
    return found && found->manifest().sequence == latest()->sequence;
  } catch (const FormatError&) {
    return false;
  }
}

std::vector<std::string> CheckpointHistory::add(const Saved& saved, std::size_t keep) {
  std::vector<std::string> dropped;
  const auto drop = [&](auto indexed) {
    dropped.push_back(indexed->second.folder);
    step_folders_.erase(indexed->second.folder);
    saved_.erase(indexed->second);
    by_step_.erase(indexed);
  };
  while (by_step_.contains(saved.step)) drop(by_step_.find(saved.step));
  while (saved_.size() >= keep) {
    auto oldest = by_step_.lower_bound(saved_.begin()->step);
    while (oldest->second != *saved_.begin()) ++oldest;
    drop(oldest);
  }
  saved_.insert(saved);
  by_step_.emplace(saved.step, saved);
  step_folders_.insert(saved.folder);
  return dropped;
}

}  // namespace larder::detail
