#include "paged/chains/flows.hpp"

#include <larder/core/size.hpp>

namespace larder::detail {
namespace {

// More pieces cost more than the gaps between them.
constexpr std::size_t most_pieces = 24;

// From what is dead after a step to what is dead before it.
template <class BoxOf>
void step_back(const ChainStep& step, std::span<const Field> fields, std::vector<SectionSet>& dead,
               const BoxOf& box_of) {
  for (const bool overwrites : {true, false}) {
    for (const Touch& touch : step.touches) {
      if (fields[touch.field].array == nullptr || (touch.access == Access::overwrite) != overwrites)
        continue;
      overwrites ? dead[touch.field].add(touch.box) : dead[touch.field].subtract(box_of(touch));
    }
  }
}

// To whole grains where it is in the array.
Section widened(const Section& piece, const Field& field, const Grid& grain,
                const Section& window) {
  Section own = overlap(piece, field.own);
  if (is_empty(own)) return piece;
  for (std::size_t axis = 0; axis < own.rank(); ++axis) {
    const std::size_t page = grain.page_shape()[axis];
    own.begin[axis] = own.begin[axis] / page * page;
    own.end[axis] = round_up(own.end[axis], page);
  }
  return overlap(overlap(own, field.own), window);
}

}  // namespace

std::vector<Flow> flows_of(std::span<const Field> fields, std::span<const ChainStep> steps,
                           std::span<const Section> ranges) {
  std::vector<Flow> flows(fields.size());
  std::vector<SectionSet> known(fields.size());
  for (std::size_t number = 0; number < steps.size(); ++number) {
    if (is_empty(ranges[number])) continue;
    for (const bool overwrites : {false, true}) {
      for (const Touch& touch : steps[number].touches) {
        const Field& field = fields[touch.field];
        if (field.array == nullptr || (touch.access == Access::overwrite) != overwrites) continue;
        const Section box = overlap(touch.over(ranges[number]), field.domain);
        if (touch.writes()) flows[touch.field].written.add(box);
        if (known[touch.field].covers(box)) continue;
        SectionSet fresh(box);
        fresh.subtract(known[touch.field]);
        if (!overwrites) flows[touch.field].loaded.add(fresh);
        known[touch.field].add(box);
      }
    }
  }
  return flows;
}

std::vector<SectionSet> dead_before(const Round& round, std::size_t step) {
  std::vector<SectionSet> dead;
  dead.reserve(round.fields.size());
  for (const Field& field : round.fields) {
    SectionSet& own = dead.emplace_back(field.with_ghosts());
    own.subtract(field.own);
    own.add(field.dead);
  }
  for (std::size_t later = round.steps.size(); later-- > step;)
    step_back(round.steps[later], round.fields, dead, std::mem_fn(&Touch::box));
  return dead;
}

void find_dead(const Script& script, std::span<const Links::Discard> discards,
               std::span<Round> rounds) {
  const std::vector<Field>& fields = script.fields();
  std::vector<SectionSet> dead(fields.size());
  std::vector<std::size_t> discarded_links(fields.size());
  for (const auto& [view, after_links] : discards) {
    const auto field = std::ranges::find(fields, &view.array(), &Field::array);
    if (field != fields.end())
      discarded_links[static_cast<std::size_t>(field - fields.begin())] = after_links;
  }
  for (std::size_t link = 0; link < script.size() && !discards.empty(); ++link) {
    for (const Touch& touch : script.step(link).touches) {
      if (!touch.writes()) continue;
      link < discarded_links[touch.field] ? dead[touch.field].add(touch.box)
                                          : dead[touch.field].subtract(touch.box);
    }
  }
  for (std::size_t number = rounds.size(); number-- > 0;) {
    Round& round = rounds[number];
    for (std::size_t field = 0; field < round.fields.size(); ++field) {
      if (!fields[field].has_alias) round.fields[field].dead = dead[field];
    }
    for (std::size_t link = round.end_link; number != 0 && link-- > round.first_link;) {
      const ChainStep& step = script.step(link);
      step_back(step, fields, dead, [&](const Touch& touch) {
        const Field& field = fields[touch.field];
        return field.share() != nullptr ? field.domain
                                        : with_sources(*touch.declared, field.shape, step.range);
      });
      // What comes before a generation is published, and ghosts are copied before any link runs.
      for (const Touch& touch : step.touches) {
        if (touch.declared->generation.number != 0 ||
            (!round.is_alone && !round.fields[touch.field].ghosts.empty()))
          dead[touch.field] = {};
      }
    }
  }
}

// Part of a page on a disk costs as much as all of it, and to store that is to load it first.
Transfers transfers_of(const Field& field, const Flow& flow, const SectionSet& dead,
                       const Section& window) {
  const Traffic& traffic = field.array->traffic();
  Transfers transfers{flow.loaded, flow.written};
  transfers.stored.subtract(dead);
  if (!field.array->array().needs_no_disk()) {
    for (const Section& piece : flow.loaded)
      transfers.loaded.add(widened(piece, field, traffic.grain(), window));
  }
  if (transfers.loaded.size() > most_pieces) {
    Section all = *transfers.loaded.begin();
    for (const Section& piece : transfers.loaded) all = hull(all, piece);
    transfers.loaded = SectionSet(all);
  }
  SectionSet valid = transfers.loaded;
  valid.add(flow.written);
  for (const Section& piece : SectionSet(transfers.stored)) {
    if (field.array->array().home() != nullptr) break;
    const Section wider = widened(piece, field, traffic.grid(), window);
    if (valid.covers(wider) &&
        (wider.size() <= 2 * piece.size() || !field.array->array().needs_no_disk()))
      transfers.stored.add(wider);
  }
  return transfers;
}

}  // namespace larder::detail
