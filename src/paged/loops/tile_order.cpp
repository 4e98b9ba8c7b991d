// What a tile loop waits for and stamps, and its halos from other ranks.

#include <larder/core/error.hpp>
#include <larder/paged/detail/loops/tile_plan.hpp>

#include "core/text.hpp"
#include "paged/paged_array.hpp"

namespace larder::detail {
namespace {

std::vector<Reach> stencil_of(const LoopOperand& operand) {
  std::vector<Reach> stencil(operand.halo.size());
  for (std::size_t axis = 0; axis < stencil.size(); ++axis)
    stencil[axis] = {static_cast<std::size_t>(operand.halo[axis]),
                     operand.edges[axis] == Edge::periodic};
  return stencil;
}

SectionSet reach_of(const std::vector<Reach>& stencil, const Section& box, const Axes& shape) {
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

// The elements of a View that a loop over `box` reads, less those that other ranks send.
SectionSet reach_of(const LoopOperand& operand, const Section& box) {
  const SectionSet reach = reach_of(stencil_of(operand), box, operand.handle.shape());
  return operand.exchange != nullptr ? reach.within(operand.handle.array().share()->box) : reach;
}

bool takes_in(const std::vector<Reach>& wider, const std::vector<Reach>& stencil) {
  return std::ranges::equal(wider, stencil, [](Reach own, Reach other) {
    return other.width == 0 || (own.width >= other.width && (own.wraps || !other.wraps));
  });
}

}  // namespace

void TileLoop::join_neighbours() {
  const LoopOperand* first = nullptr;
  for (LoopOperand& operand : operands_) {
    PagedArray& array = operand.handle.array();
    Share* const share = array.share();
    if (share == nullptr || share->is_alone()) continue;
    if (first == nullptr && share->channel) first = &operand;
    if (share->channel && share->partition != first->handle.array().share()->partition) {
      refuse(concat(
          quote(first->handle.label()), " and ", quote(array.name()),
          " are dealt to the ranks in different boxes; give them one page_shape and layout"));
    }
    if (!share->channel || !share->owns(box_)) {
      check_order_through_home(operand);
      continue;
    }
    if (!operand.has_halo()) continue;
    const std::vector<Reach> stencil = stencil_of(operand);
    HaloExchange& exchange = share->exchanges.try_emplace(stencil, array, stencil).first->second;
    if (!exchange.has_neighbours()) continue;
    operand.exchange = &exchange;
    operand.ghosts = exchange.ghosts();
  }
}

// Through the home, nothing but generations tells a rank that what it reads is there.
void TileLoop::check_order_through_home(const LoopOperand& operand) const {
  PagedArray& array = operand.handle.array();
  const Share& share = *array.share();
  const std::uint64_t generation = operand.generation.number;
  if (array.array().home() == nullptr) {
    refuse(concat("its box reaches beyond mpi::owned of ", quote(array.name()),
                  ", whose store has no home through which to share pages"));
  }
  if (operand.access != Access::overwrite && share.has_unsynced_loops &&
      (generation == 0 || operand.access == Access::update) &&
      !std::ranges::all_of(reach_of(operand, box_),
                           [&](const Section& part) { return share.owns(part); })) {
    refuse(
        concat("it reads other ranks' pages of ", quote(array.name()),
               ", which loops have written; give both loops generations, or call mpi::sync first"));
  }
  if (operand.access == Access::read || generation == 0 || box_.empty() || share.channel ||
      array.traffic().lag(box_, generation)) {
    return;
  }
  refuse(concat(quote(array.name()), " has generation ", generation,
                " or a later one already, so other ranks would not wait for this loop; after going "
                "back in time, call mpi::forget_generations"));
}

// A neighbour that has published what this loop reads has finished its earlier loops, and so reads
// no more of what this one overwrites. Where the loop's own halo is as wide, its border waits
// anyway.
void TileLoop::await_readers(const LoopOperand& written) const {
  Share* const share = written.handle.array().share();
  if (share == nullptr) return;
  for (const std::vector<Reach>& stencil : std::exchange(share->read_through_home, {})) {
    for (const LoopOperand& input : operands_) {
      if (input.access != Access::read || takes_in(stencil_of(input), stencil)) continue;
      for (const Section& part : reach_of(stencil, box_, input.handle.shape()))
        input.handle.array().await(part, input.generation.number);
    }
  }
}

bool TileLoop::await_box() const {
  bool has_halos = true;
  for (const LoopOperand& operand : operands_) {
    if (operand.access != Access::read) {
      await_readers(operand);
      continue;
    }
    PagedArray& array = operand.handle.array();
    const std::uint64_t wanted = operand.generation.number;
    array.await(box_, wanted);
    if (operand.exchange != nullptr) {
      for (const Section& part : operand.exchange->sent()) array.await(part, wanted);
      operand.exchange->begin(wanted);
      has_halos = false;
    }
    if (wanted == 0) continue;
    if (Share* const share = array.share(); share != nullptr && !share->channel)
      share->read_through_home.insert(stencil_of(operand));
    for (const Section& part : reach_of(operand, box_))
      has_halos = has_halos && !array.traffic().lag(part, wanted);
  }
  return has_halos;
}

void TileLoop::await_halo() const {
  for (const LoopOperand& operand : operands_) {
    if (operand.exchange != nullptr) operand.exchange->finish();
    if (operand.access != Access::read || operand.generation.number == 0) continue;
    for (const Section& part : reach_of(operand, box_))
      operand.handle.array().await(part, operand.generation.number);
  }
}

void TileLoop::publish() const {
  for (const LoopOperand& operand : operands_) {
    if (operand.access == Access::read) continue;
    PagedArray& array = operand.handle.array();
    Share* const share = array.share();
    if (share != nullptr) share->has_unsynced_loops = true;
    if (operand.generation.number == 0) {
      array.hand_over(box_);
    } else if (share != nullptr && share->channel && share->owns(box_)) {
      array.check();
      array.traffic().stamp_locally(box_, operand.generation.number);
    } else {
      operand.handle.publish(box_, operand.generation, false);
    }
  }
}

}  // namespace larder::detail
