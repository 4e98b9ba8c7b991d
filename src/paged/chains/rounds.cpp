// Cuts a chain into rounds from its end, since each link says how deep the ghosts of those before
// it must be.

#include "paged/chains/rounds.hpp"

#include "core/text.hpp"

namespace larder::detail {
namespace {

std::int64_t reach_along(const Touch& touch, std::size_t axis) {
  const Footprint& footprint = touch.declared->footprint;
  return std::max({-footprint.first[axis], footprint.last[axis], std::int64_t{0}});
}

void move_axis(Section& box, std::size_t axis, std::int64_t by) {
  set_axis(box, axis, lower(box, axis) + by, upper(box, axis) + by);
}

}  // namespace

bool is_one_queue(const Loop& one, const Loop& other) {
  return one.queue->is_device() == other.queue->is_device() &&
         one.queue->identity() == other.queue->identity();
}

bool Repeats::meets_a_seam(std::size_t link, const GhostAxis& ghost, std::int64_t depth) const {
  const Verdict& verdict = verdicts_[link];
  if (!verdict.is_regular) return true;
  if (is_empty(verdict.range)) return false;
  const auto index =
      static_cast<std::size_t>(anchor_of(link)->declared->footprint.along[ghost.axis]);
  return std::ranges::any_of(script_.step(link).touches, [&](const Touch& touch) {
    const Footprint& footprint = touch.declared->footprint;
    const std::int64_t beyond = touch.writes() ? depth : 0;
    const std::int64_t begin = lower(verdict.range, index) +
                               std::min<std::int64_t>(footprint.first[ghost.axis], 0) - beyond;
    const std::int64_t end = upper(verdict.range, index) +
                             std::max<std::int64_t>(footprint.last[ghost.axis], 0) + beyond;
    return is_on_grid(script_.fields()[touch.field]) &&
           std::ranges::any_of(ghost.seams,
                               [&](std::int64_t seam) { return begin < seam && seam < end; });
  });
}

// Turns the depths after a link into those before it, and finds how far beyond this process's box
// its iterations go. Returns what stands in the way of that.
std::string Repeats::deepen(std::size_t link, Depths& depths, Offsets& excess) const {
  const Verdict& verdict = verdicts_[link];
  const std::vector<Touch>& touches = script_.step(link).touches;
  const auto has_ghosts = [&](const Touch& touch) {
    return is_on_grid(script_.fields()[touch.field]);
  };
  excess = {};
  for (const GhostAxis& ghost : axes_) {
    const std::size_t axis = ghost.axis;
    const bool is_divided = ghost.seams.size() > (ghost.wraps ? 2 : 0);
    std::int64_t depth = 0;
    std::int64_t scatter = 0;
    for (const Touch& touch : touches) {
      if (!touch.writes() || !has_ghosts(touch)) continue;
      depth = std::max(depth, depths[touch.field][axis]);
      scatter = std::max(scatter, reach_along(touch, axis));
    }
    if (!meets_a_seam(link, ghost, depth)) continue;
    excess[axis] = depth != 0 || is_divided ? depth + scatter : 0;
    if (excess[axis] != 0 && !verdict.is_repeatable)
      return script_.name_of(link) + ", cannot be repeated on ghosts";
    for (const Touch& touch : touches) {
      if (!has_ghosts(touch)) continue;
      std::int64_t& needed = depths[touch.field][axis];
      needed = std::max(needed, excess[axis] + reach_along(touch, axis));
      if (needed > ghost.deepest)
        return concat("ghosts would be more than ", ghost.deepest, " deep on axis ", axis);
    }
  }
  return {};
}

void Repeats::add_image(Round& round, std::size_t link, const Section& range,
                        const Offsets& shift) const {
  ChainStep step = script_.step_over(link, range);
  step.shift = shift;
  for (std::size_t index = 0; index < range.rank(); ++index)
    move_axis(step.range, index, shift[index]);
  for (Touch& touch : step.touches) {
    const Field& field = script_.fields()[touch.field];
    for (std::size_t axis = 0; axis < field.shape.size() && !is_empty(touch.box); ++axis) {
      const bool is_unrolled =
          is_on_grid(field) && std::ranges::any_of(axes_, [&](const GhostAxis& ghost) {
            return ghost.axis == axis && ghost.wraps;
          });
      const std::int64_t by = touch.follows(axis) ? shift[touch.index(axis)] : 0;
      if (is_unrolled) {
        touch.shift[axis] = by;
        move_axis(touch.box, axis, by);
      } else if (is_periodic(*touch.declared, axis) &&
                 (lower(touch.box, axis) < 0 ||
                  upper(touch.box, axis) > upper(field.domain, axis))) {
        touch.cover(axis, field.shape[axis]);
      } else {
        touch.first[axis] -= by;
        touch.last[axis] -= by;
      }
    }
  }
  round.steps.push_back(std::move(step));
}

void Repeats::add_steps(Round& round, std::size_t link, const Offsets& excess) const {
  if (excess == Offsets()) {
    const Section& own = script_.step(link).range;
    if (!is_empty(own)) add_image(round, link, own, {});
    return;
  }
  if (is_empty(grid_->own)) return;
  Section images = Section::whole(Axes::all(axes_.size(), 1));
  for (std::size_t i = 0; i < axes_.size(); ++i)
    set_axis(images, i, axes_[i].wraps ? -1 : 0, axes_[i].wraps ? 2 : 1);
  for_each_index(images, c_order(axes_.size()), [&](const Axes& image) {
    Section range = verdicts_[link].range;
    Offsets shift{};
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const std::size_t axis = axes_[i].axis;
      const auto index = static_cast<std::size_t>(anchor_of(link)->declared->footprint.along[axis]);
      shift[index] = static_cast<std::int64_t>(image[i] * grid_->shape[axis]);
      set_axis(
          range, index,
          std::max(lower(range, index), lower(grid_->own, axis) - excess[axis] - shift[index]),
          std::min(upper(range, index), upper(grid_->own, axis) + excess[axis] - shift[index]));
    }
    if (!is_empty(range)) add_image(round, link, range, shift);
  });
}

