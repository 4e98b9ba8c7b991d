#include "paged/distributed/shared_array.hpp"

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {

void publish_local_stamps(PagedArray& view) {
  if (view.generations().unpublished().all().empty()) return;
  // What loops stamped went to the store with their window, and a Pager may wait for the caller.
  if (!view.residence().is_with_pagers()) view.flush();
  view.generations().publish();
}

void await_generation(PagedArray& view, const Section& section, std::uint64_t generation) {
  if (generation == 0) return;
  if (view.share() != nullptr && !view.share()->owns(section)) publish_local_stamps(view);
  view.generations().wait(section, generation);
}

void hand_over(PagedArray& view, const Section& section) {
  if (view.share() == nullptr || view.share()->owns(section)) return;
  view.flush(section);
  view.sync_array();
}

// No rank stamps anything until all have forgotten.
void forget_generations(PagedArray& view, Ranks& ranks, std::string_view purpose) {
  ranks.together(purpose, [&] { view.generations().take_unpublished(); });
  ranks.together(purpose, [&] {
    if (view.share() == nullptr || ranks.is_first()) view.array().generations().erase_from_home();
    view.array().generations().forget();
    if (view.share() != nullptr) view.share()->read_through_home.clear();
  });
}

void require_unshared(PagedArray& view, std::string_view action, std::string_view advice) {
  if (view.share() == nullptr || view.share()->is_alone()) return;
  throw UsageError(
      concat("cannot ", action, ' ', quote(view.name()), ", which ranks share; ", advice));
}

}  // namespace larder::detail
