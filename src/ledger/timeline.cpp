#include "ledger/timeline.hpp"

#include <algorithm>

#include "ledger/state.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t events_sampled_in_full = 512;
constexpr std::size_t most_samples = 1024;
constexpr std::size_t most_bands = 12;

// Keeps the highest and the lowest of every four samples, so spikes and valleys survive.
void thin(std::vector<Timeline::Sample>& samples) {
  std::vector<Timeline::Sample> kept;
  for (auto group = samples.begin(); group != samples.end(); group += 4) {
    const auto [low, high] =
        std::ranges::minmax_element(group, group + 4, {}, &Timeline::Sample::total);
    kept.push_back(*std::min(low, high));
    kept.push_back(*std::max(low, high));
  }
  samples = std::move(kept);
}

}  // namespace

Timeline::Sample Timeline::sample(LedgerState& state, Where where, std::int64_t time) {
  return {.time = time,
          .total = state.root().tally[where].granted,
          .bands = state.ranking.largest(where, most_bands)};
}

void Timeline::record(LedgerState& state, std::int64_t time) noexcept {
  last_sample_ = std::max(last_sample_, time);
  try {
    for (const Where where : all_places) {
      std::vector<Sample>& samples = samples_[where];
      if (state.root().tally[where].peak == 0) continue;
      Sample fresh = sample(state, where, last_sample_);
      if (!samples.empty() && samples.back().total == fresh.total &&
          samples.back().bands == fresh.bands) {
        continue;
      }
      if (samples.size() == most_samples) {
        thin(samples);
        interval_ = std::max(interval_, (last_sample_ - state.start) / 256);
      }
      samples.push_back(std::move(fresh));
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a sample can be spared.
  }
}

void Timeline::sample_before_event(LedgerState& state) noexcept {
  if (coarse_time() < next_sample_) return;
  std::int64_t last_event = 0;
  for (const Shard& shard : state.shards) last_event = std::max(last_event, shard.last_event);
  record(state, last_event);
}

void Timeline::sample_after_event(LedgerState& state) noexcept {
  if (coarse_time() < next_sample_) return;
  record(state, precise_time());
  if (++events_ >= events_sampled_in_full) next_sample_ = last_sample_ + interval_;
}

}  // namespace larder::detail
