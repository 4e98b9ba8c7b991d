#include "store/tiers/tiers.hpp"

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"
#include "store/home/groups.hpp"
#include "store/home/keys.hpp"
#include "store/tiers/yielding.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t outbox_bytes = 64 * MiB;

}  // namespace

float checked_score(double score) {
  if (score >= 0 && score <= 1) return static_cast<float>(score);
  throw UsageError(concat("a score is from 0 to 1, not ", score));
}

Tiers::Tiers(const std::vector<std::shared_ptr<Tier>>& tiers, std::shared_ptr<Home> home,
             const std::vector<std::optional<float>>& scores)
    : home_(std::move(home)) {
  const auto add = [&](std::shared_ptr<Tier> tier, float score) {
    Level& level = levels_.emplace_back();
    level.tier = std::move(tier);
    level.index = levels_.size() - 1;
    level.score = score;
  };
  for (std::size_t i = 0; i < tiers.size(); ++i) {
    const float above = i == 0 ? 1 : levels_.back().score;
    add(tiers[i], i < scores.size() && scores[i] ? *scores[i] : above / 2);
    if (levels_.back().score > above) {
      throw UsageError(concat("the tier ", tiers[i]->name(), " scores more than the one above it"));
    }
  }
  if (home_) add(make_ram_tier(outbox_bytes), 0);
  for (Tier* const tier : yielding_tiers()) tier->allow_yielding();
  start_yielding(*this);
}

Tiers::Tiers(std::shared_ptr<Levels> shared) : shared_levels_(std::move(shared)) {
  start_yielding(*this);
}

Tiers::~Tiers() {
  stop_yielding(*this);
  closing_ = true;
  try {
    mover_.wait_until_idle();
    sync();
  } catch (const std::exception& error) {
    say_and_fail_at_exit(concat("a store was closed with writes that are not in ", home_->name(),
                                ": ", error.what()));
  }
}

std::shared_ptr<Tag> Tiers::tag(const std::string& name) {
  const std::scoped_lock lock(tags_mutex_);
  const auto known = tags_.find(name);
  if (known != tags_.end()) return known->second;
  return tags_.emplace(name, std::make_shared<Tag>(*this, name)).first->second;
}

std::shared_ptr<Tag> Tiers::anonymous_tag(const std::string& label) {
  const std::shared_ptr<Tag> made(new Tag(*this, label), [this](Tag* ended) {
    const std::unique_ptr<Tag> owner(ended);
    const std::scoped_lock lock(tags_mutex_);
    anonymous_tags_.erase(ended);
  });
  const std::scoped_lock lock(tags_mutex_);
  anonymous_tags_[made.get()] = made;
  return made;
}

std::vector<std::shared_ptr<Tag>> Tiers::all_tags() {
  std::vector<std::shared_ptr<Tag>> all = tags();
  const std::scoped_lock lock(tags_mutex_);
  all.reserve(all.size() + anonymous_tags_.size());
  for (const auto& [address, weak] : anonymous_tags_) {
    if (std::shared_ptr<Tag> alive = weak.lock()) all.push_back(std::move(alive));
  }
  return all;
}

std::shared_ptr<Tag> Tiers::find_tag(const std::string& name) {
  if (home_) return tag(name);
  const std::scoped_lock lock(tags_mutex_);
  const auto known = tags_.find(name);
  return known != tags_.end() ? known->second : nullptr;
}

std::vector<std::shared_ptr<Tag>> Tiers::tags() {
  const std::scoped_lock lock(tags_mutex_);
  std::vector<std::shared_ptr<Tag>> all;
  all.reserve(tags_.size());
  for (const auto& [name, known] : tags_) all.push_back(known);
  return all;
}

void Tiers::erase_tag(const std::string& name) {
  while (const std::shared_ptr<Tag> known = find_tag(name)) {
    const std::scoped_lock lock(known->catalog_entry.mutex);
    if (known->catalog_entry.erased) continue;
    if (known->catalog_entry.users != 0) {
      throw UsageError(concat("cannot erase ", quote(name), " while its paged View is alive"));
    }
    known->clear();
    if (home_) {
      const std::string folder = folder_of(name);
      if (is_zarr_node(*home_, folder)) abandon_consolidated(groups_above({home_, folder}));
      remove_tag_folder(*home_, folder);
    }
    return forget(*known);
  }
}

