#include "store/home/lock_trial.hpp"

namespace larder::detail {

void try_locks_together(Ranks& ranks, std::string_view purpose, Home& home) {
  if (ranks.size() == 1) return;
  const Home::TrialLock trial = ranks.is_first() ? home.take_trial_lock() : Home::TrialLock();
  const std::string key = ranks.broadcast(purpose, trial.key, 0);
  if (key.empty()) return;
  const bool is_kept_out = ranks.is_first() || !home.gets_past_lock(key);
  if (ranks.least(purpose, is_kept_out ? 1 : 0) == 0) home.distrust_locks();
}

}  // namespace larder::detail
