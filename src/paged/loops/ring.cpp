#include "paged/loops/ring.hpp"

#include <larder/core/size.hpp>

namespace larder::detail {

Ring::Ring(const Loop& loop, const Section& range, const Operand& operand,
           const LoopPlan::View& plan, std::size_t depth)
    : loop_(loop),
      operand_(operand),
      rounded_axis_(plan.rounded_axis),
      touched_(operand.touched_by(range)) {
  Residence& residence = operand.residence();
  residence.has_streamed = true;
  if (operand.is_loaded(loop))
    operand.array().traffic().note_request(overlap(touched_, operand.grid().whole()));
  while (blocks_.size() < depth)
    blocks_.push_back(
        std::make_unique<Room::Block>(residence.room(), residence.request(plan.bytes)));
  if (!operand.parts_are_disjoint(range)) written_ = Section::whole(Axes::all(touched_.rank(), 0));
  if (!operand.bus().is_direct()) operand.array().pin_store();
}

Section Ring::box_for(const Section& part) const {
  Section box = operand_.touched_by(part);
  if (const std::size_t axis = rounded_axis_.value_or(0);
      rounded_axis_ && !is_empty(box) && upper(box, axis) > 0) {
    const auto end =
        static_cast<std::int64_t>(round_up(box.end[axis], operand_.grid().page_shape()[axis]));
    set_axis(box, axis, lower(box, axis), std::min(end, upper(touched_, axis)));
  }
  return box;
}

Ring::Step Ring::prepare(const Section& part, std::size_t number, Step* before) {
  const Grid& grid = operand_.grid();
  const Section box = box_for(part);
  const Room::Block& block = *blocks_[number % blocks_.size()];
  if (bytes_in(box.extents(), grid.element()) > block.bytes()) {
    refuse_loop(loop_, "the region of '" + operand_.array().name() +
                           "' gave different boxes for the same iterations");
  }
  Step step{{StridedBox::dense(box, grid.order(), grid.element()), block.address()},
            overlap(box, grid.whole())};
  if (is_empty(box)) return step;
  if (step.inside != box)
    step.margin.emplace(box, operand_.at_hand(box), grid.shape(), operand_.edges());
  if (!is_empty(step.inside)) step.loaded.add(step.inside);
  if (operand_.is_written()) step.stored.add(operand_.at_hand(box));
  const bool is_lent = lend(step);
  if (before != nullptr && !is_lent) carry(step, *before);

  std::size_t pages = 0;
  for (const Section& fresh : step.loaded)
    pages += pages_begun_in(grid, fresh, overlap(touched_, grid.whole()));
  operand_.array().count_on_host({.misses = pages, .evictions = pages});
  if (is_lent || !operand_.is_loaded(loop_))
    step.loaded = written_ && !is_lent ? step.loaded.within(*written_) : SectionSet();
  if (written_) written_ = hull(*written_, box);
  return step;
}

// A kernel on the host reads a file where the system has cached it.
bool Ring::lend(Step& step) {
  if (step.margin || loop_.is_checked || loop_.queue->is_device() || !operand_.bus().is_direct())
    return false;
  const std::byte* const lent = operand_.array().traffic().lend(step.window);
  if (lent == nullptr) return false;
  step.window = {step.window, lent};
  return has_lent_ = true;
}

void Ring::carry(Step& step, Step& before) const {
  const Section shared = overlap(step.inside, before.inside);
  if (is_empty(shared)) return;
  const BlockCopy copy = BlockCopy::of(shared, step.window, before.window);
  // With one window, a copy onto its own source goes through the array instead.
  const bool is_in_place = copy.from == copy.to.data && copy.from_strides == copy.to.strides;
  if (!is_in_place && copy.from < copy.to.data + copy.to.span() &&
      copy.to.data < copy.from + before.window.part(shared).span())
    return;
  if (!is_in_place) step.carried = copy;
  step.loaded.subtract(shared);
  before.stored.subtract(shared);
}

bool Ring::must_follow(const Step& step, const Step& earlier) const {
  if (earlier.stored.empty() || step.loaded.empty()) return false;
  return step.window.data == earlier.window.data ||
         std::ranges::any_of(step.loaded,
                             [&](const Section& part) { return earlier.stored.count(part) != 0; });
}

void Ring::read_ahead(const Section& part) const {
  if (!operand_.is_loaded(loop_) || operand_.array().array().needs_no_disk()) return;
  const Section section = operand_.at_hand(box_for(part));
  if (!is_empty(section)) operand_.array().traffic().read_ahead(section);
}

void Ring::load(const Step& step, const Queue* threads) const {
  for (const Section& part : step.loaded) operand_.load(step.window.part(part), threads);
  if (step.margin) operand_.load(step.window, *step.margin, threads);
}

void Ring::store(const Step& step, const Queue* threads) const {
  operand_.require_ghosts_kept(step.window);
  for (const Section& part : step.stored)
    operand_.bus().store(operand_.array().traffic(), step.window.part(part), latest_revision,
                         threads);
}

}  // namespace larder::detail
