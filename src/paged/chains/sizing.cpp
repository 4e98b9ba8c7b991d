#include "paged/chains/sizing.hpp"

namespace larder::detail {
namespace {

// Planning takes time as the square of this.
constexpr std::size_t most_steps_together = 1024;
// What it costs to begin a line, in bytes of the line.
constexpr double line_price = 384;

std::int64_t count_of(std::int64_t extent, std::int64_t tile) { return (extent - 1) / tile + 1; }

class Sizer {
 public:
  Sizer(const Skew& skew, const MemoryLevel& level) : skew_(skew), level_(level) {
    for (std::size_t field = 0; field < level.views.size(); ++field) {
      if (level.views[field].budget && skew.tracks()[field].is_touched) moved_.push_back(field);
    }
  }

  // More columns only add to the cost of a single row, so each search ends when that is too high.
  std::optional<Fit> best() const {
    std::optional<Fit> best;
    const auto is_hopeless = [&](const Point& extents) {
      return best && cost(extents) >= best->cost;
    };
    if (!fits({1, 1, 1})) return best;
    for (Point wide{skew_.extent(0), skew_.extent(1), skew_.extent(2)}; !is_hopeless(wide);) {
      for (Point extents = wide; fits({1, 1, wide[2]}) && !is_hopeless(extents);) {
        if (const std::optional<Point> tile = thickest(extents); tile && !is_hopeless(*tile))
          best = {*tile, cost(*tile)};
        if (!narrow(extents, 1)) break;
      }
      if (!narrow(wide, 2)) break;
    }
    return best;
  }

 private:
  bool narrow(Point& extents, std::size_t axis) const {
    if (extents[axis] == 1) return false;
    const std::int64_t count = count_of(skew_.extent(axis), extents[axis]);
    extents[axis] =
        std::min(extents[axis] - 1, count_of(skew_.extent(axis), count + 1 + count / 4));
    return true;
  }

  std::optional<Point> thickest(Point extents) const {
    if (fits(extents)) return extents;
    std::int64_t good = 0;
    for (std::int64_t bad = extents[0]; bad - good > 1;) {
      extents[0] = good == 0 ? 1 : good + (bad - good) / 2;
      (fits(extents) ? good : bad) = extents[0];
    }
    extents[0] = good;
    return good != 0 ? std::optional(extents) : std::nullopt;
  }

  bool fits(const Point& extents) const {
    left_ = level_.budgets;
    return std::ranges::all_of(moved_, [&](std::size_t field) {
      const std::size_t element = skew_.round().fields[field].element;
      Axes window = window_extents(skew_, level_, field, extents);
      std::size_t bytes = bytes_in(window, element);
      if (const std::size_t thickness = box_thickness(skew_, level_, field, extents);
          thickness != 0) {
        window[static_cast<std::size_t>(skew_.bearings().of_fields[field][0])] = thickness;
        bytes += bytes_in(window, element) * (skew_.tracks()[field].is_written ? 2 : 1);
      }
      std::size_t& left = left_[level_.views[field].budget.value_or(0)];
      return bytes <= std::exchange(left, left - std::min(left, bytes));
    });
  }

  double cost(const Point& extents) const {
    Point counts;
    for (std::size_t axis = 0; axis < skewed_axes; ++axis)
      counts[axis] = count_of(skew_.extent(axis), extents[axis]);
    double total = skew_.launches(counts) * level_.launch_price;
    double shortest_line = INFINITY;
    for (const std::size_t number : moved_) {
      const Field& field = skew_.round().fields[number];
      const Track& track = skew_.tracks()[number];
      const MemoryLevel::View& view = level_.views[number];
      auto bytes = static_cast<double>(field.bytes_of(track.box));
      double carried = 0;
      for (std::size_t axis = 0; axis < skewed_axes; ++axis) {
        const std::int64_t along = skew_.bearings().of_fields[number][axis];
        const auto seams = static_cast<double>(counts[axis] - 1);
        if (along == Bearings::none || seams == 0) {
          bytes *= axis == 0 ? 1 : 1 + seams;
          continue;
        }
        const auto own = static_cast<std::size_t>(along);
        const auto size = static_cast<double>(track.box.extent(own));
        const auto shared = static_cast<double>(track.spread(axis));
        const auto wasted = static_cast<double>(view.grain[own] - 1);
        if (axis == 0) carried = seams * std::min(shared / size, 1.0);
        bytes *= 1 + seams * std::min((axis != 0                ? shared + wasted
                                       : level_.rounds_to_grain ? 0
                                                                : wasted) /
                                          size,
                                      1.0);
        if (own == field.order[field.order.size() - 1])
          shortest_line = std::min(shortest_line, static_cast<double>(extents[axis]) *
                                                      static_cast<double>(field.element));
      }
      const double ways = (track.is_loaded ? 1 : 0) + (track.is_written ? 1 : 0);
      total += bytes * (ways * view.price + carried * level_.carry_price);
    }
    return total + skew_.work() * line_price / shortest_line;
  }

