#pragma once

#include <map>
#include <set>

#include "array/checkpoint/checkpoint.hpp"

namespace larder::detail {

/// What a writer must know of the checkpoints of one name. The process keeps a long one from each
/// checkpoint to the next, so that writing one does not cost a reading of all the others.
class CheckpointHistory {
 public:
  struct Saved {
    std::uint64_t sequence = 0;
    std::string folder;
    std::int64_t step = 0;

    auto operator<=>(const Saved&) const = default;
  };

  /// Reads every manifest.
  CheckpointHistory(Tiers& tiers, const std::string& name);
  /// Takes the one that was last given to `remember`, unless the folder has changed since.
  static std::optional<CheckpointHistory> recall(Tiers& tiers, const std::string& name);
  /// For one that has all the changes that were made to the folder.
  static void remember(Home& home, CheckpointHistory history);

  /// Null if there is none.
  const Saved* latest() const { return saved_.empty() ? nullptr : &*saved_.rbegin(); }

  /// Adds the latest, and drops those of its step and all but the `keep` latest. Returns the
  /// folders of those that were dropped, for the caller to remove.
  std::vector<std::string> add(const Saved& saved, std::size_t keep);

 private:
  bool is_current(const std::shared_ptr<Home>& home) const;

  std::string folder_;
  std::set<Saved> saved_;
  std::multimap<std::int64_t, Saved> by_step_;
  std::set<std::string> step_folders_;  ///< Those that are no checkpoint too.
  std::optional<std::uint64_t> seal_;
};

}  // namespace larder::detail