void Tiers::forget(Tag& known) {
  known.clear();
  known.catalog_entry.erased = true;
  known.catalog_entry.array.reset();
  const std::scoped_lock lock(tags_mutex_);
  tags_.erase(known.name());
}

bool Tiers::is_in_memory() const {
  return levels_.front().tier->is_memory() && std::ranges::all_of(levels_, [](const Level& level) {
           return level.tier->is_memory() || level.used == 0;
         });
}

bool Tiers::packs() const {
  return std::ranges::any_of(levels_, [](const Level& level) { return level.tier->packs(); });
}

bool Tiers::has_room_unrounded(std::size_t bytes) const {
  return home_ || bytes <= levels_.back().room();
}

void Tiers::sync() {
  if (!home_) return;
  const std::vector<std::shared_ptr<Tag>> all = tags();
  try_all(all.size(), [&](std::size_t i) { all[i]->sync(); });
}

// Without a home, tiers that a blob does not merit are better than a failure.
Level* Tiers::choice(float score, std::size_t rank) {
  std::size_t merited = 0;
  while (merited < levels_.size() && levels_[merited].score > score) ++merited;
  if (merited + rank < levels_.size()) return &levels_[merited + rank];
  return !home_ && rank < levels_.size() ? &levels_[levels_.size() - 1 - rank] : nullptr;
}

std::string Tiers::describe_full(std::size_t bytes) const {
  std::string text;
  for (const Level& level : levels_) {
    if (bytes <= level.room() && level.tier->takes_memory())
      text += concat("tier ", level.tier->name(), " has met the host's memory limit at ",
                     format_size(level.used), "; ");
    if (bytes <= level.room()) continue;
    text += concat("tier ", level.tier->name(), " is full, with ", format_size(level.used), " of ",
                   format_size(level.tier->capacity()), " used; ");
  }
  return text;
}

// The wait lets a page gather its patches, and a shard its pages.
void Tiers::write_behind(const std::shared_ptr<Tag>& tag, const BlobName& name) {
  const std::scoped_lock lock(waiting_mutex_);
  waiting_[{tag.get(), name}] = tag;
  if (outbox()->used < outbox_bytes / 4) return;
  for (auto& [key, owner] : std::exchange(waiting_, {})) {
    writers_.post([blob = key.second, weak = std::move(owner)] {
      try {
        if (const auto alive = weak.lock()) alive->save(blob);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it stays unsaved, for `sync`.
      }
    });
  }
}

void Tiers::rebalance_soon() {
  if (rebalance_posted_.exchange(true)) return;
  const bool posted = mover_.post([this] {
    rebalance_posted_ = false;
    rebalance();
  });
  if (!posted) rebalance_posted_ = false;
}

void Tiers::settle() {
  const std::array all{&mover_, &writers_};
  try_all(all.size(), [&](std::size_t i) { all[i]->wait(); });
}

void Tiers::pin(const Pinner& pinner) {
  for (const Level& level : levels_) level.tier->pin(pinner);
}

std::vector<TierStats> Tiers::stats() const {
  std::vector<TierStats> all;
  all.reserve(levels_.size());
  for (const Level& level : levels_) {
    all.push_back({.name = level.tier->name(),
                   .capacity = level.tier->capacity(),
                   .used = level.used,
                   .blobs = level.blobs,
                   .bytes_read = level.bytes_read,
                   .bytes_written = level.bytes_written,
                   .score = level.score,
                   .promotions = level.promotions,
                   .demotions = level.demotions,
                   .unpacked = level.unpacked,
                   .packing = level.tier->packing()});
  }
  if (home_) {
    all.back().name = home_->name();
    all.back().capacity = unlimited;
    all.back().bytes_read = home_->bytes_read;
    all.back().bytes_written = home_->bytes_written;
  }
  return all;
}

}  // namespace larder::detail
