#include "paged/chains/steps.hpp"

#include "core/text.hpp"
#include "paged/loops/subviews.hpp"

namespace larder::detail {
namespace {

// The skews of thousands of loops can be added to an index within this.
constexpr std::int64_t farthest_skewed = std::int64_t{1} << 48;

bool is_near_zero(std::int64_t index) {
  return index > -farthest_skewed && index < farthest_skewed;
}

bool has_modest_indices(const ChainStep& step) {
  for (std::size_t index = 0; index < step.range.rank(); ++index) {
    if (!is_near_zero(lower(step.range, index)) || !is_near_zero(upper(step.range, index)))
      return false;
  }
  return std::ranges::all_of(step.touches, [](const Touch& touch) {
    return std::ranges::all_of(touch.declared->footprint.first, is_near_zero) &&
           std::ranges::all_of(touch.declared->footprint.last, is_near_zero) &&
           std::ranges::all_of(touch.box.end, is_near_zero);
  });
}

Run memory_of(const OrdinaryDeclaration& view) {
  const auto begin = reinterpret_cast<std::uintptr_t>(view.data);
  if (view.shape.product() == 0) return {begin, begin};
  std::size_t last = 0;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis)
    last += (view.shape[axis] - 1) * view.strides[axis];
  return {begin, begin + (last + 1) * view.element};
}

bool may_share_elements(const Field& one, const Field& other) {
  if (one.array != nullptr && other.array != nullptr)
    return &one.array->array() == &other.array->array();
  if (one.array != nullptr || other.array != nullptr) return false;
  const Run first = memory_of(*one.ordinary);
  const Run second = memory_of(*other.ordinary);
  return std::max(first.begin, second.begin) < std::min(first.end, second.end);
}

// Tries the first, the middle and the last slab across each index.
void fit_region(Touch& touch, const Axes& shape, const Section& range) {
  for (std::size_t index = 0; index < range.rank(); ++index) {
    const std::int64_t begin = lower(range, index);
    const std::int64_t end = upper(range, index);
    if (end - begin < 2) continue;
    Offsets first;
    Offsets last;
    first.fill(INT64_MAX / 2);
    last.fill(INT64_MIN / 2);
    for (const std::int64_t at : {begin, begin + (end - begin) / 2, end - 1}) {
      Section slab = range;
      set_axis(slab, index, at, at + 1);
      const Section box = touched_by(*touch.declared, shape, slab);
      for (std::size_t axis = 0; axis < shape.size() && !is_empty(box); ++axis) {
        first[axis] = std::min(first[axis], lower(box, axis) - at);
        last[axis] = std::max(last[axis], upper(box, axis) - 1 - at);
      }
    }
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t widest = touch.follows(axis)
                                      ? touch.last[axis] - touch.first[axis]
                                      : static_cast<std::int64_t>(touch.box.extent(axis)) - 1;
      if (first[axis] > last[axis] || last[axis] - first[axis] >= widest) continue;
      touch.along[axis] = static_cast<std::int64_t>(index);
      touch.first[axis] = first[axis];
      touch.last[axis] = last[axis];
    }
  }
}

// The edge rules of such a halo may need elements that are far from it.
bool has_centre_outside(const Touch& touch, const Field& field, const Section& range) {
  if (!touch.declared->footprint.has_halo) return false;
  for (std::size_t axis = 0; axis < field.shape.size(); ++axis) {
    const std::int64_t corner = (touch.first[axis] + touch.last[axis]) / 2;
    if (touch.follows(axis) &&
        (lower(range, touch.index(axis)) + corner < 0 ||
         upper(range, touch.index(axis)) + corner > upper(field.domain, axis)))
      return true;
  }
  return false;
}

}  // namespace

bool is_periodic(const Declaration& declaration, std::size_t axis) {
  const Footprint& footprint = declaration.footprint;
  return footprint.has_halo && footprint.last[axis] != 0 && footprint.edges[axis] == Edge::periodic;
}

Share* Field::share() const {
  Share* const share = array != nullptr ? array->share() : nullptr;
  return share != nullptr && !share->is_alone() ? share : nullptr;
}

Section Field::with_ghosts() const {
  Section box = own;
  for (std::size_t axis = 0; axis < ghosts.size() && !is_empty(own); ++axis) {
    const auto width = static_cast<std::int64_t>(ghosts[axis].width);
    set_axis(box, axis, lower(own, axis) - width, upper(own, axis) + width);
  }
  return overlap(box, domain);
}

Section Touch::over(const Section& iterations) const {
  Section part = box;
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    if (!follows(axis)) continue;
    set_axis(part, axis, std::max(lower(box, axis), lower(iterations, index(axis)) + first[axis]),
             std::min(upper(box, axis), upper(iterations, index(axis)) + last[axis]));
  }
  return part;
}

void Touch::cover(std::size_t axis, std::size_t size) {
  along[axis] = Footprint::all;
  set_axis(box, axis, std::min<std::int64_t>(lower(box, axis), 0),
           std::max(upper(box, axis), static_cast<std::int64_t>(size)));
}

