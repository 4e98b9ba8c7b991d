#include "paged/operations/slices.hpp"

#include <larder/core/error.hpp>

namespace larder::detail {
namespace {

class SliceReader final : public Reader {
 public:
  SliceReader(PagedArray& array, const Selection& selection, const Grid& grid)
      : Reader({array.array().spec().type, list_of(selection.extents())}),
        array_(array),
        selection_(selection),
        unit_(selection.own_of(grid.page_shape())) {}

  void read(const StridedSpan& out) const override {
    if (!out.section.empty()) array_.read(in_array(selection_, out));
  }
  Axes unit() const override { return unit_; }
  bool has_chunks() const override { return true; }
  std::vector<std::byte> fill_value() const override { return array_.array().spec().fill; }

  Annotations annotations() const override {
    Annotations all = array_.array().annotations();
    std::vector<std::string> names = std::exchange(all.dimension_names, {});
    names.resize(selection_.array_rank);
    for (std::size_t own = 0; own < selection_.rank; ++own)
      all.dimension_names.push_back(names[selection_.axes[own]]);
    return all;
  }

  // Knowing costs a flush, which an array of few pages, or one that lives in its space, is spared.
  std::optional<std::vector<Section>> written() const override {
    const Array& stored = array_.array();
    const Section box = selection_.box();
    if (stored.is_anonymous() || !stored.grid().is_wide(box)) return std::nullopt;
    try {
      array_.flush();
    } catch (const Error&) {
      return std::nullopt;
    }
    std::optional<std::vector<Section>> all = stored.written();
    if (!all) return all;
    std::erase_if(*all, [&](const Section& each) { return each.within(box).empty(); });
    for (Section& each : *all) {
      each = each.within(box);
      for (std::size_t axis = 0; axis < box.rank(); ++axis) {
        each.begin[axis] -= box.begin[axis];
        each.end[axis] -= box.begin[axis];
      }
      each = {selection_.own_of(each.begin), selection_.own_of(each.end)};
    }
    return all;
  }

 private:
  static std::vector<std::size_t> list_of(const Axes& axes) { return {axes.begin(), axes.end()}; }

  PagedArray& array_;
  Selection selection_;
  Axes unit_;
};

}  // namespace

Selection Selection::of(const Section& box) {
  Selection all;
  all.rank = all.array_rank = static_cast<std::uint8_t>(box.rank());
  for (std::uint8_t axis = 0; axis < all.rank; ++axis) {
    all.begin[axis] = box.begin[axis];
    all.end[axis] = box.end[axis];
    all.axes[axis] = axis;
  }
  return all;
}

Axes Selection::own_of(const Axes& all) const {
  Axes own;
  while (own.size() < rank) own.push_back(all[axes[own.size()]]);
  return own;
}

Section Selection::in_array(const Section& own) const {
  Section part = box();
  for (std::size_t place = 0; place < rank; ++place) {
    part.end[axes[place]] = begin[axes[place]] + own.end[place];
    part.begin[axes[place]] += own.begin[place];
  }
  return part;
}

Nest Nest::of(const Axes& extents, const Axes& one, const Axes& other, std::size_t skipped) {
  std::array<std::size_t, most_axes> axes{};
  std::size_t kept = 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (axis == skipped || extents[axis] == 1) continue;
    std::size_t at = kept++;
    for (; at > 0 && one[axes[at - 1]] > one[axis]; --at) axes[at] = axes[at - 1];
    axes[at] = axis;
  }
  Nest nest;
  for (std::size_t place = 0; place < kept; ++place) {
    const std::size_t axis = axes[place];
    const std::size_t last = nest.depth - 1;
    const auto count = static_cast<std::ptrdiff_t>(nest.count[last]);
    const auto first = static_cast<std::ptrdiff_t>(one[axis]);
    const auto second = static_cast<std::ptrdiff_t>(other[axis]);
    if (place != 0 && first == count * nest.one[last] && second == count * nest.other[last]) {
      nest.count[last] *= extents[axis];
      continue;
    }
    const std::size_t level = place == 0 ? 0 : nest.depth++;
    nest.count[level] = extents[axis];
    nest.one[level] = first;
    nest.other[level] = second;
  }
  return nest;
}

StridedSpan in_array(const Selection& selection, const StridedSpan& own) {
  Axes strides = Axes::all(selection.array_rank, 0);
  for (std::size_t place = 0; place < selection.rank; ++place)
    strides[selection.axes[place]] = own.strides[place];
  return {{selection.in_array(own.section), strides, own.element}, own.data};
}

Axes own_order(const Selection& selection, const Axes& order) {
  Axes own;
  for (const std::size_t axis : order) {
    const auto* const found =
        std::ranges::find(selection.axes, selection.axes + selection.rank, axis);
    if (found != selection.axes + selection.rank)
      own.push_back(static_cast<std::size_t>(found - selection.axes));
  }
  return own;
}

StridedSpan span_of(const Ordinary& plain, std::size_t element) {
  Axes strides = plain.strides;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) strides[axis] *= element;
  return {{Section::whole(plain.extents), strides, element},
          static_cast<const std::byte*>(plain.data)};
}

std::shared_ptr<Reader> make_slice_reader(PagedArray& array, const Selection& selection,
                                          const Grid& grid) {
  return std::make_shared<SliceReader>(array, selection, grid);
}

Declaration pointwise(const Slice& slice, Access access) {
  return of_subview({.view = slice.view, .access = access, .footprint = {.has_along = true}},
                    slice.selection);
}

StridedSpan span_in(const Window& window, const Slice& slice, const Section& part) {
  const Selection& selection = slice.selection;
  const std::size_t element = slice.view->array().traffic().grid().element();
  const Section box = selection.in_array(part);
  std::ptrdiff_t first = window.bias;
  for (std::size_t axis = 0; axis < box.rank(); ++axis)
    first += lower(box, axis) * window.strides[axis];
  Axes strides = Axes::all(part.rank(), element);
  for (std::size_t own = 0; own < selection.rank; ++own)
    strides[own] *= static_cast<std::size_t>(window.strides[selection.axes[own]]);
  return {{part, strides, element},
          static_cast<std::byte*>(window.data) + first * static_cast<std::ptrdiff_t>(element)};
}

}  // namespace larder::detail
