#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <utility>
#include <vector>

#include <larder/core/where.hpp>

namespace larder::detail {

struct LedgerState;
struct ShelfNode;

inline std::int64_t clock_nanoseconds(clockid_t clock) noexcept {
  timespec now{};
  ::clock_gettime(clock, &now);
  return std::int64_t{now.tv_sec} * 1'000'000'000 + now.tv_nsec;
}

inline std::int64_t precise_time() noexcept { return clock_nanoseconds(CLOCK_MONOTONIC); }

/// The same clock to a few milliseconds, at a fifth of the cost.
inline std::int64_t coarse_time() noexcept { return clock_nanoseconds(CLOCK_MONOTONIC_COARSE); }

/// Live bytes over time, in bounded memory. The first events are all sampled. Later ones are
/// sampled at an interval that doubles whenever the samples are thinned. The peak is kept apart.
class Timeline {
 public:
  struct Sample {
    std::int64_t time = 0;
    std::size_t total = 0;
    std::vector<std::pair<const ShelfNode*, std::size_t>> bands{};
  };

  /// Both need the state drained. The first records what unsampled events left behind, since that
  /// state may have lasted long.
  void sample_before_event(LedgerState& state) noexcept;
  void sample_after_event(LedgerState& state) noexcept;

  static Sample sample(LedgerState& state, Where where, std::int64_t time);
  std::int64_t next_sample() const { return next_sample_; }
  const std::vector<Sample>& samples(Where where) const { return samples_[where]; }

 private:
  void record(LedgerState& state, std::int64_t time) noexcept;

  PerPlace<std::vector<Sample>> samples_;
  std::size_t events_ = 0;
  std::int64_t interval_ = 1'000'000;
  std::int64_t last_sample_ = 0;
  std::int64_t next_sample_ = 0;
};

}  // namespace larder::detail
