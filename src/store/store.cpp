#include <larder/store/store.hpp>

#include <algorithm>

#include "store/tiers/tiers.hpp"

namespace larder {
namespace {

Blob blob_of(detail::Bytes bytes) {
  const auto owner = std::make_shared<detail::Bytes>(std::move(bytes));
  return {{owner, owner->data()}, owner->size()};
}

// The blobs of a tag. `blobs` is null for one that cannot have any.
struct Visit {
  Visit(const std::shared_ptr<detail::Tiers>& tiers, std::string_view tag, bool creates = false)
      : tenant(detail::visit_tenant(tiers, std::string(tag))),
        blobs(creates ? tiers->tag(std::string(tag)) : tiers->find_tag(std::string(tag))) {}

  std::shared_ptr<void> tenant;
  std::shared_ptr<detail::Tag> blobs;
};

}  // namespace

void Store::put(std::string_view tag, std::string_view name,
                std::span<const std::byte> bytes) const {
  Visit(tiers_, tag, true).blobs->put(std::string(name), bytes);
}

void Store::put(std::string_view tag, std::string_view name, std::span<const std::byte> bytes,
                double score) const {
  Visit(tiers_, tag, true).blobs->put(std::string(name), bytes, detail::checked_score(score));
}

std::optional<Blob> Store::get(std::string_view tag, std::string_view name) const {
  const auto [tenant, blobs] = Visit(tiers_, tag);
  if (!blobs) return std::nullopt;
  if (const detail::Found found = blobs->find(std::string(name))) {
    if (found->memory() != nullptr) return Blob({found.lease(), found->memory()}, found->size());
    detail::Bytes copy;
    found.bytes(copy);
    return blob_of(std::move(copy));
  }
  auto saved = has_home() ? blobs->backing()->load(std::string(name)) : std::nullopt;
  return saved ? std::optional(blob_of(std::move(*saved))) : std::nullopt;
}

std::vector<std::string> Store::list(std::string_view tag) const {
  const auto [tenant, blobs] = Visit(tiers_, tag);
  if (!blobs) return {};
  std::vector<std::string> names = blobs->list();
  if (has_home()) std::ranges::move(blobs->backing()->list(), std::back_inserter(names));
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

bool Store::erase(std::string_view tag, std::string_view name) const {
  const auto [tenant, blobs] = Visit(tiers_, tag);
  return blobs && blobs->erase(std::string(name));
}

void Store::erase(std::string_view tag) const { tiers_->erase_tag(std::string(tag)); }

bool Store::has_home() const { return tiers_->home() != nullptr; }

void Store::sync() const { tiers_->sync(); }

void Store::rescore(std::string_view tag, std::string_view name, double score) const {
  tiers_->tag(std::string(tag))->rescore(std::string(name), detail::checked_score(score));
  tiers_->rebalance_soon();
}

void Store::rescore(std::string_view tag, double score) const {
  tiers_->tag(std::string(tag))->rescore(detail::checked_score(score));
  tiers_->rebalance_soon();
}

void Store::prefetch(std::string_view tag, std::string_view name) const {
  tiers_->prefetch(*tiers_->tag(std::string(tag)), std::string(name));
  tiers_->rebalance_soon();
}

void Store::settle() const { tiers_->settle(); }

std::vector<TierStats> Store::stats() const { return tiers_->stats(); }

}  // namespace larder
