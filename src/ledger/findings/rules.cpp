// Decides which of a study's series are findings. docs/findings.md gives these rules in words.

#include <algorithm>

#include "ledger/findings/estimates.hpp"
#include "ledger/findings/study.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t least_steps = 5;
constexpr std::size_t many_steps = 32;
constexpr double least_seconds_in_another_loop = 0.01;
constexpr std::size_t least_growth = KiB;
constexpr std::size_t least_repeats = 3;

Study::Found found_in(const Series& series, Finding::Kind kind, const Beat& beat, std::size_t bytes,
                      double seconds = 0) {
  return {{.kind = kind,
           .label = series.label,
           .where = series.where,
           .bytes = bytes,
           .seconds = seconds,
           .count = beat.count,
           .first_seconds = static_cast<double>(beat.first.nanoseconds) * 1e-9,
           .last_seconds = static_cast<double>(beat.last.nanoseconds) * 1e-9,
           .region = series.region},
          series.site};
}

// Temporaries of changing sizes set records too, but fall back between them.
bool has_risen_for_good(const Rise& rise) {
  const std::size_t gain = rise.high - rise.start;
  return rise.count >= least_steps && gain >= least_growth &&
         std::min(rise.trough, rise.earlier_trough) >= rise.first_trough + gain / 4;
}

// A few calls of one routine, from different parts of the program, are no loop.
bool is_only_a_helper(const Series& series) {
  return series.has_changed_region && series.cycles.count + 1 < 2 * least_steps;
}

}  // namespace

/// The run's main loop: the region that repeats over most of it, or else such a temporary.
class Steps {
 public:
  explicit Steps(const Study& study)
      : end_(study.last_work_),
        rest_(study.first_rest_.tick > end_.tick ? study.first_rest_ : study.now_) {
    Beat region;
    const auto widen = [](Beat& widest, const Beat& beat) {
      const auto order = [](const Beat& each) { return std::pair(each.span(), each.first.tick); };
      if (beat.count >= least_steps && order(beat) > order(widest)) widest = beat;
    };
    for (const auto& [name, beat] : study.regions_) widen(region, beat);
    for (const Series& series : study.series_) widen(beat_, series.cycles);
    if (4 * region.span() >= beat_.span()) beat_ = region;
  }

  /// Whether a rise went on step after step, rather than in a set-up, a warm-up or a last output.
  bool run_through(const Rise& rise) const {
    // By its ticks alone, one busy step would pass for several.
    if (const double steps = between(rise.first.tick, rise.last.tick);
        steps >= least_steps - 1.5 && rise.after_turns + 2 >= least_steps)
      return between(rise.last.tick, end_.tick) <= steps && is_last_loop(rise);
    if (beat_.span() > rise.span() || beat_.first.tick > rise.last.tick) return false;
    const std::uint64_t kernels = rise.last.kernels - rise.first.kernels;
    const std::uint64_t later_kernels = end_.kernels - rise.last.kernels;
    if (rise.after_kernels + 1 >= least_steps)
      return later_kernels <= 2 * kernels / rise.after_kernels + 2 &&
             3 * kernels >= rise.first.kernels;
    // With no sign of steps, only the time can tell growth from a set-up that the host then works
    // on.
    return rise.count >= many_steps && end_.kernels < least_steps &&
           rise.last.nanoseconds - rise.first.nanoseconds >
               4 * (std::max(rest_.nanoseconds, rise.last.nanoseconds) - rise.last.nanoseconds);
  }

  /// A loop other than the main one must be long and dear to count.
  bool all_have(const Beat& cycles, double seconds) const {
    const bool is_dear = cycles.count >= many_steps && seconds >= least_seconds_in_another_loop;
    const double steps = between(cycles.first.tick, cycles.last.tick);
    if (is_dear && static_cast<double>(4 * cycles.count) >= steps) return true;
    return cycles.count + 1 >= least_steps && 4 * cycles.count >= beat_.count &&
           2 * steps >= static_cast<double>(beat_.count) && is_last_loop(cycles);
  }

 private:
  double between(std::uint64_t first, std::uint64_t last) const {
    first = std::max(first, beat_.first.tick);
    last = std::min(last, beat_.last.tick);
    return last > first ? static_cast<double>(beat_.count) * static_cast<double>(last - first) /
                              static_cast<double>(beat_.span())
                        : 0;
  }

  // Much work after a loop shows that it was only the set-up. After one with kernels, allocations
  // alone are no such work.
  bool is_last_loop(const Beat& loop) const {
    const Mark& over = loop.last.tick > beat_.last.tick ? loop.last : beat_.last;
    const auto little_follows = [&](std::uint64_t Mark::* count) {
      return end_.*count <= over.*count + (loop.last.*count - loop.first.*count) / 2 + least_steps;
    };
    return little_follows(&Mark::tick) ||
           (loop.last.kernels >= loop.first.kernels + least_steps - 1 &&
            little_follows(&Mark::kernels) && little_follows(&Mark::turns));
  }

  Beat beat_;
  Mark end_;
  Mark rest_;
};

std::vector<Study::Found> Study::findings() const {
  using Kind = Finding::Kind;
  const Steps steps(*this);
  std::vector<Found> all;
  for (const Series& series : series_) {
    Rise rise = series.rise;
    rise.look(series.live, series.last_allocation);
    if (has_risen_for_good(rise) && steps.run_through(rise)) {
      all.push_back(found_in(series, Kind::growth, rise, rise.high - rise.start));
    } else if (const Waste& cycles = series.stock_cycles;
               steps.all_have(cycles, series.stock_seconds) && !is_only_a_helper(series)) {
      all.push_back(
          found_in(series, Kind::churn, cycles, cycles.bytes / cycles.count, series.stock_seconds));
    }
    if (series.leak.count > 0)
      all.push_back(found_in(series, Kind::leak, series.leak, series.leak.bytes));
    if (const Waste& zeroing = series.zeroing; zeroing.count > 0)
      all.push_back(found_in(series, Kind::zeroing, zeroing, zeroing.bytes,
                             seconds_to_zero(series.where, zeroing.bytes)));
  }
  for (const auto& [pattern, repeat] : repeats_) {
    if (repeat.waste.count < least_repeats) continue;
    all.push_back(found_in({.label = repeat.label, .where = Where::device, .site = repeat.site},
                           Kind::repeated_copy, repeat.waste, repeat.waste.bytes,
                           seconds_to_cross_the_bus(repeat.waste.count, repeat.waste.bytes)));
  }
  for (const Summit& summit : summits_.values) {
    const std::size_t needed = std::max(summit.without_resizes, summit.live);
    if (summit.resize_peak < needed + std::max(large_view, needed / 20)) continue;
    all.emplace_back(summit.resize).finding.bytes = summit.resize_peak - needed;
  }
  return all;
}

}  // namespace larder::detail
