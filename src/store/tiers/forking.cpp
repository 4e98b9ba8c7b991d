// A store at a fork. Its memory is copied, and its threads and spill files look after themselves,
// which leaves what the home lacks.

#include "store/tiers/tiers.hpp"

namespace larder::detail {

ForkHook::Steps Tiers::fork_steps() {
  const auto for_each_tag = [this](void (Tag::*step)()) {
    if (!home_) return;
    for (const std::shared_ptr<Tag>& known : tags()) (*known.*step)();
  };
  return {.prepare = [for_each_tag] { for_each_tag(&Tag::prepare_fork); },
          .in_child =
              [this, for_each_tag] {
                rebalance_posted_ = false;
                waiting_.clear();
                for_each_tag(&Tag::inherit);
              }};
}

}  // namespace larder::detail
