// Copies, fills and reductions along an axis, as loops whose kernels need no types.

#include <cstring>

#include <larder/core/error.hpp>

#include "array/io/rechunk.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "paged/operations/slices.hpp"

namespace larder::detail {
namespace {

constexpr std::string_view copy_label = "larder::deep_copy";

using QueuePointer = std::shared_ptr<const Queue>;

std::size_t element_of(const Slice& slice) {
  return slice.view->array().traffic().grid().element();
}

Section range_over(const Axes& extents) {
  return Section::whole(extents.empty() ? Axes{1} : extents);
}

std::string shown(const Axes& extents) {
  return extents.empty() ? "one value" : format_extents(extents);
}

// Returns whether there is anything to copy.
bool begin_copy(const Slice& paged, const Axes& extents) {
  paged.view->array();
  if (paged.selection.extents() != extents) {
    throw UsageError(concat("cannot copy between a box of ", shown(paged.selection.extents()),
                            " in ", quote(paged.view->label()), " and a View of ", shown(extents),
                            ": their shapes differ"));
  }
  Kokkos::fence("larder::paged::deep_copy");
  paged.view->check();
  return extents.product() != 0;
}

void run_copy(std::span<const Declaration> declarations, const Axes& extents,
              const QueuePointer& queue, const std::function<BlockCopy(const Part&)>& copy_of) {
  run_loop({copy_label, range_over(extents), declarations, queue}, [&](const Part& part) {
    const BlockCopy block = copy_of(part);
    queue->copy({&block, 1});
  });
  queue->fence();
}

StridedSpan part_of(const Ordinary& plain, std::size_t element, const Section& part) {
  const StridedSpan all = span_of(plain, element);
  return plain.extents.empty() ? StridedSpan({part, {0}, element}, all.data) : all.part(part);
}

// A loop follows the pages of one side, and takes the other's in strips. That is cheap in memory.
bool would_cut_pages_on_disk(const Slice& to, const Slice& from) {
  std::array<Axes, 2> pages;
  for (const bool is_target : {false, true}) {
    const Slice& side = is_target ? to : from;
    PagedArray& array = side.view->array();
    const Room& room = array.residence().room();
    const std::size_t bytes = side.selection.box().size() * element_of(side);
    if (array.array().fits_in_memory() || bytes <= room.capacity(array.residence().request(0)) / 2)
      return false;
    const Grid& grain = array.traffic().grain();
    pages.at(is_target ? 1 : 0) =
        grow_block(side.selection.extents(), side.selection.own_of(grain.page_shape()), 1, 0);
  }
  double strips = 1;
  for (std::size_t axis = 0; axis < pages[0].size(); ++axis)
    strips *=
        std::max(1.0, static_cast<double>(pages[0][axis]) / static_cast<double>(pages[1][axis]));
  return strips > 2;
}

void copy_by_host(const Slice& to, const Slice& from) {
  PagedArray& source = from.view->array();
  PagedArray& target = to.view->array();
  const Grid& pages = target.array().grid();
  const Axes order = own_order(to.selection, pages.order());
  const auto write = [&](const Section& section, const Reader& held) {
    const StridedBox dense = StridedBox::dense(section, order, pages.element());
    Bytes bytes(dense.bytes());
    held.read({dense, bytes.data()});
    target.write(in_array(to.selection, {dense, bytes.data()}));
  };
  std::size_t caches = 0;
  for (PagedArray* const each : {&source, &target})
    caches += each->residence().room().is_elastic()
                  ? unlimited / 2
                  : each->cache().plan().frames * each->cache().plan().frame_bytes;
  rechunk(*make_slice_reader(source, from.selection, source.traffic().grain()), std::nullopt,
          {.grain = {to.selection.own_of(pages.page_shape()), true},
           .write = write,
           .folder = temporary_folder()},
          {.parallel = false, .most_memory = std::max(caches, 16 * MiB)});
}

}  // namespace

void copy_slice(const Slice& to, const Slice& from, const QueuePointer& queue) {
  const Axes extents = from.selection.extents();
  from.view->check();
  if (!begin_copy(to, extents)) return;
  if (&to.view->array().array() == &from.view->array().array()) {
    if (to.view->state() == from.view->state() && to.selection == from.selection) return;
    if (!to.selection.box().within(from.selection.box()).empty() && to.selection != from.selection)
      throw UsageError(
          concat("cannot copy within ", quote(to.view->label()), ": the two parts overlap"));
  }
  if (!queue || would_cut_pages_on_disk(to, from)) return copy_by_host(to, from);
  const std::array both{pointwise(to, Access::overwrite), pointwise(from, Access::read)};
  run_copy(both, extents, queue, [&](const Part& part) {
    return BlockCopy::of(part.range, span_in(part.windows[0], to, part.range),
                         span_in(part.windows[1], from, part.range));
  });
}

void copy_slice(const Slice& to, const Ordinary& from, const QueuePointer& queue) {
  if (!begin_copy(to, from.extents)) return;
  if (!queue) return to.view->array().write(in_array(to.selection, span_of(from, element_of(to))));
  const Declaration written = pointwise(to, Access::overwrite);
  run_copy({&written, 1}, from.extents, queue, [&](const Part& part) {
    return BlockCopy::of(part.range, span_in(part.windows[0], to, part.range),
                         part_of(from, element_of(to), part.range));
  });
}

void copy_slice(const Ordinary& to, const Slice& from, const QueuePointer& queue) {
  if (!begin_copy(from, to.extents)) return;
  if (!queue)
    return from.view->array().read(in_array(from.selection, span_of(to, element_of(from))));
  const Declaration source = pointwise(from, Access::read);
  run_copy({&source, 1}, to.extents, queue, [&](const Part& part) {
    return BlockCopy::of(part.range, part_of(to, element_of(from), part.range),
                         span_in(part.windows[0], from, part.range));
  });
}

void fill_slice(const Slice& to, const void* value, const QueuePointer& queue) {
  const Axes extents = to.selection.extents();
  const std::size_t element = element_of(to);
  std::optional<Allocation> near;
  if (queue->is_device()) {
    PagedArray& array = to.view->array();
    near.emplace(Request{"larder/fill value", element, array.cache().plan().where}, Placement{});
    const StridedBox one{Section::whole({1}), {element}, element};
    array.residence().room().bus().upload({one, near->address()},
                                          {one, static_cast<const std::byte*>(value)});
  }
  copy_slice(to, Ordinary{near ? near->address() : value, extents, Axes::all(extents.size(), 0)},
             queue);
}

void fold_slice(const Slice& in, std::size_t axis, const Slice* paged, const Ordinary& plain,
                const QueuePointer& queue, const std::function<void(const Fold&)>& launch) {
  in.view->require_unshared("reduce along an axis of", "reduce mpi::owned in a loop");
  const Axes extents = in.selection.extents();
  const Axes found = paged != nullptr ? paged->selection.extents() : plain.extents;
  if (axis >= extents.size())
    throw UsageError(
        concat(quote(in.view->label()), " has ", extents.size(), " axes, and no axis ", axis));
  Axes others;
  Footprint footprint{.has_along = true};
  for (std::size_t each = 0; each < extents.size(); ++each) {
    if (each == axis) continue;
    footprint.along[others.size()] = static_cast<std::int64_t>(each);
    others.push_back(extents[each]);
  }
  if (found != others) {
    throw UsageError(concat("reducing ", quote(in.view->label()), " along axis ", axis, " gives ",
                            shown(others), ", but the result's shape is ", shown(found)));
  }
  std::vector declarations{pointwise(in, Access::read)};
  if (paged != nullptr) {
    declarations.push_back(
        of_subview({.view = paged->view, .access = Access::overwrite, .footprint = footprint},
                   paged->selection));
  }
  Kokkos::fence("larder::paged::reduce_along");
  const Loop loop{"larder::reduce_along", Section::whole(extents),
                  declarations,           queue,
                  Loop::Kind::plain,      true};
  run_loop(loop, [&](const Part& part) {
    const StridedSpan from = span_in(part.windows[0], in, part.range);
    Section kept;
    for (std::size_t own = 0; own < others.size(); ++own) {
      kept.begin.push_back(part.range.begin[own < axis ? own : own + 1]);
      kept.end.push_back(part.range.end[own < axis ? own : own + 1]);
    }
    const StridedSpan to = paged != nullptr ? span_in(part.windows[1], *paged, kept)
                                            : span_of(plain, plain.element).part(kept);
    Axes from_steps;
    Axes to_steps;
    for (std::size_t each = 0; each < extents.size(); ++each) {
      from_steps.push_back(from.strides[each] / from.element);
      to_steps.push_back(each == axis ? 0 : to.strides[each < axis ? each : each - 1] / to.element);
    }
    launch({from.data, to.data, Nest::of(part.range.extents(), from_steps, to_steps, axis),
            part.range.extent(axis), static_cast<std::ptrdiff_t>(from_steps[axis]),
            part.range.begin[axis] == 0, part.range.end[axis] == extents[axis]});
  });
  queue->fence();
}

}  // namespace larder::detail
