#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"
#include "paged/operations/slices.hpp"

namespace larder::detail {
namespace {

/// Steps, at their place in the longer array.
class StepReader final : public Reader {
 public:
  StepReader(std::shared_ptr<Reader> steps, const Axes& shape, std::size_t axis, std::size_t first)
      : Reader({steps->info().type, {shape.begin(), shape.end()}}),
        steps_(std::move(steps)),
        axis_(axis),
        first_(first) {}

  void read(const StridedSpan& out) const override {
    StridedBox own{{}, {}, out.element};
    const bool has_axis = steps_->info().shape.size() == out.section.rank();
    for (std::size_t axis = 0; axis < out.section.rank(); ++axis) {
      if (axis == axis_ && !has_axis) continue;
      own.section.begin.push_back(out.section.begin[axis] - (axis == axis_ ? first_ : 0));
      own.section.end.push_back(out.section.end[axis] - (axis == axis_ ? first_ : 0));
      own.strides.push_back(out.strides[axis]);
    }
    steps_->read({own, out.data});
  }

 private:
  std::shared_ptr<Reader> steps_;
  std::size_t axis_;
  std::size_t first_;
};

PagedArray& to_reshape(const ArrayHandle& view, const ViewKind& kind, const Axes& shape) {
  view.require_unshared("change the extents of", "make another with mpi::create");
  require_shape(view.label(), kind, shape);
  view.check();
  return view.array();
}

// Rows that were chosen for one width may be tiny for another.
Grid pages_for(PagedArray& old, const Axes& shape) {
  const Grid& was = old.traffic().grid();
  Axes only_longer = was.shape();
  only_longer[was.order()[0]] = shape[was.order()[0]];
  const bool chooses = was.page_count() <= 1 && only_longer != shape;
  return {shape,
          chooses
              ? choose_page_shape(shape, was.order(), was.element(), old.cache().plan().frame_bytes)
              : was.page_shape(),
          was.order(), was.element()};
}

void reshape_array(ArrayHandle& view, Resizing resizing) {
  PagedArray& old = view.array();
  if (resizing.keeps_values) old.require_sound();
  resizing.tolerance = old.traffic().tolerance();
  resizing.others_remain = view.use_count() > 1;
  if (resizing.keeps_values || resizing.others_remain || old.array().home() != nullptr) old.flush();
  const auto make = [&] { return old.array().resized(resizing); };
  ArrayHandle made(new PagedArray(make, resizing.pages, old.name(), old.shared_cache()));
  made.array().source = old.source;
  made.array().traffic().set_tolerance(resizing.tolerance);
  made.array().carry_on(old.stats());
  if (!resizing.others_remain) old.forsake();
  view = made;
}

bool is_resident(PagedArray& array) {
  const Residence::Lock lock(array.residence());
  const Section all = array.traffic().grid().whole();
  return all.empty() ||
         (array.residence().window() != nullptr && array.residence().missing(all).empty());
}

}  // namespace

void resize_view(ArrayHandle& view, const ViewKind& kind, const Axes& shape, Values values,
                 const std::shared_ptr<const Queue>& queue) {
  PagedArray& old = to_reshape(view, kind, shape);
  const Array& array = old.array();
  const bool is_label_view =
      array.is_anonymous() && array.spec().fill.empty() && !array.has_source();
  if (shape == view.shape()) {
    if (values == Values::keep) return;
    if (view.use_count() > 1 || (is_label_view && is_resident(old))) {
      std::vector<std::byte> fill = array.spec().fill;
      fill.resize(kind.type.bytes);
      return fill_slice({&view, Selection::of(Section::whole(shape))}, fill.data(), queue);
    }
  }
  if (!is_label_view || (values == Values::keep && !is_resident(old)))
    return reshape_array(view,
                         {.pages = pages_for(old, shape), .keeps_values = values == Values::keep});
  const Annotations annotations = array.annotations();
  const std::string label = view.label();
  const Selection both = Selection::of(Section::whole(shape).within(Section::whole(view.shape())));
  if (values == Values::drop && view.use_count() == 1) old.forsake();
  const ArrayHandle made = ArrayHandle::create_anonymous(kind, label, {shape.begin(), shape.end()});
  made.array().array().annotate([&](Annotations& all) { all = annotations; });
  if (values == Values::keep) copy_slice({&made, both}, Slice{&view, both}, queue);
  view = made;
}

void append_steps(ArrayHandle& view, const ViewKind& kind, const Slice* paged,
                  const Ordinary& plain) {
  const Axes extents = paged != nullptr ? paged->selection.extents() : plain.extents;
  const std::size_t axis = kind.left ? kind.rank - 1 : 0;
  const bool is_one = extents.size() != kind.rank;
  const std::size_t count = is_one ? 1 : extents[axis];
  Axes shape = view.shape();
  Axes wanted;
  for (std::size_t each = 0; each < shape.size(); ++each) {
    if (each != axis || !is_one) wanted.push_back(each == axis ? count : shape[each]);
  }
  if (extents != wanted) {
    throw UsageError(concat("cannot append steps of ", format_extents(extents), " to ",
                            quote(view.label()), ", which is ", format_extents(shape),
                            ": their other extents differ"));
  }
  const std::size_t first = std::exchange(shape[axis], shape[axis] + count);
  PagedArray& old = to_reshape(view, kind, shape);
  if (count == 0) return;
  if (paged != nullptr) paged->view->check();
  PagedArray* const source = paged != nullptr ? &paged->view->array() : nullptr;
  const StepReader steps(
      source != nullptr ? make_slice_reader(*source, paged->selection, source->traffic().grain())
                        : make_memory_reader(span_of(plain, kind.type.bytes), kind.type),
      shape, axis, first);
  reshape_array(view, {.pages = pages_for(old, shape),
                       .appended = &steps,
                       .may_read_in_parallel = source == nullptr});
}

}  // namespace larder::detail
