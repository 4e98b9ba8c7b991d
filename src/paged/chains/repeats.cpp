// Which axes get ghosts, and which links can advance them.

#include <set>

#include "core/text.hpp"
#include "paged/chains/rounds.hpp"

namespace larder::detail {
namespace {

constexpr std::string_view planning_a_chain = "the plan of a chain";

struct HalosAlong {
  bool wrap = false;
  bool end = false;
};

template <class IsOnGrid>
HalosAlong halos_along(const Script& script, std::size_t axis, const IsOnGrid& is_on_grid) {
  HalosAlong found;
  for (std::size_t link = 0; link < script.size(); ++link) {
    for (const Touch& touch : script.step(link).touches) {
      const Footprint& footprint = touch.declared->footprint;
      if (is_on_grid(script.fields()[touch.field]) && footprint.has_halo &&
          footprint.last[axis] != 0)
        (is_periodic(*touch.declared, axis) ? found.wrap : found.end) = true;
    }
  }
  return found;
}

const Field* largest_periodic_field(const Script& script) {
  const Field* largest = nullptr;
  for (std::size_t link = 0; link < script.size(); ++link) {
    for (const Touch& touch : script.step(link).touches) {
      const Field& field = script.fields()[touch.field];
      for (std::size_t axis = 0; axis < field.shape.size() && field.array != nullptr; ++axis) {
        if (is_periodic(*touch.declared, axis) &&
            (largest == nullptr || field.shape.product() > largest->shape.product()))
          largest = &field;
      }
    }
  }
  return largest;
}

// All that the ranks' rounds depend on, except what `agree` sends.
std::int64_t fingerprint_of(const Script& script) {
  std::uint64_t print = script.size();
  const auto add = [&](auto number) {
    print = mix(print + static_cast<std::uint64_t>(number) + 1);
  };
  for (std::size_t link = 0; link < script.size(); ++link) {
    add(script.step(link).range.rank());
    std::size_t number = 0;
    for (const Touch& touch : script.step(link).touches) {
      const auto is_shared = [](const Field& field) { return field.share() != nullptr; };
      if (!is_shared(script.fields()[touch.field])) continue;
      add(++number);
      add(std::ranges::count_if(std::span(script.fields()).first(touch.field), is_shared));
      add(touch.access);
      const Footprint& footprint = touch.declared->footprint;
      for (std::size_t axis = 0; axis < touch.box.rank(); ++axis) {
        add(footprint.along[axis]);
        add(footprint.first[axis]);
        add(footprint.last[axis]);
        add(footprint.has_halo ? static_cast<int>(footprint.edges[axis]) : -1);
      }
    }
  }
  return static_cast<std::int64_t>(print >> 1);
}

}  // namespace

Repeats::Repeats(const Script& script, const std::function<bool()>& unrolls)
    : script_(script), verdicts_(script.size()) {
  choose_grid(unrolls);
  for (std::size_t link = 0; link < script.size(); ++link) judge(link);
  if (ranks_ != nullptr) agree();
}

bool Repeats::give_up_ghosts_unless(bool fits) {
  if (ranks_ != nullptr) fits = ranks_->least(planning_a_chain, fits ? 1 : 0) != 0;
  if (fits) return false;
  grid_ = nullptr;
  axes_.clear();
  for (std::size_t link = 0; link < script_.size(); ++link) {
    verdicts_[link].obstacle =
        ranks_ != nullptr ? "some rank's cache is too small for ghosts" : script_.obstacle(link);
  }
  return true;
}

bool Repeats::is_on_grid(const Field& field) const {
  if (grid_ == nullptr || field.array == nullptr || field.shape != grid_->shape) return false;
  const Share* const share = field.share();
  return share == nullptr || ranks_ == nullptr
             ? share == nullptr && ranks_ == nullptr
             : share->partition == grid_->share()->partition && field.own == grid_->own;
}

// Lines along the fastest axis stay whole, and ghosts across the pages on a disk would read them
// all.
void Repeats::choose_grid(const std::function<bool()>& unrolls) {
  const auto shared = std::ranges::find_if(
      script_.fields(), [](const Field& field) { return field.share() != nullptr; });
  if (shared != script_.fields().end()) {
    grid_ = &*shared;
    ranks_ = grid_->share()->ranks.get();
  } else if (const Field* const periodic = largest_periodic_field(script_);
             periodic != nullptr && unrolls()) {
    grid_ = periodic;
  }
  for (std::size_t place = 0; grid_ != nullptr && place < grid_->shape.size(); ++place) {
    GhostAxis ghost{grid_->order[place]};
    const std::size_t size = grid_->shape[ghost.axis];
    std::size_t thinnest = size;
    std::set<std::int64_t> seams;
    for (std::size_t rank = 0; ranks_ != nullptr && rank < ranks_->size(); ++rank) {
      const Section box = grid_->share()->partition.box_of(rank);
      if (box.empty()) continue;
      thinnest = std::min(thinnest, box.extent(ghost.axis));
      if (box.begin[ghost.axis] != 0) seams.insert(lower(box, ghost.axis));
    }
    const bool pays = place == 0 || (place == 1 && grid_->shape.size() > 2 &&
                                     (ranks_ != nullptr || grid_->array->array().needs_no_disk()));
    const HalosAlong halos =
        halos_along(script_, ghost.axis, [&](const Field& field) { return is_on_grid(field); });
    ghost.wraps = halos.wrap && !halos.end && (pays || !seams.empty());
    if (seams.empty() && !ghost.wraps) continue;
    ghost.deepest = static_cast<std::int64_t>(seams.empty() ? size / 4 : thinnest);
    if (ghost.wraps) seams.insert({0, static_cast<std::int64_t>(size)});
    ghost.seams.assign(seams.begin(), seams.end());
    axes_.push_back(ghost);
  }
}

const Touch* Repeats::anchor_of(std::size_t link) const {
  const std::vector<Touch>& touches = script_.step(link).touches;
  const auto found = std::ranges::find_if(
      touches, [&](const Touch& touch) { return is_on_grid(script_.fields()[touch.field]); });
  return found != touches.end() ? &*found : nullptr;
}

void Repeats::judge(std::size_t link) {
  Verdict& verdict = verdicts_[link];
  const ChainStep& step = script_.step(link);
  verdict = {script_.obstacle(link), step.range};
  if (axes_.empty() && ranks_ == nullptr) return;
  if (verdict.obstacle.empty() && ranks_ != nullptr && !stays_near_home(link))
    verdict.obstacle = "it goes beyond this rank's share of a View";
  const Touch* const anchor = anchor_of(link);
  if (anchor == nullptr) return;
  const Offsets& indices = anchor->declared->footprint.along;
  verdict.is_regular = true;
  verdict.is_repeatable = !script_.loop(link).is_ordered;
  for (const Touch& touch : step.touches) {
    const Field& field = script_.fields()[touch.field];
    const Declaration& declared = *touch.declared;
    const std::span along(declared.footprint.along.data(), field.shape.size());
    const bool is_plain = !declared.region && !declared.footprint.is_whole;
    for (const GhostAxis& ghost : axes_) {
      const std::int64_t index = indices[ghost.axis];
      if (is_on_grid(field)) {
        verdict.is_regular = verdict.is_regular && is_plain && declared.selection == nullptr &&
                             index != Footprint::all && along[ghost.axis] == index &&
                             std::ranges::count(along, index) == 1;
        verdict.is_regular =
            verdict.is_regular &&
            (is_empty(step.range) || (lower(step.range, static_cast<std::size_t>(index)) >= 0 &&
                                      upper(step.range, static_cast<std::size_t>(index)) <=
                                          upper(field.domain, ghost.axis)));
        if (is_periodic(declared, ghost.axis) && !ghost.wraps)
          verdict.obstacle = "its periodic edge meets another kind in the same chain";
      } else if (touch.writes() ||
                 (ranks_ != nullptr &&
                  (declared.region || (is_plain && std::ranges::count(along, index) != 0)))) {
        verdict.is_repeatable = false;
      }
    }
  }
  verdict.is_repeatable = verdict.is_repeatable && verdict.is_regular;
}

// Whether it leaves this rank's box by no more than the reach that it declares.
bool Repeats::stays_near_home(std::size_t link) const {
  return std::ranges::all_of(script_.step(link).touches, [&](const Touch& touch) {
    const Field& field = script_.fields()[touch.field];
    if (field.share() == nullptr) return true;
    Declaration centre = *touch.declared;
    centre.footprint.first = centre.footprint.last = {};
    return is_on_grid(field) && contains(field.own, touched_by(centre, script_.step(link).range));
  });
}

// The iterations of all ranks that lie in this rank's box.
Section Repeats::share_of(std::size_t link) const {
  Section range = verdicts_[link].range;
  for (const GhostAxis& ghost : axes_) {
    const auto index =
        static_cast<std::size_t>(anchor_of(link)->declared->footprint.along[ghost.axis]);
    set_axis(range, index, std::max(lower(range, index), lower(grid_->own, ghost.axis)),
             std::min(upper(range, index), upper(grid_->own, ghost.axis)));
  }
  return range;
}

void Repeats::agree() {
  const std::int64_t print = fingerprint_of(script_);
  const std::vector<std::int64_t> prints = ranks_->least_of_each(planning_a_chain, {print, -print});
  if (prints[0] != -prints[1]) {
    for (Verdict& verdict : verdicts_) verdict.obstacle = "the ranks' chains differ";
    return;
  }

  std::vector<std::int64_t> bounds;
  for (const Verdict& verdict : verdicts_) {
    const bool counts = !is_empty(verdict.range) && verdict.obstacle.empty();
    for (std::size_t index = 0; index < verdict.range.rank(); ++index) {
      bounds.push_back(counts ? lower(verdict.range, index) : INT64_MAX);
      bounds.push_back(counts ? -upper(verdict.range, index) : INT64_MAX);
    }
  }
  bounds = ranks_->least_of_each(planning_a_chain, std::move(bounds));

  std::vector<std::int64_t> votes;
  auto bound = bounds.begin();
  for (std::size_t link = 0; link < script_.size(); ++link) {
    Verdict& verdict = verdicts_[link];
    for (std::size_t index = 0; index < verdict.range.rank(); ++index, bound += 2) {
      const bool has_any = bound[0] != INT64_MAX;
      set_axis(verdict.range, index, has_any ? bound[0] : 0, has_any ? -bound[1] : 0);
    }
    const Section& own = script_.step(link).range;
    if (verdict.is_regular) {
      const Section expected = share_of(link);
      verdict.is_regular =
          is_empty(own) ? is_empty(expected) || is_empty(grid_->own) : own == expected;
    }
    const bool follows_its_queue =
        link == 0 || is_one_queue(script_.loop(link - 1), script_.loop(link));
    for (const bool vote : {verdict.obstacle.empty() && follows_its_queue, verdict.is_regular,
                            verdict.is_regular && verdict.is_repeatable})
      votes.push_back(vote ? 1 : 0);
  }
  votes = ranks_->least_of_each(planning_a_chain, std::move(votes));
  for (std::size_t link = 0; link < script_.size(); ++link) {
    Verdict& verdict = verdicts_[link];
    if (votes[3 * link] == 0 && verdict.obstacle.empty())
      verdict.obstacle = "some rank must run it so, or runs it on another instance";
    verdict.is_regular = votes[3 * link + 1] != 0;
    verdict.is_repeatable = votes[3 * link + 2] != 0;
  }
}

}  // namespace larder::detail
