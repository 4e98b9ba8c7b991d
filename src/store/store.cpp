#include <larder/store/store.hpp>

#include "store/tiers.hpp"

namespace larder {

void Store::put(std::string_view tag, std::string_view name,
                std::span<const std::byte> bytes) const {
  tiers_->put({std::string(tag), std::string(name)}, bytes);
}

std::optional<Blob> Store::get(std::string_view tag, std::string_view name) const {
  const auto found = tiers_->find({std::string(tag), std::string(name)});
  if (!found) return std::nullopt;
  if (found->memory() != nullptr) return Blob({found.lease(), found->memory()}, found->size());
  const auto copy = std::make_shared<std::vector<std::byte>>(found->size());
  found.read(0, *copy);
  return Blob({copy, copy->data()}, copy->size());
}

std::vector<std::string> Store::list(std::string_view tag) const {
  return tiers_->list(std::string(tag));
}

bool Store::erase(std::string_view tag, std::string_view name) const {
  return tiers_->erase({std::string(tag), std::string(name)});
}

void Store::erase(std::string_view tag) const { tiers_->erase_tag(std::string(tag)); }

std::vector<TierStats> Store::stats() const { return tiers_->stats(); }

}  // namespace larder
