#include "paged/chains/skew.hpp"

#include <larder/core/size.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

constexpr std::int64_t thickest_wall = 8;
constexpr Point no_bearing{Bearings::none, Bearings::none, Bearings::none};

struct Interval {
  std::int64_t first;
  std::int64_t last;
};

// A step with no index along an axis is at zero on it.
Interval interval_of(const Section& range, std::int64_t index) {
  if (index == Bearings::none) return {0, 0};
  const auto own = static_cast<std::size_t>(index);
  return {lower(range, own), upper(range, own) - 1};
}

// The least and the most by which the elements on one axis of a field lie beyond a step's index.
Interval offsets_of(const Touch& touch, std::size_t axis, const Section& range,
                    std::int64_t index) {
  const Interval iterations = interval_of(range, index);
  Interval offsets{lower(touch.box, axis) - iterations.last,
                   upper(touch.box, axis) - 1 - iterations.first};
  if (touch.along[axis] == index) {
    offsets.first = std::max(offsets.first, touch.first[axis]);
    offsets.last = std::min(offsets.last, touch.last[axis]);
  }
  return offsets;
}

/// Of the iterations of two steps that touch the same elements.
struct Conflict {
  /// The most by which one of the earlier step lies beyond one of the later.
  std::int64_t distance;
  std::int64_t furthest_earlier;
  std::int64_t nearest_later;
};

Conflict conflict_between(const Touch& earlier, const Section& earlier_range,
                          std::int64_t earlier_index, const Touch& later,
                          const Section& later_range, std::int64_t later_index) {
  std::int64_t furthest = interval_of(earlier_range, earlier_index).last;
  std::int64_t nearest = interval_of(later_range, later_index).first;
  std::int64_t distance = INT64_MAX;
  for (std::size_t axis = 0; axis < earlier.box.rank(); ++axis) {
    const bool one = earlier.along[axis] == earlier_index;
    const bool other = later.along[axis] == later_index;
    if (one) furthest = std::min(furthest, upper(later.box, axis) - 1 - earlier.first[axis]);
    if (other) nearest = std::max(nearest, lower(earlier.box, axis) - later.last[axis]);
    if (one && other) distance = std::min(distance, later.last[axis] - earlier.first[axis]);
  }
  return {std::min(distance, furthest - nearest), furthest, nearest};
}

enum class End : std::uint8_t { neither, first, last };

End end_near(const Section& common, const Field& field, std::int64_t along) {
  if (along == Bearings::none) return End::neither;
  const auto axis = static_cast<std::size_t>(along);
  const Section all = field.with_ghosts();
  const auto wall =
      std::min<std::int64_t>(thickest_wall, static_cast<std::int64_t>(all.extent(axis) / 4));
  return upper(common, axis) <= lower(all, axis) + wall   ? End::first
         : lower(common, axis) >= upper(all, axis) - wall ? End::last
                                                          : End::neither;
}

// The beginning and the extent of what is dealt evenly to the tiles.
std::pair<std::int64_t, std::int64_t> inner_of(std::int64_t begin, std::int64_t end,
                                               const Seams& seams, std::size_t axis) {
  const std::int64_t inner = std::max(begin, seams.first[axis] - 1);
  return {inner, std::max<std::int64_t>(std::min(end, seams.last[axis] + 1) - inner, 1)};
}

bool take_bearing(Point& point, std::size_t axis, std::int64_t value) {
  if (point[axis] != Bearings::none || std::ranges::count(point, value) != 0) return false;
  point[axis] = value;
  return true;
}

// Returns whether it gave a bearing to the step or to a field.
bool share_bearings(const ChainStep& step, Point& indices, std::vector<Point>& of_fields) {
  bool has_news = false;
  for (const Touch& touch : step.touches) {
    Point& axes = of_fields[touch.field];
    for (std::size_t skewed = 0; skewed < skewed_axes; ++skewed) {
      for (std::size_t axis = 0; axis < touch.box.rank(); ++axis) {
        const auto own = static_cast<std::int64_t>(axis);
        if (!touch.follows(axis)) continue;
        if (axes[skewed] == own) has_news |= take_bearing(indices, skewed, touch.along[axis]);
        if (indices[skewed] == touch.along[axis]) has_news |= take_bearing(axes, skewed, own);
      }
    }
  }
  return has_news;
}

}  // namespace