  const Skew& skew_;
  const MemoryLevel& level_;
  std::vector<std::size_t> moved_;
  mutable std::vector<std::size_t> left_;
};

}  // namespace

Axes window_extents(const Skew& skew, const MemoryLevel& level, std::size_t field,
                    const Point& extents) {
  const Track& track = skew.tracks()[field];
  Axes window = track.box.extents();
  for (std::size_t axis = 0; axis < skewed_axes; ++axis) {
    const std::int64_t along = skew.bearings().of_fields[field][axis];
    if (along == Bearings::none) continue;
    const auto own = static_cast<std::size_t>(along);
    const std::size_t rounding =
        axis == 0 && level.rounds_to_grain ? 2 * (level.views[field].grain[own] - 1) : 0;
    window[own] = std::min(
        window[own], static_cast<std::size_t>(extents[axis] + skew.excess(field, axis)) + rounding);
  }
  return window;
}

std::size_t box_thickness(const Skew& skew, const MemoryLevel& level, std::size_t field,
                          const Point& extents) {
  const std::int64_t along = skew.bearings().of_fields[field][0];
  if (!level.has_boxes || along == Bearings::none) return 0;
  const auto axis = static_cast<std::size_t>(along);
  return std::min(skew.tracks()[field].box.extent(axis),
                  static_cast<std::size_t>(extents[0] + skew.slack(field, 0)) +
                      (level.rounds_to_grain ? level.views[field].grain[axis] - 1 : 0));
}

std::optional<Fit> fit_tiles(const Skew& skew, const MemoryLevel& level) {
  return Sizer(skew, level).best();
}

// The longest that costs about the least for its work. A short rest is taken along, unless that
// costs more than another pass would.
Stretch choose_stretch(const Script& script, const Round& round, const Bearings& bearings,
                       const MemoryLevel& level, std::size_t first_step, std::size_t end_step) {
  Skew skew(round, bearings, first_step);
  Stretch chosen;
  double least_rate = INFINITY;
  double chosen_work = 0;
  std::string blame;
  while (skew.end_step() != end_step && skew.end_step() - first_step < most_steps_together) {
    const std::size_t link = round.steps[skew.end_step()].link;
    while (skew.end_step() != end_step && round.steps[skew.end_step()].link == link) {
      skew.add();
      if (blame.empty()) blame = skew.blame(script);
    }
    const std::optional<Fit> fit = fit_tiles(skew, level);
    if (chosen.end_step == 0) chosen.end_step = skew.end_step();
    if (!fit) break;
    const double rate = fit->cost / std::max(skew.work(), 1.0);
    const bool takes_rest =
        chosen.fit && skew.end_step() == end_step &&
        fit->cost <= chosen.fit->cost * std::max(1.6, skew.work() / std::max(chosen_work, 1.0));
    if (rate <= 1.05 * least_rate || takes_rest) {
      chosen = {skew.end_step(), fit};
      chosen_work = skew.work();
      blame.clear();
    }
    least_rate = std::min(least_rate, rate);
    if (rate > 3 * least_rate) break;
  }
  chosen.blame = blame;
  return chosen;
}

}  // namespace larder::detail
