#include "paged/distributed/ordering.hpp"

#include <larder/core/error.hpp>

#include "core/text.hpp"
#include "paged/distributed/shared_array.hpp"

namespace larder::detail {
namespace {

// A footprint that does not follow the indices has none.
std::vector<Reach> stencil_of(const Operand& operand) {
  std::vector<Reach> stencil(operand.grid().rank());
  const std::optional<Footprint> footprint = operand.regular_footprint();
  for (std::size_t axis = 0; footprint && axis < stencil.size(); ++axis) {
    stencil[axis] = {
        static_cast<std::size_t>(std::max(-footprint->first[axis], footprint->last[axis])),
        operand.halo() != nullptr && operand.edges()[axis] == Edge::periodic};
  }
  return stencil;
}

bool has_width(const std::vector<Reach>& stencil) {
  return std::ranges::any_of(stencil, [](Reach reach) { return reach.width != 0; });
}

SectionSet around(const Section& box, const std::vector<Reach>& stencil, const Axes& shape) {
  SectionSet reach(box);
  for (std::size_t axis = 0; axis < box.rank() && !box.empty(); ++axis) {
    const std::vector<Run> stretches =
        stretches_around({box.begin[axis], box.end[axis]}, stencil[axis], shape[axis]);
    for (Section part : SectionSet(reach)) {
      for (const Run stretch : stretches) {
        part.begin[axis] = stretch.begin;
        part.end[axis] = stretch.end;
        reach.add(part);
      }
    }
  }
  return reach;
}

bool takes_in(const std::vector<Reach>& wider, const std::vector<Reach>& stencil) {
  return std::ranges::equal(wider, stencil, [](Reach own, Reach other) {
    return other.width == 0 || (own.width >= other.width && (own.wraps || !other.wraps));
  });
}

Share* share_among_ranks(const Operand& operand) {
  Share* const share = operand.array().share();
  return share != nullptr && !share->is_alone() ? share : nullptr;
}

}  // namespace

LoopOrder::LoopOrder(const Loop& loop, std::vector<Operand>& operands)
    : loop_(loop), operands_(operands) {
  for (Operand& operand : operands_) {
    is_needed_ = is_needed_ || operand.array().share() != nullptr || operand.wanted() != 0 ||
                 operand.made() != 0;
    if (share_among_ranks(operand) != nullptr) join_neighbours(operand);
  }
}

// What the loop reads of a View, less what other ranks send.
SectionSet LoopOrder::reach_of(const Operand& operand) const {
  SectionSet reach(overlap(operand.touched_by(loop_.range), operand.grid().whole()));
  if (operand.halo() != nullptr)
    reach.add(around(operand.centre_of(loop_.range), stencil_of(operand), operand.grid().shape()));
  return operand.exchange != nullptr ? reach.within(operand.array().share()->box) : reach;
}

void LoopOrder::join_neighbours(Operand& operand) const {
  PagedArray& array = operand.array();
  Share& share = *array.share();
  for (const Operand& other : operands_) {
    const Share* const theirs = share_among_ranks(other);
    if (theirs == nullptr || !share.channel || !theirs->channel ||
        other.grid().shape() != operand.grid().shape() || theirs->partition == share.partition)
      continue;
    refuse_loop(
        loop_,
        concat(quote(array.name()), " and ", quote(other.array().name()),
               " are dealt to the ranks in different boxes; give them one page_shape and layout"));
  }
  const std::vector<Reach> stencil = stencil_of(operand);
  const bool by_messages = share.channel && share.owns(operand.centre_of(loop_.range));
  if (operand.is_written() && has_width(stencil) &&
      (!by_messages || operand.access() == Access::overwrite) &&
      !share.owns(operand.touched_by(loop_.range))) {
    refuse_loop(loop_,
                concat("its reach would write other ranks' elements of ", quote(array.name()),
                       "; across ranks, write to a second View with no reach"));
  }
  if (!by_messages) return require_order_through_home(operand);
  if (!has_width(stencil) || operand.access() == Access::overwrite) return;
  HaloExchange& exchange = share.exchanges.try_emplace(stencil, array, stencil).first->second;
  if (exchange.has_neighbours()) operand.exchange = &exchange;
}

// Through the home, nothing but generations tells a rank that what it reads is there.
void LoopOrder::require_order_through_home(const Operand& operand) const {
  PagedArray& array = operand.array();
  const Share& share = *array.share();
  if (array.array().home() == nullptr) {
    refuse_loop(loop_, concat("it reaches beyond mpi::owned of ", quote(array.name()),
                              ", whose store has no home through which to share pages"));
  }
  if (operand.access() != Access::overwrite && share.has_unsynced_loops && operand.wanted() == 0 &&
      !std::ranges::all_of(reach_of(operand),
                           [&](const Section& part) { return share.owns(part); })) {
    refuse_loop(
        loop_,
        concat("it reads other ranks' pages of ", quote(array.name()),
               ", which loops have written; give both loops generations, or call mpi::sync first"));
  }
  const Section centre = operand.centre_of(loop_.range);
  if (operand.made() == 0 || centre.empty() || share.channel ||
      array.generations().lag(centre, operand.made()))
    return;
  refuse_loop(
      loop_,
      concat(quote(array.name()), " has generation ", operand.made(),
             " or a later one already, so other ranks would not wait for this loop; after going "
             "back in time, call mpi::forget_generations"));
}

// A neighbour that has published what this loop reads has finished its earlier loops, and so reads
// no more of what this one overwrites. Where the loop's own halo is as wide, its border waits
// anyway.
void LoopOrder::await_readers(const Operand& written) const {
  Share* const share = written.array().share();
  if (share == nullptr) return;
  for (const std::vector<Reach>& stencil : std::exchange(share->read_through_home, {})) {
    for (const Operand& input : operands_) {
      if (input.wanted() == 0 || input.grid().rank() != stencil.size() ||
          takes_in(stencil_of(input), stencil))
        continue;
      for (const Section& part :
           around(input.centre_of(loop_.range), stencil, input.grid().shape()))
        await_generation(input.array(), part, input.wanted());
    }
  }
}

bool LoopOrder::await_centre() const {
  if (!is_needed_) return true;
  bool has_halos = true;
  for (const Operand& operand : operands_) {
    if (operand.is_written()) await_readers(operand);
    PagedArray& array = operand.array();
    const std::uint64_t wanted = operand.wanted();
    await_generation(array, operand.centre_of(loop_.range), wanted);
    if (operand.exchange != nullptr) {
      for (const Section& part : operand.exchange->sent()) await_generation(array, part, wanted);
      operand.exchange->begin(wanted);
      has_halos = false;
    }
    if (wanted == 0) continue;
    if (Share* const share = array.share(); share != nullptr && !share->channel)
      share->read_through_home.insert(stencil_of(operand));
    for (const Section& part : reach_of(operand))
      has_halos = has_halos && !array.generations().lag(part, wanted);
  }
  return has_halos;
}

Section LoopOrder::interior() const {
  Section inner = loop_.range;
  for (const Operand& operand : operands_) {
    const std::optional<Footprint> footprint = operand.regular_footprint();
    const std::vector<Reach> stencil = stencil_of(operand);
    const Section centre = operand.centre_of(loop_.range);
    if (!footprint || centre.empty()) return Section::whole(Axes::all(inner.rank(), 0));
    for (std::size_t axis = 0; axis < stencil.size(); ++axis) {
      const std::size_t size = operand.grid().shape()[axis];
      if (stencil[axis].width == 0 || centre.extent(axis) == size) continue;
      const auto index = static_cast<std::size_t>(footprint->along[axis]);
      const auto width = static_cast<std::int64_t>(stencil[axis].width);
      const bool before = stencil[axis].wraps || centre.begin[axis] != 0;
      const bool after = stencil[axis].wraps || centre.end[axis] != size;
      set_axis(inner, index,
               std::max(lower(inner, index),
                        lower(centre, axis) - operand.corner(axis) + (before ? width : 0)),
               std::min(upper(inner, index),
                        upper(centre, axis) - operand.corner(axis) - (after ? width : 0)));
    }
  }
  return inner;
}

void LoopOrder::await_halo() const {
  for (const Operand& operand : operands_) {
    if (operand.exchange != nullptr) operand.exchange->finish();
    if (operand.wanted() == 0) continue;
    for (const Section& part : reach_of(operand))
      await_generation(operand.array(), part, operand.wanted());
  }
}

void LoopOrder::publish() const {
  for (const Operand& operand : operands_) {
    if (!is_needed_ || !operand.is_written()) continue;
    PagedArray& array = operand.array();
    const Section written = operand.at_hand(operand.touched_by(loop_.range));
    Share* const share = array.share();
    if (share != nullptr) share->has_unsynced_loops = true;
    if (operand.made() == 0) {
      hand_over(array, written);
    } else if (share != nullptr && share->channel && share->owns(written)) {
      array.check();
      array.generations().stamp_locally(written, operand.made());
    } else {
      array.flush(written);
      array.generations().stamp(written, operand.made());
    }
  }
}

}  // namespace larder::detail
