#include "paged/loops/subviews.hpp"

#include <larder/paged/detail/moving.hpp>

namespace larder::detail {

Declaration of_subview(Declaration own, const Selection& selection) {
  Declaration whole = own;
  whole.selection = &selection;
  Footprint& footprint = whole.footprint;
  footprint.along.fill(Footprint::all);
  footprint.first = footprint.last = {};
  for (std::size_t place = 0; place < selection.rank; ++place) {
    const std::size_t axis = selection.axes[place];
    footprint.along[axis] = own.footprint.along[place];
    footprint.first[axis] = own.footprint.first[place];
    footprint.last[axis] = own.footprint.last[place];
    footprint.edges[axis] = own.footprint.edges[place];
  }
  if (own.region) {
    whole.region = [region = std::move(own.region), &selection](const Section& iterations) {
      return selection.in_array(overlap(region(iterations), Section::whole(selection.extents())));
    };
  }
  return whole;
}

Selection selection_of(const Declaration& declaration) {
  return declaration.selection != nullptr
             ? *declaration.selection
             : Selection::of(Section::whole(declaration.view->shape()));
}

bool has_halo_in_its_array(const Declaration& declaration, const Section& range) {
  const Footprint& footprint = declaration.footprint;
  if (declaration.selection == nullptr || !footprint.has_halo || is_empty(range)) return false;
  const Section box = declaration.selection->box();
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    if (footprint.last[axis] == 0 || box.extent(axis) == declaration.view->shape()[axis]) continue;
    const auto index = static_cast<std::size_t>(footprint.along[axis]);
    if (footprint.along[axis] == Footprint::all || lower(range, index) < footprint.last[axis] ||
        upper(range, index) > static_cast<std::int64_t>(box.extent(axis)) - footprint.last[axis])
      return true;
  }
  return false;
}

LoopOverCopies::LoopOverCopies(const Loop& loop)
    : declarations_(loop.declarations.begin(), loop.declarations.end()), loop_(loop) {
  loop_.declarations = declarations_;
  for (Declaration& declaration : declarations_) {
    is_copy_.push_back(has_halo_in_its_array(declaration, loop.range));
    if (!is_copy_.back()) continue;
    PagedArray& array = declaration.view->array();
    const Selection original = *declaration.selection;
    const Axes shape = original.box().extents();
    if (declaration.generation.number != 0)
      declaration.view->await(original.box(), declaration.generation);
    const ViewKind kind{array.array().spec().type, shape.size(), array.cache().plan().where, false,
                        array.traffic().grid().order()[0] != 0};
    auto& [copy, selection] = copies_.emplace_back(
        ArrayHandle::create_anonymous(kind, array.name(), {shape.begin(), shape.end()}), original);
    std::ranges::fill(selection.begin, 0);
    std::ranges::copy(shape, selection.end);
    copy_slice({&copy, selection}, Slice{declaration.view, original}, loop.queue);
    declaration.view = &copy;
    declaration.selection = &selection;
    declaration.generation = {};
  }
}

void LoopOverCopies::run(const std::function<void(const Part&)>& launch) const {
  run_loop(loop_, [&](const Part& part) {
    std::vector<Window> windows(part.windows.begin(), part.windows.end());
    for (std::size_t i = 0; i < windows.size(); ++i) windows[i].is_of_a_copy = is_copy_[i];
    launch({part.range, windows});
  });
}

}  // namespace larder::detail