void Repeats::add_ghosts(Round& round, const Depths& deepest, const Depths& at_start) const {
  for (std::size_t number = 0; number < round.fields.size(); ++number) {
    Field& field = round.fields[number];
    if (deepest[number] == Offsets()) continue;
    field.ghosts.resize(field.shape.size());
    field.given.resize(field.shape.size());
    for (const GhostAxis& ghost : axes_) {
      const std::int64_t depth = deepest[number][ghost.axis];
      field.ghosts[ghost.axis] = {static_cast<std::size_t>(depth), ghost.wraps};
      field.given[ghost.axis] = {static_cast<std::size_t>(at_start[number][ghost.axis]),
                                 ghost.wraps};
      if (ghost.wraps)
        set_axis(field.domain, ghost.axis, -depth, upper(field.domain, ghost.axis) + depth);
    }
  }
}

std::vector<Round> Repeats::rounds() const {
  std::vector<Round> rounds;
  std::string cause;
  for (std::size_t end = script_.size(); end != 0; end = rounds.back().first_link) {
    Round& round = rounds.emplace_back(Round{end, end, false, std::exchange(cause, {})});
    Depths depths(script_.fields().size());
    Depths deepest = depths;
    Depths trial;
    std::vector<Offsets> excesses;
    for (; round.first_link != 0; --round.first_link) {
      const std::size_t link = round.first_link - 1;
      Offsets excess{};
      if (!axes_.empty()) trial = depths;
      cause = verdicts_[link].obstacle;
      if (cause.empty() && link + 1 != end &&
          !is_one_queue(script_.loop(link), script_.loop(link + 1)))
        cause = script_.name_of(link + 1) + ", runs on another instance";
      if (cause.empty() && !axes_.empty()) cause = deepen(link, trial, excess);
      if (!cause.empty()) break;
      excesses.push_back(excess);
      if (axes_.empty()) continue;
      depths = trial;
      for (const Touch& touch : script_.step(link).touches) {
        for (std::size_t axis = 0; axis < most_axes; ++axis)
          deepest[touch.field][axis] =
              std::max(deepest[touch.field][axis], depths[touch.field][axis]);
      }
      forget_overwritten(link, depths);
    }
    if (round.first_link == end) {
      round = {end - 1, end, true, std::exchange(cause, script_.name_of(end - 1) + ", runs alone")};
      continue;
    }
    round.fields = script_.fields();
    add_ghosts(round, deepest, depths);
    round.steps.reserve(end - round.first_link);
    for (std::size_t link = round.first_link; link < end; ++link)
      add_steps(round, link, excesses[end - 1 - link]);
  }
  std::ranges::reverse(rounds);
  return rounds;
}

// What a link overwrites everywhere needs no ghosts before it.
void Repeats::forget_overwritten(std::size_t link, Depths& depths) const {
  const std::vector<Touch>& touches = script_.step(link).touches;
  for (const Touch& touch : touches) {
    const Field& field = script_.fields()[touch.field];
    if (verdicts_[link].is_regular && touch.access == Access::overwrite && is_on_grid(field) &&
        std::ranges::count(touches, touch.field, &Touch::field) == 1 &&
        touched_by(*touch.declared, verdicts_[link].range) == Section::whole(field.shape))
      depths[touch.field] = {};
  }
}

}  // namespace larder::detail
