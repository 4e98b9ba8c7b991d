#include <larder/paged/detail/loops/loop.hpp>

#include "core/system/workers.hpp"
#include "paged/distributed/ordering.hpp"
#include "paged/loops/stager.hpp"
#include "paged/loops/subviews.hpp"
#include "paged/registry.hpp"

namespace larder::detail {
namespace {

// Returns false if a failure has stuck to the Views.
bool run_range(const Loop& loop, std::span<const Operand> operands, const Section& range,
               const Stager::Launch& launch) {
  try {
    Stager(loop, operands, range).run(launch);
    return true;
  } catch (const NoRoom&) {
    if (std::ranges::none_of(operands, &Operand::has_several_parts)) throw;
    std::vector<Operand> apart;
    for (const Operand& operand : operands)
      std::ranges::copy(operand.apart(), std::back_inserter(apart));
    return run_range(loop, apart, range, launch);
  } catch (const PagingError& error) {
    std::vector<PagedArray*> arrays;
    for (const Operand& operand : operands) arrays.push_back(&operand.array());
    if (loop.kind == Loop::Kind::tiles) {
      registry().add_loop_failure(arrays, error.what());
      return false;
    }
    for (PagedArray* const array : arrays) array->note_failure_thrown();
    throw;
  }
}

bool is_resident(const Loop& loop, std::span<const Operand> operands) {
  return std::ranges::all_of(operands, [&](const Operand& operand) {
    const Residence::Lock lock(operand.residence());
    return operand.has_window_for(operand.touched_by(loop.range));
  });
}

// What is left of a box around one inside it. The boxes may have negative indices.
std::vector<Section> shell_of(Section box, const Section& inner) {
  std::vector<Section> shell;
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    set_axis(shell.emplace_back(box), axis, lower(box, axis), lower(inner, axis));
    set_axis(shell.emplace_back(box), axis, upper(inner, axis), upper(box, axis));
    set_axis(box, axis, lower(inner, axis), upper(inner, axis));
  }
  std::erase_if(shell, is_empty);
  return shell;
}

void run_in_order(const Loop& loop, std::vector<Operand>& operands, const Stager::Launch& launch) {
  if (std::ranges::any_of(loop.declarations, [&](const Declaration& each) {
        return has_halo_in_its_array(each, loop.range);
      }))
    return LoopOverCopies(loop).run(launch);
  const LoopOrder order(loop, operands);
  if (order.await_centre()) {
    run_range(loop, operands, loop.range, launch);
    return order.publish();
  }
  // Views that stream would pay more for a second pass than the wait for their halos costs.
  const Section interior = order.interior();
  const bool splits =
      !loop.is_ordered && !loop.is_checked && !is_empty(interior) && is_resident(loop, operands);
  bool is_sound = !splits || run_range(loop, operands, interior, launch);
  order.await_halo();
  for (const Section& rest : splits ? shell_of(loop.range, interior) : std::vector{loop.range})
    is_sound = is_sound && run_range(loop, operands, rest, launch);
  order.publish();
}

bool is_spoiled(const Declaration& declaration) {
  return declaration.view->array().array().standing().is_spoiled();
}

bool fills_its_box(const Declaration& declaration) {
  return access_of(declaration, declaration.view->shape().size()) == Access::overwrite;
}

}  // namespace

void run_loop(const Loop& loop, const std::function<void(const Part&)>& launch) {
  std::vector<Operand> operands = operands_of(loop);
  for (const Declaration& each : loop.declarations) {
    if (is_spoiled(each) && !fills_its_box(each))
      each.view->array().require_sound(with_sources(each, each.view->shape(), loop.range));
  }
  run_in_order(loop, operands, launch);
  for (const Declaration& each : loop.declarations) {
    if (is_spoiled(each) && fills_its_box(each))
      each.view->array().array().standing().mend(touched_by(each, loop.range));
  }
}

void check_all(std::span<const Declaration> declarations) {
  try_all(declarations.size(), [&](std::size_t i) { declarations[i].view->check(); });
}

}  // namespace larder::detail
