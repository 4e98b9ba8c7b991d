#include "store/tiers/spill_file.hpp"

namespace larder::detail {

SpillFile::Slot SpillFile::take(std::size_t bytes) {
  free_outlived();
  Block* const run = runs_.take(bytes);
  if (run == nullptr) return {};
  return {run, run->offset, round_up(bytes, file_block), children_.forks()};
}

bool SpillFile::is_shared(const Slot& slot) const {
  return is_inherited() || children_.any_alive(slot.forks_before, children_.forks());
}

void SpillFile::give(const Slot& slot) noexcept {
  if (is_inherited()) return;
  free_outlived();
  if (!is_shared(slot)) return free(slot);
  try {
    const std::scoped_lock lock(mutex_);
    lent_[{slot.forks_before, children_.forks()}].push_back(slot);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it goes with the file.
  }
}

void SpillFile::free(const Slot& slot) noexcept {
  file_.discard(slot.offset, slot.bytes);
  runs_.give(slot.run);
}

void SpillFile::free_outlived() noexcept {
  const std::scoped_lock lock(mutex_);
  std::erase_if(lent_, [&](const auto& lent) {
    if (children_.any_alive(lent.first.first, lent.first.second)) return false;
    for (const Slot& slot : lent.second) free(slot);
    return true;
  });
}

}  // namespace larder::detail
