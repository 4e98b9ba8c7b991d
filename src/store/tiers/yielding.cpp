#include "store/tiers/yielding.hpp"

#include <set>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/immortal.hpp"
#include "ledger/limits.hpp"
#include "store/tiers/tiers.hpp"

namespace larder::detail {
namespace {

std::atomic<std::size_t> elastic_bytes{0};
std::atomic<std::size_t> sized_bytes{0};

class TierYielder final : public Yielder {
 public:
  std::size_t yieldable(const Shortage& shortage) override {
    // An estimate takes nothing from a tier whose size the user gave.
    const std::size_t bytes =
        elastic_bytes + (shortage.cause == Shortage::estimate ? 0 : sized_bytes.load());
    return bytes != 0 && shortage.cause != Shortage::pool_limit &&
                   shortage.is_eased_by(ram_tier_request(0))
               ? bytes
               : 0;
  }

  bool give_way(const Shortage& shortage) override {
    if (yieldable(shortage) == 0) return false;
    const std::vector<std::shared_ptr<Tiers>> all = live_stores();
    std::set<const Tier*> asked;
    for (const bool is_elastic : {true, false}) {
      if (!is_elastic && shortage.cause == Shortage::estimate) break;
      for (const auto& store : all) {
        for (Tier* const tier : store->yielding_tiers()) {
          if (tier->is_elastic() == is_elastic && asked.insert(tier).second &&
              shrink(*tier, shortage.bytes, all))
            return true;
        }
      }
    }
    return false;
  }

  std::mutex mutex;
  std::set<Tiers*> stores;

 private:
  // Segments whose blobs are lent stay, so more are tried.
  static bool shrink(Tier& tier, std::size_t bytes,
                     const std::vector<std::shared_ptr<Tiers>>& all) {
    const auto move_out = [&] {
      for (const auto& store : all) store->move_out_of(tier);
    };
    for (bytes = std::max<std::size_t>(bytes, 1); tier.shrink(bytes, move_out) == 0;
         bytes = std::max(4 * bytes, 8 * MiB)) {
      if (bytes > elastic_bytes + sized_bytes) return false;
    }
    return true;
  }

  std::vector<std::shared_ptr<Tiers>> live_stores() {
    std::vector<std::shared_ptr<Tiers>> all;
    const std::scoped_lock lock(mutex);
    all.reserve(stores.size());
    for (Tiers* const store : stores) {
      if (std::shared_ptr<Tiers> alive = store->weak_from_this().lock())
        all.push_back(std::move(alive));
    }
    return all;
  }
};

struct TheYielder {
  TheYielder() { add_yielder(Yielder::Kind::tiers, instance); }
  std::shared_ptr<TierYielder> instance = std::make_shared<TierYielder>();
};

}  // namespace

void count_yieldable(bool is_elastic, std::ptrdiff_t bytes) noexcept {
  (is_elastic ? elastic_bytes : sized_bytes) += static_cast<std::size_t>(bytes);
}

void start_yielding(Tiers& store) {
  TierYielder& yielder = *immortal<TheYielder>().instance;
  const std::scoped_lock lock(yielder.mutex);
  yielder.stores.insert(&store);
}

void stop_yielding(Tiers& store) noexcept {
  TierYielder& yielder = *immortal<TheYielder>().instance;
  const std::scoped_lock lock(yielder.mutex);
  yielder.stores.erase(&store);
}

std::vector<Tier*> Tiers::yielding_tiers() const {
  std::vector<Tier*> found;
  for (const Level& level : levels_) {
    if (level.tier->takes_memory() && (home_ || !levels_.back().tier->takes_memory()))
      found.push_back(level.tier.get());
  }
  return found;
}

// A blob that finds no room, or whose move fails, stays where it is.
void Tiers::move_out_of(const Tier& tier) {
  if (std::ranges::none_of(levels_, [&](const Level& level) { return level.tier.get() == &tier; }))
    return;
  for (const std::shared_ptr<Tag>& tag : all_tags()) {
    for (const auto& [name, from] : tag->blobs_leaving(tier)) {
      for (std::size_t to = from + 1; to <= levels_.size(); ++to) {
        if (to < levels_.size() ? levels_[to].tier->takes_memory() : !home_) continue;
        try {
          if (!tag->move(name, to < levels_.size() ? &levels_[to] : nullptr, false)) continue;
          ++levels_[from].demotions;
          break;
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a later read or sync says it.
        }
      }
    }
  }
}

}  // namespace larder::detail