Script::Script(std::span<const std::unique_ptr<Link>> links) : links_(links) {
  steps_.reserve(links.size());
  for (std::size_t number = 0; number < links.size(); ++number) {
    ChainStep& step = steps_.emplace_back(ChainStep{number, loop(number).range});
    step.touches.reserve(loop(number).declarations.size() + link(number).ordinary.size());
    for (const Declaration& each : loop(number).declarations)
      step.touches.push_back({.field = field_of(each.view->array()), .declared = &each, .box = {}});
    for (const OrdinaryDeclaration& each : link(number).ordinary)
      step.touches.push_back({.field = field_of(each), .declared = &each.declared, .box = {}});
    for (Touch& touch : step.touches) {
      describe(touch, step.range);
      if (touch.writes()) fields_[touch.field].is_written = true;
    }
  }
  find_aliases();
}

std::size_t Script::field_of(PagedArray& array) {
  const auto known = std::ranges::find(fields_, &array, &Field::array);
  if (known != fields_.end()) return static_cast<std::size_t>(known - fields_.begin());
  const Grid& grid = array.traffic().grid();
  fields_.push_back({&array, nullptr, grid.shape(), grid.order(), grid.element(),
                     array.share() != nullptr ? array.share()->box : grid.whole(), grid.whole()});
  return fields_.size() - 1;
}

std::size_t Script::field_of(const OrdinaryDeclaration& view) {
  const auto known = std::ranges::find_if(fields_, [&](const Field& field) {
    return field.ordinary != nullptr && field.ordinary->data == view.data &&
           field.element == view.element && field.shape == view.shape &&
           field.ordinary->strides == view.strides;
  });
  if (known != fields_.end()) return static_cast<std::size_t>(known - fields_.begin());
  std::vector<std::size_t> order(view.shape.size());
  std::ranges::copy(c_order(order.size()), order.begin());
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t axis) { return view.strides[axis]; });
  const Section whole = Section::whole(view.shape);
  fields_.push_back({nullptr, &view, view.shape, order, view.element, whole, whole});
  return fields_.size() - 1;
}

void Script::find_aliases() {
  for (Field& one : fields_) {
    one.has_alias = std::ranges::any_of(fields_, [&](const Field& other) {
      return &one != &other && (one.is_written || other.is_written) &&
             may_share_elements(one, other);
    });
  }
}

void Script::describe(Touch& touch, const Section& range) const {
  const Declaration& declared = *touch.declared;
  const Footprint& footprint = declared.footprint;
  const Field& field = fields_[touch.field];
  const std::size_t rank = field.shape.size();
  touch.access = declared.region && declared.access == Access::overwrite
                     ? Access::update
                     : access_of(declared, rank);
  touch.box = touched_by(declared, field.shape, range);
  touch.along = everywhere;
  if (footprint.is_whole || is_empty(touch.box)) return;
  if (declared.region) return fit_region(touch, field.shape, range);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const auto corner = static_cast<std::int64_t>(
        declared.selection != nullptr ? declared.selection->begin[axis] : 0);
    touch.along[axis] = footprint.along[axis];
    touch.first[axis] = footprint.first[axis] + corner;
    touch.last[axis] = footprint.last[axis] + corner;
    // The body of a loop over an ordinary View wraps its own indices.
    if (field.array == nullptr && is_periodic(declared, axis)) touch.cover(axis, field.shape[axis]);
  }
  if (field.array == nullptr) touch.box = overlap(touch.box, field.domain);
}

ChainStep Script::step_over(std::size_t number, const Section& range) const {
  ChainStep step = steps_[number];
  if (range == step.range) return step;
  step.range = range;
  for (Touch& touch : step.touches) describe(touch, range);
  return step;
}

Section ChainStep::in_kernel(Section iterations) const {
  for (std::size_t index = 0; index < iterations.rank(); ++index) {
    set_axis(iterations, index, lower(iterations, index) - shift[index],
             upper(iterations, index) - shift[index]);
  }
  return iterations;
}

std::string Script::name_of(std::size_t number) const {
  return "loop " + std::to_string(number + 1) + ", " + quote(loop(number).label);
}

std::string Script::obstacle(std::size_t number) const {
  const ChainStep& step = steps_[number];
  const Loop& own = loop(number);
  if (own.is_checked) return "its footprints are being checked";
  if (!has_modest_indices(step)) return "its indices pass 2^48";
  if (!own.is_ordered && std::ranges::none_of(step.touches, &Touch::writes))
    return "it declares no View that it writes";
  std::size_t halos_of_parts = 0;
  for (const Touch& touch : step.touches) {
    const Field& field = fields_[touch.field];
    const Declaration& declared = *touch.declared;
    if (declared.generation.number != 0) return "it names a generation of " + quote(field.name());
    if (field.has_alias) return quote(field.name()) + " may share elements with another View";
    if (has_centre_outside(touch, field, own.range))
      return "it has a halo around indices beyond " + quote(field.name());
    if (field.array == nullptr) continue;
    if (has_halo_in_its_array(declared, own.range))
      return "a halo passes the edge of a subview of " + quote(field.name());
    if (field.share() != nullptr && !field.share()->channel)
      return "the halos of " + quote(field.name()) + " go through its home";
    for (const Touch& other : step.touches) {
      if (other.field == touch.field && declared.footprint.has_halo &&
          other.declared->footprint.has_halo)
        halos_of_parts += &other != &touch ? 1 : 0;
    }
  }
  return halos_of_parts != 0 ? "it reads one array with two halos" : "";
}

}  // namespace larder::detail