// The largest field gives its slowest axes, and the others take theirs from the loops between them.
Bearings::Bearings(const Round& round)
    : of_steps(round.steps.size(), no_bearing), of_fields(round.fields.size(), no_bearing) {
  std::vector<std::array<bool, most_axes>> is_followed(round.fields.size());
  for (const ChainStep& step : round.steps) {
    for (const Touch& touch : step.touches) {
      for (std::size_t axis = 0; axis < touch.box.rank(); ++axis) {
        if (touch.follows(axis) && touch.box.extent(axis) > 1)
          is_followed[touch.field][axis] = true;
      }
    }
  }
  std::vector<std::size_t> by_size(round.fields.size());
  std::ranges::generate(by_size, [next = std::size_t{0}]() mutable { return next++; });
  std::ranges::stable_sort(by_size, std::greater(), [&](std::size_t number) {
    return round.fields[number].bytes_of(round.fields[number].own);
  });
  for (const std::size_t number : by_size) {
    if (of_fields[number] != no_bearing) continue;
    std::size_t skewed = 0;
    for (const std::size_t axis : round.fields[number].order) {
      if (is_followed[number][axis] && skewed < skewed_axes)
        of_fields[number][skewed++] = static_cast<std::int64_t>(axis);
    }
    for (bool has_news = skewed != 0; std::exchange(has_news, false);) {
      for (std::size_t step = 0; step < round.steps.size(); ++step)
        has_news |= share_bearings(round.steps[step], of_steps[step], of_fields);
    }
  }
}

Skew::Skew(const Round& round, const Bearings& bearings, std::size_t first_step)
    : round_(round),
      bearings_(bearings),
      first_step_(first_step),
      tracks_(round.fields.size()),
      history_(round.fields.size()) {}

// A step that depends on none is shifted so that it touches nothing ahead of its tile. That puts a
// wall, which has no index across itself, where its elements are.
std::int64_t Skew::shift_along(std::size_t number, std::size_t axis) {
  const ChainStep& step = round_.steps[number];
  const std::int64_t index = bearings_.of_steps[number][axis];
  std::optional<std::int64_t> pace;
  for (const Touch& touch : step.touches) {
    const std::int64_t along = bearings_.of_fields[touch.field][axis];
    if (along == Bearings::none || is_empty(touch.box)) continue;
    const auto own = static_cast<std::size_t>(along);
    if (index != Bearings::none && touch.along[own] != index) continue;
    pace = std::max(pace.value_or(INT64_MIN), offsets_of(touch, own, step.range, index).last);
  }
  std::int64_t shift = pace.value_or(0);
  const auto [first, last] = interval_of(step.range, index);
  struct AtAnEnd {
    End end;
    std::int64_t needed;
    std::int64_t time;
  };
  std::vector<AtAnEnd> spared;
  for (const Touch& touch : step.touches) {
    for (const Earlier& earlier : history_[touch.field]) {
      const ChainStep& other = round_.steps[earlier.step];
      if ((!touch.writes() && !earlier.touch->writes()) || other.link == step.link) continue;
      const Section common = overlap(touch.box, earlier.touch->box);
      if (is_empty(common)) continue;
      const std::int64_t earlier_shift = shifts_[earlier.step - first_step_][axis];
      const Conflict conflict =
          conflict_between(*earlier.touch, other.range, bearings_.of_steps[earlier.step][axis],
                           touch, step.range, index);
      const std::int64_t needed = earlier_shift + conflict.distance - shortfall;
      if (needed <= shift) continue;
      const std::int64_t along = bearings_.of_fields[touch.field][axis];
      const End end = end_near(common, round_.fields[touch.field], along);
      if (end != End::neither && last - first > thickest_wall && needed - shift <= thickest_wall &&
          touch.along[static_cast<std::size_t>(along)] == index) {
        spared.push_back({end, needed,
                          end == End::first ? conflict.furthest_earlier + earlier_shift
                                            : conflict.nearest_later});
        continue;
      }
      if (!blamed_ && needed - shift >= std::max(extent(axis) / 4, thickest_wall))
        blamed_ = earlier;
      shift = needed;
    }
  }
  for (const auto& [end, needed, time] : spared) {
    if (needed <= shift) continue;
    if (end == End::first) seams_.first[axis] = std::max(seams_.first[axis], time + 1);
    if (end == End::last) seams_.last[axis] = std::min(seams_.last[axis], time + shift);
  }
  return shift;
}

std::int64_t Skew::extent(std::size_t axis) const {
  return inner_of(begin_[axis], end_[axis], seams_, axis).second;
}

std::int64_t Skew::slack(std::size_t field, std::size_t axis) const {
  const Track& track = tracks_[field];
  const auto own = static_cast<std::size_t>(bearings_.of_fields[field][axis]);
  const auto [begin, extent] = inner_of(begin_[axis], end_[axis], seams_, axis);
  return std::max<std::int64_t>(begin + track.behind[axis] - lower(track.box, own), 0) +
         std::max<std::int64_t>(upper(track.box, own) - (begin + extent + track.ahead[axis]), 0);
}

std::int64_t Skew::excess(std::size_t field, std::size_t axis) const {
  return tracks_[field].spread(axis) + slack(field, axis);
}

void Skew::extend(Track& track, std::size_t number, const Touch& touch, const Point& shift) const {
  for (std::size_t axis = 0; axis < skewed_axes; ++axis) {
    const std::int64_t along = bearings_.of_fields[touch.field][axis];
    if (along == Bearings::none) continue;
    const auto [first, last] =
        offsets_of(touch, static_cast<std::size_t>(along), round_.steps[number].range,
                   bearings_.of_steps[number][axis]);
    track.behind[axis] =
        std::min(track.is_touched ? track.behind[axis] : INT64_MAX, first - shift[axis]);
    track.ahead[axis] =
        std::max(track.is_touched ? track.ahead[axis] : INT64_MIN, last - shift[axis]);
  }
  if (!track.is_touched) track.is_loaded = touch.access != Access::overwrite;
  track.box = track.is_touched ? hull(track.box, touch.box) : touch.box;
  track.is_written = track.is_written || touch.writes();
  track.is_touched = true;
}

