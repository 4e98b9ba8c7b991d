// What a paged View does differently when ranks share it.

#include <larder/core/error.hpp>

#include "core/text.hpp"
#include "paged/paged_array.hpp"

namespace larder::detail {

void PagedArray::stamp_unpublished() {
  for (const Stamps own = traffic_->unpublished(); const auto& [generation, parts] : own.all()) {
    for (const Section& part : parts) traffic_->stamp(part, generation);
  }
  traffic_->take_unpublished();
}

void PagedArray::publish_local_stamps() {
  if (traffic_->unpublished().all().empty()) return;
  flush();
  stamp_unpublished();
}

void PagedArray::await(const Section& section, std::uint64_t generation) {
  if (generation == 0) return;
  if (share_ && !share_->owns(section)) publish_local_stamps();
  traffic_->wait(section, generation);
}

void PagedArray::hand_over(const Section& section) {
  if (!share_ || share_->owns(section)) return;
  flush(section);
  sync_array();
}

// No rank stamps anything until all have forgotten.
void PagedArray::forget_generations(Ranks& ranks, std::string_view purpose) {
  ranks.together(purpose, [&] { traffic_->take_unpublished(); });
  ranks.together(purpose, [&] {
    if (!share_ || ranks.is_first()) array().generations().erase_from_home();
    array().generations().forget();
    if (share_) share_->read_through_home.clear();
  });
}

void PagedArray::require_unshared(std::string_view action, std::string_view advice) const {
  if (!share_ || share_->is_alone()) return;
  throw UsageError(concat("cannot ", action, ' ', quote(name()), ", which ranks share; ", advice));
}

}  // namespace larder::detail
