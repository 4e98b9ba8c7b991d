#include "paged/chains/skew.hpp"

#include <larder/core/size.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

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

// The most by which an iteration of the earlier step can lie beyond one of the later that touches
// the same element.
std::int64_t distance_between(const Touch& earlier, const Section& earlier_range,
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
  return std::min(distance, furthest - nearest);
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
  for (const Touch& touch : step.touches) {
    for (const Earlier& earlier : history_[touch.field]) {
      const ChainStep& other = round_.steps[earlier.step];
      if ((!touch.writes() && !earlier.touch->writes()) || other.link == step.link ||
          is_empty(overlap(touch.box, earlier.touch->box)))
        continue;
      const std::int64_t needed =
          shifts_[earlier.step - first_step_][axis] - shortfall +
          distance_between(*earlier.touch, other.range, bearings_.of_steps[earlier.step][axis],
                           touch, step.range, index);
      if (needed <= shift) continue;
      if (!blamed_ && needed - shift >= std::max<std::int64_t>(extent(axis) / 4, 8))
        blamed_ = earlier;
      shift = needed;
    }
  }
  return shift;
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
  for (std::size_t axis = 0; axis < skewed_axes && has_any; ++axis)
    counts_[axis] = (end_[axis] - begin_[axis] - 1) / tiling.extents[axis] + 1;
}

std::int64_t Tiles::edge(std::size_t axis, std::int64_t number) const {
  const std::int64_t extent = end_[axis] - begin_[axis];
  return begin_[axis] + extent / counts_[axis] * number + std::min(number, extent % counts_[axis]);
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