void Skew::add() {
  const std::size_t number = end_step();
  const ChainStep& step = round_.steps[number];
  blamed_.reset();
  Point shift{};
  std::size_t wide_axes = 0;
  for (std::size_t axis = 0; axis < skewed_axes; ++axis) {
    shift[axis] = shift_along(number, axis);
    const auto [first, last] = interval_of(step.range, bearings_.of_steps[number][axis]);
    begin_[axis] = std::min(shifts_.empty() ? INT64_MAX : begin_[axis], first + shift[axis]);
    end_[axis] = std::max(shifts_.empty() ? INT64_MIN : end_[axis], last + 1 + shift[axis]);
    if (4 * (last - first) >= extent(axis)) wide_axes |= 1U << axis;
  }
  shifts_.push_back(shift);
  ++widths_[wide_axes];
  for (const Touch& touch : step.touches) {
    if (is_empty(touch.box)) continue;
    extend(tracks_[touch.field], number, touch, shift);
    history_[touch.field].push_back({number, &touch});
    work_ += static_cast<double>(round_.fields[touch.field].bytes_of(touch.box));
  }
}

double Skew::launches(const Point& counts) const {
  double all = 0;
  for (std::size_t wide_axes = 0; wide_axes < widths_.size(); ++wide_axes) {
    double each = widths_[wide_axes];
    for (std::size_t axis = 0; axis < skewed_axes; ++axis)
      each *= (wide_axes >> axis & 1U) != 0 ? static_cast<double>(counts[axis]) : 1;
    all += each;
  }
  return all;
}

std::string Skew::blame(const Script& script) const {
  if (!blamed_) return {};
  return concat(script.name_of(round_.steps[end_step() - 1].link),
                ", depends on far iterations of ", script.name_of(round_.steps[blamed_->step].link),
                ", through ", quote(round_.fields[blamed_->touch->field].name()));
}

Tiles::Tiles(const Tiling& tiling, const Bearings& bearings, std::span<const Section> ranges)
    : tiling_(tiling), bearings_(bearings), ranges_(ranges) {
  bool has_any = false;
  for (std::size_t step = 0; step < ranges.size(); ++step) {
    if (is_empty(ranges[step])) continue;
    for (std::size_t axis = 0; axis < skewed_axes; ++axis) {
      const auto [first, last] =
          interval_of(ranges[step], bearings.of_steps[tiling.first_step + step][axis]);
      begin_[axis] =
          std::min(has_any ? begin_[axis] : INT64_MAX, first + tiling.shifts[step][axis]);
      end_[axis] = std::max(has_any ? end_[axis] : INT64_MIN, last + 1 + tiling.shifts[step][axis]);
    }
    has_any = true;
  }
  for (std::size_t axis = 0; axis < skewed_axes && has_any; ++axis) {
    std::tie(inner_begin_[axis], inner_extents_[axis]) =
        inner_of(begin_[axis], end_[axis], tiling.seams, axis);
    counts_[axis] = (inner_extents_[axis] - 1) / tiling.extents[axis] + 1;
  }
}

std::int64_t Tiles::edge(std::size_t axis, std::int64_t number) const {
  if (number == 0 || number == counts_[axis]) return number == 0 ? begin_[axis] : end_[axis];
  const std::int64_t extent = inner_extents_[axis];
  return inner_begin_[axis] + extent / counts_[axis] * number +
         std::min(number, extent % counts_[axis]);
}

Section Tiles::within(std::size_t step, const Point& tile, bool whole_column) const {
  Section part = ranges_[step];
  for (std::size_t axis = whole_column ? 1 : 0; axis < skewed_axes; ++axis) {
    if (counts_[axis] == 1) continue;
    const std::int64_t begin = edge(axis, tile[axis]) - tiling_.shifts[step][axis];
    const std::int64_t end = edge(axis, tile[axis] + 1) - tiling_.shifts[step][axis];
    const std::int64_t index = bearings_.of_steps[tiling_.first_step + step][axis];
    if (index != Bearings::none) {
      const auto own = static_cast<std::size_t>(index);
      set_axis(part, own, std::max(lower(part, own), begin), std::min(upper(part, own), end));
    } else if (begin > 0 || end <= 0) {
      part.end[0] = part.begin[0];
    }
  }
  return part;
}

std::vector<Section> Tiles::ranges_within(const Point& tile, bool whole_column) const {
  std::vector<Section> parts;
  parts.reserve(ranges_.size());
  for (std::size_t step = 0; step < ranges_.size(); ++step)
    parts.push_back(within(step, tile, whole_column));
  return parts;
}

}  // namespace larder::detail
