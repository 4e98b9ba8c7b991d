#include "store/tiers/level.hpp"

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

template <class Action>
void in_tier(const Tier& tier, const Action& action) {
  try {
    action();
  } catch (const StoreError& error) {
    throw StoreError(concat("tier ", tier.name(), ": ", error.what()));
  }
}

}  // namespace

bool Level::reserve(std::size_t bytes) {
  std::size_t before = used.load();
  while (bytes <= tier->capacity() - std::min(tier->capacity(), before)) {
    if (used.compare_exchange_weak(before, before + bytes)) return true;
  }
  return false;
}

void Level::note_score(float blob_score) {
  float before = lowest.load();
  while (blob_score < before && !lowest.compare_exchange_weak(before, blob_score)) {
  }
}

void Level::read(const Version& version, std::size_t offset, std::span<std::byte> out) {
  in_tier(*tier, [&] { version.read(offset, out); });
  bytes_read += out.size();
}

void Level::write(Version& version, std::size_t offset, ByteView bytes) {
  in_tier(*tier, [&] { version.write(offset, bytes); });
  bytes_written += bytes.size();
}

ByteView Found::bytes(Bytes& buffer) const {
  if (version_->memory() != nullptr) return {lease()->memory(), version_->size()};
  buffer.resize(version_->size());
  read(0, buffer);
  return buffer;
}

}  // namespace larder::detail
