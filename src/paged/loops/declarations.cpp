// What a loop refuses before anything runs.

#include <climits>
#include <cstring>
#include <map>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"
#include "paged/loops/subviews.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t most_halo_bytes = 16 * MiB;
constexpr std::int64_t farthest_reach = std::int64_t{1} << 62;

std::string name_of(const Declaration& declaration) { return quote(declaration.view->label()); }

bool has_offsets(const Footprint& footprint) {
  return footprint.first != Offsets() || footprint.last != Offsets();
}

bool is_pointwise(const Declaration& each) {
  return !each.region && !each.footprint.is_whole && !has_offsets(each.footprint);
}

bool may_meet(const Declaration& one, const Declaration& other, const Section& range) {
  const Axes& shape = one.view->shape();
  return !is_empty(overlap(with_sources(one, shape, range), with_sources(other, shape, range)));
}

// One window has one margin, is stamped as a whole, and has one exchange with other ranks.
bool can_share_a_window(const Operand& operand) {
  const Declaration* const halo = operand.halo();
  return operand.array().share() == nullptr && operand.wanted() == 0 && operand.made() == 0 &&
         std::ranges::all_of(operand.declarations(), [&](const Declaration* each) {
           return !each->footprint.has_halo ||
                  (each->footprint.edges == halo->footprint.edges &&
                   std::memcmp(each->edge_value, halo->edge_value, operand.grid().element()) == 0);
         });
}

// Two declarations of one array, the first of which reads or is the earlier.
void check_pair(const Loop& loop, const Declaration& one, const Declaration& other) {
  const bool is_written = one.access != Access::read || other.access != Access::read;
  const bool is_one_view = one.view->state() == other.view->state();
  if (selection_of(one) != selection_of(other)) {
    if (!is_written || !may_meet(one, other, loop.range)) return;
    refuse_loop(loop,
                concat("it writes a part of ", name_of(one),
                       " that overlaps another subview of it; keep them apart, or declare the "
                       "whole View once, as updates with a reach"));
  }
  if (is_written && loop.kind == Loop::Kind::tiles && one.footprint.has_halo) {
    refuse_loop(loop, concat("it reads a halo from ", name_of(one),
                             ", which it also writes, so tiles would see each other's results; "
                             "write to a second View"));
  }
  if (is_written && one.access == Access::read &&
      (!is_pointwise(one) || !is_pointwise(other) ||
       one.footprint.along != other.footprint.along)) {
    refuse_loop(loop,
                concat("it reads other iterations' elements of ", name_of(one),
                       ", which it also writes; write to a second View or, if no iteration reads "
                       "what another writes, declare it once, as updates with that reach"));
  }
  if (one.access != Access::read && other.access != Access::read &&
      (!is_pointwise(one) || one.footprint.along != other.footprint.along ||
       (!is_one_view && loop.kind != Loop::Kind::tiles))) {
    refuse_loop(loop, concat("it writes ", name_of(one),
                             " by two declarations; declare it once, as updates"));
  }
  if (!is_one_view || !one.footprint.has_halo) return;
  if (loop.kind == Loop::Kind::tiles || other.footprint.has_halo)
    refuse_loop(loop,
                concat("it names ", name_of(one), " twice; read it once, with the widest halo"));
}

void check_tile_operand(const Loop& loop, const Declaration& declaration) {
  const ArrayHandle& first = *loop.declarations.front().view;
  const Footprint& footprint = declaration.footprint;
  if (declaration.view->shape() != first.shape()) {
    refuse_loop(loop, concat("the shapes of its Views differ: ", quote(first.label()), " is ",
                             format_extents(first.shape()), " and ", name_of(declaration), " is ",
                             format_extents(declaration.view->shape())));
  }
  if (footprint.has_along || footprint.has_reach || footprint.is_whole || declaration.region) {
    refuse_loop(loop,
                concat("a tile has no reach, along, whole or region, as ", name_of(declaration),
                       " does; give it a halo, or use larder::parallel_for"));
  }
}

void check_tile_sizes(const Loop& loop, const std::vector<Operand>& operands) {
  const Axes& shape = operands.front().grid().shape();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (loop.range.begin[axis] <= loop.range.end[axis] && loop.range.end[axis] <= shape[axis])
      continue;
    refuse_loop(loop,
                concat("its box is out of bounds, with [", lower(loop.range, axis), ", ",
                       upper(loop.range, axis), ") on axis ", axis, " of ", format_extents(shape)));
  }
  std::map<const Cache*, std::size_t> frames;
  for (const Operand& operand : operands) ++frames[&operand.array().cache()];
  for (const Operand& operand : operands) {
    const Cache& cache = operand.array().cache();
    if (frames[&cache] > cache.plan().frames && !cache.plan().is_elastic)
      operand.array().refuse(
          {Trouble::more_pins_than_frames, 0, no_page, frames[&cache], cache.plan().frames});
    if (operand.halo() == nullptr || is_empty(loop.range)) continue;
    Axes around;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      around.push_back(2 * static_cast<std::size_t>(operand.halo()->footprint.last[axis]) + 1);
    if (bytes_in(around, operand.grid().element()) <= most_halo_bytes) continue;
    refuse_loop(loop, concat("the halo of one element of ", quote(operand.array().name()),
                             " takes more than the limit of ", format_size(most_halo_bytes)));
  }
  const auto writer = std::ranges::find_if(operands, &Operand::is_written);
  const Grid& lead = (writer != operands.end() ? *writer : operands.front()).grid();
  if (pages_begun_in(lead, loop.range, loop.range) > INT_MAX)
    refuse_loop(loop, "its box lies on more than 2^31 pages; use larger pages, or several loops");
}

}  // namespace

