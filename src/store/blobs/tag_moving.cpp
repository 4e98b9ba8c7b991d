// Scoring a tag's blobs, and moving them between tiers.

#include "store/blobs/tag.hpp"
#include "store/tiers/tiers.hpp"

namespace larder::detail {

void Tag::rescore(const BlobName& name, float score) {
  const Locked blob(*this, name);
  blob->score = score;
  blob->summoned = !blob->placed && tiers_.home();
}

void Tag::rescore(float score) {
  score_ = score;
  for (Stripe& stripe : stripes_) {
    const std::scoped_lock lock(stripe.mutex);
    for (auto& [name, entry] : stripe.entries) entry.score.reset();
  }
  if (!tiers_.home()) return;
  for (const BlobName& name : backing()->list()) {
    const Locked blob(*this, name);
    blob->summoned = !blob->placed;
  }
}

void Tag::prefetch(const BlobName& name, std::uint64_t when) {
  const Locked blob(*this, name);
  blob->wanted = when;
  blob->summoned = !blob->placed && tiers_.home();
}

std::vector<Tag::Standing> Tag::standings() {
  std::vector<Standing> all;
  for (Stripe& stripe : stripes_) {
    const std::scoped_lock lock(stripe.mutex);
    for (auto& [name, entry] : stripe.entries) {
      if (!std::exchange(entry.summoned, false) && !entry.placed) continue;
      all.push_back({.name = name,
                     .size = entry.placed ? entry.placed->version->size() : 0,
                     .footprint = entry.placed ? entry.placed->version->footprint() : 0,
                     .level = entry.placed ? &entry.placed->level : nullptr,
                     .score = entry.score.value_or(score_),
                     .wanted = entry.wanted});
    }
  }
  std::erase_if(all, [&](Standing& blob) {
    if (blob.level != nullptr) return false;
    const std::optional<std::size_t> size = backing()->size_of(blob.name);
    blob.size = size.value_or(0);
    return !size;
  });
  return all;
}

std::vector<std::pair<BlobName, std::size_t>> Tag::blobs_leaving(const Tier& tier) {
  std::vector<std::pair<BlobName, std::size_t>> leaving;
  for (Stripe& stripe : stripes_) {
    const std::scoped_lock lock(stripe.mutex);
    for (const auto& [name, entry] : stripe.entries) {
      if (entry.placed && entry.placed->level.tier.get() == &tier &&
          entry.placed->version->is_leaving())
        leaving.emplace_back(name, entry.placed->level.index);
    }
  }
  std::ranges::sort(leaving);
  return leaving;
}

bool Tag::move(const BlobName& name, Level* to, bool overfill) {
  if (to == nullptr) {
    refresh(name);
    return true;
  }
  const Locked blob(*this, name);
  if (!blob->placed) {
    const std::optional<Bytes> saved = tiers_.home() ? backing()->load(name) : std::nullopt;
    return saved && place_in(*to, *blob, {*saved});
  }
  Bytes buffer;
  const Found current(*blob->placed);
  // Rounding would part it from the home's copy, or from a snapshot's.
  const bool may_round = !tiers_.home() && blob->placed.use_count() == 1;
  return &blob->placed->level == to ||
         place_in(*to, *blob,
                  {current.bytes(buffer), nullptr, may_round ? blob->placed->rounding : Rounding()},
                  overfill);
}

}  // namespace larder::detail
