#include <larder/store/store.hpp>

#include <algorithm>

#include "store/tiers/tiers.hpp"

namespace larder {
namespace {

using detail::BlobName;

Blob blob_of(detail::Bytes bytes) {
  const auto owner = std::make_shared<detail::Bytes>(std::move(bytes));
  return {{owner, owner->data()}, owner->size()};
}

// The blobs of a tag, which are an array's pages for as long as `array` lives. `blobs` is null for
// a tag that cannot have any.
struct OpenTag {
  OpenTag(const std::shared_ptr<detail::Tiers>& tiers, std::string_view tag, bool creates = false)
      : array(detail::use_saved_array(tiers, std::string(tag))),
        blobs(creates ? tiers->tag(std::string(tag)) : tiers->find_tag(std::string(tag))) {}

  std::shared_ptr<detail::OpenArray> array;
  std::shared_ptr<detail::Tag> blobs;
};

}  // namespace

void Store::put(std::string_view tag, std::string_view name,
                std::span<const std::byte> bytes) const {
  OpenTag(tiers_, tag, true).blobs->put(BlobName(name), bytes);
}

void Store::put(std::string_view tag, std::string_view name, std::span<const std::byte> bytes,
                double score) const {
  OpenTag(tiers_, tag, true).blobs->put(BlobName(name), bytes, detail::checked_score(score));
}

std::optional<Blob> Store::get(std::string_view tag, std::string_view name) const {
  const detail::ForkDelay delay;
  const auto [array, blobs] = OpenTag(tiers_, tag);
  if (!blobs) return std::nullopt;
  if (const detail::Found found = blobs->find(BlobName(name))) {
    if (found->memory() != nullptr) return Blob({found.lease(), found->memory()}, found->size());
    detail::Bytes copy;
    found.bytes(copy);
    return blob_of(std::move(copy));
  }
  auto saved = has_home() ? blobs->backing()->load(BlobName(name)) : std::nullopt;
  return saved ? std::optional(blob_of(std::move(*saved))) : std::nullopt;
}

std::vector<std::string> Store::list(std::string_view tag) const {
  const detail::ForkDelay delay;
  const auto [array, blobs] = OpenTag(tiers_, tag);
  if (!blobs) return {};
  std::vector<BlobName> all = blobs->list();
  if (has_home()) std::ranges::move(blobs->backing()->list(), std::back_inserter(all));
  std::vector<std::string> names(all.size());
  std::ranges::transform(all, names.begin(), &BlobName::text);
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

bool Store::erase(std::string_view tag, std::string_view name) const {
  const auto [array, blobs] = OpenTag(tiers_, tag);
  return blobs && blobs->erase(BlobName(name));
}

void Store::erase(std::string_view tag) const { tiers_->erase_tag(std::string(tag)); }

bool Store::has_home() const { return tiers_->home() != nullptr; }

void Store::sync() const { tiers_->sync(); }

void Store::rescore(std::string_view tag, std::string_view name, double score) const {
  tiers_->tag(std::string(tag))->rescore(BlobName(name), detail::checked_score(score));
  tiers_->rebalance_soon();
}

void Store::rescore(std::string_view tag, double score) const {
  tiers_->tag(std::string(tag))->rescore(detail::checked_score(score));
  tiers_->rebalance_soon();
}

void Store::prefetch(std::string_view tag, std::string_view name) const {
  tiers_->prefetch(*tiers_->tag(std::string(tag)), BlobName(name));
  tiers_->rebalance_soon();
}

void Store::settle() const { tiers_->settle(); }

std::vector<TierStats> Store::stats() const { return tiers_->stats(); }

}  // namespace larder
