// Handing a tag to a forked child.
//
// The parent's writes came first, so they must reach the home before any of the child's, and only
// the parent may send them.

#include <larder/core/error.hpp>

#include "core/text.hpp"
#include "store/blobs/tag.hpp"

namespace larder::detail {

void Tag::prepare_fork() noexcept {
  if (is_parents()) return;
  fork_obstacle_.clear();
  try {
    sync();
  } catch (const std::exception& error) {
    fork_obstacle_ = concat("the parent's writes could not be saved first: ", error.what());
  }
}

void Tag::inherit() noexcept {
  if (is_frozen_.exchange(false)) fork_obstacle_ = "the parent had just begun a checkpoint of it";
  if (fork_obstacle_.empty() && !backing()->is_finished())
    fork_obstacle_ = "the home does not have the array yet; call materialize before the fork";
  is_parents_ = !fork_obstacle_.empty();
  if (is_parents_) return;
  // What is unsaved now was written by another thread during the fork, so it has no order to keep.
  for (Stripe& stripe : stripes_) {
    for (auto& [name, entry] : stripe.entries) {
      if (!entry.unsaved.empty()) entry.unsaved = {};
    }
  }
}

void Tag::require_writable() const {
  if (!is_parents()) return;
  throw StoreError(
      concat("a forked child can only read ", quote(name_), ", because ", fork_obstacle_));
}

}  // namespace larder::detail