void refuse_loop(const Loop& loop, const std::string& cause) {
  throw UsageError(concat(loop.kind == Loop::Kind::tiles ? "the tile loop " : "the loop ",
                          quote(loop.label), " is refused: ", cause));
}

void check_footprint(const Loop& loop, const Declaration& declaration, const std::string& label,
                     std::size_t rank) {
  const Footprint& footprint = declaration.footprint;
  const bool follows_indices = !footprint.is_whole && !declaration.region;
  if (footprint.has_halo && footprint.has_reach)
    refuse_loop(loop, quote(label) + " has both a halo and a reach; choose one");
  if (!follows_indices && (footprint.has_halo || footprint.has_reach || footprint.has_along ||
                           (footprint.is_whole && declaration.region))) {
    refuse_loop(loop, concat(quote(label), " has another footprint beside ",
                             footprint.is_whole ? "whole()" : "region()", "; choose one"));
  }
  const std::size_t own_rank =
      declaration.selection != nullptr ? declaration.selection->rank : rank;
  if (follows_indices && !footprint.has_along && own_rank != loop.range.rank()) {
    refuse_loop(loop, concat(declaration.selection != nullptr ? "a subview of " : "", quote(label),
                             " has rank ", own_rank, " and the loop rank ", loop.range.rank(),
                             "; say what an iteration touches with along, whole or region"));
  }
  for (std::size_t axis = 0; axis < rank && follows_indices; ++axis) {
    const std::int64_t index = footprint.along[axis];
    if (index != Footprint::all &&
        (index < 0 || index >= static_cast<std::int64_t>(loop.range.rank()))) {
      refuse_loop(loop,
                  concat("along names index ", index, " for axis ", axis, " of ", quote(label),
                         ", but the loop's indices are 0 to ", loop.range.rank() - 1));
    }
    if (footprint.first[axis] > footprint.last[axis]) {
      refuse_loop(loop,
                  footprint.has_halo
                      ? concat("the halo of ", quote(label), " has a negative width")
                      : concat("the reach of ", quote(label), " ends at ", footprint.last[axis],
                               " on axis ", axis, ", before it begins at ", footprint.first[axis]));
    }
    if (footprint.first[axis] < -farthest_reach / 2 || footprint.last[axis] >= farthest_reach / 2)
      refuse_loop(loop, "the reach of " + quote(label) + " overflows");
  }
}

std::vector<Operand> operands_of(const Loop& loop) {
  std::vector<Operand> operands;
  operands.reserve(loop.declarations.size());
  for (const Declaration& declaration : loop.declarations) {
    if (loop.kind == Loop::Kind::tiles) check_tile_operand(loop, declaration);
    check_footprint(loop, declaration, declaration.view->array().name(),
                    declaration.view->shape().size());
    const auto same = std::ranges::find(operands, &declaration.view->array(),
                                        [](const Operand& each) { return &each.array(); });
    same != operands.end() ? same->add(declaration) : void(operands.emplace_back(declaration));
  }
  for (const Declaration& one : loop.declarations) {
    for (const Declaration& other : loop.declarations) {
      if (&one != &other && &one.view->array().array() == &other.view->array().array())
        check_pair(loop, one, other);
    }
  }
  if (loop.kind == Loop::Kind::tiles) check_tile_sizes(loop, operands);
  for (std::size_t axis = 0; axis < loop.range.rank(); ++axis) {
    if (lower(loop.range, axis) >= -farthest_reach && upper(loop.range, axis) <= farthest_reach &&
        lower(loop.range, axis) <= upper(loop.range, axis))
      continue;
    refuse_loop(loop, concat("its range [", lower(loop.range, axis), ", ", upper(loop.range, axis),
                             ") on axis ", axis, " is reversed or beyond 2^62"));
  }
  for (std::size_t i = operands.size(); i-- > 0;) {
    if (!operands[i].has_several_parts() || can_share_a_window(operands[i])) continue;
    const std::vector<Operand> parts = operands[i].apart();
    operands[i] = parts.front();
    operands.insert(operands.end(), parts.begin() + 1, parts.end());
  }
  return operands;
}

}  // namespace larder::detail
