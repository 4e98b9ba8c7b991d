#include "paged/chains/slider.hpp"

namespace larder::detail {
namespace {

std::int64_t floor_to(std::int64_t index, std::size_t grain) {
  const auto unit = static_cast<std::int64_t>(grain);
  return index - (index % unit + unit) % unit;
}

}  // namespace

std::vector<Flow> column_flows(const Round& round, const Pass& pass, const Tiles& parts,
                               std::int64_t column) {
  if (parts.columns() != 1) {
    return flows_of(round.fields,
                    std::span(round.steps).subspan(pass.parts.first_step, pass.parts.shifts.size()),
                    parts.ranges_within(parts.tile(column, 0), true));
  }
  std::vector<Flow> flows;
  flows.reserve(pass.views.size());
  for (const Pass::View& view : pass.views) flows.push_back(view.flow);
  return flows;
}

Itinerary::Itinerary(const Field& field, const Pass::View& view, const Point& axes,
                     const Tiles& parts, std::int64_t column, const Flow& flow)
    : view_(view), parts_(parts), box_(view.track.box) {
  if (axes[0] != Bearings::none) axis_ = static_cast<std::size_t>(axes[0]);
  // What is dead after the pass may still be read by a later column.
  Section last_seen = box_;
  const Point tile = parts.tile(column, 0);
  for (std::size_t skewed = 1; skewed < skewed_axes; ++skewed) {
    const bool is_last = tile[skewed] + 1 == parts.counts()[skewed];
    if (axes[skewed] == Bearings::none) {
      if (!is_last) last_seen.end[0] = last_seen.begin[0];
      continue;
    }
    const auto axis = static_cast<std::size_t>(axes[skewed]);
    const std::int64_t begin = parts.edge(skewed, tile[skewed]);
    const std::int64_t end = parts.edge(skewed, tile[skewed] + 1);
    set_axis(box_, axis, std::max(lower(box_, axis), begin + view.track.behind[skewed]),
             std::min(upper(box_, axis), end + view.track.ahead[skewed]));
    if (!is_last)
      set_axis(last_seen, axis, lower(last_seen, axis),
               std::min(upper(last_seen, axis), end + view.track.behind[skewed]));
  }
  transfers_ = transfers_of(field, flow, view.dead.within(last_seen), box_);
}

Section Itinerary::slab(std::int64_t row) const {
  Section slab = box_;
  if (!axis_) return slab;
  const auto inside = [&](std::int64_t index) {
    return std::clamp(floor_to(index, view_.grain), lower(box_, *axis_), upper(box_, *axis_));
  };
  set_axis(slab, *axis_, inside(parts_.edge(0, row) + view_.track.behind[0]),
           inside(parts_.edge(0, row + 1) + view_.track.ahead[0] +
                  static_cast<std::int64_t>(view_.grain) - 1));
  return slab;
}

SectionSet Itinerary::entering(std::int64_t row) const {
  if (row >= parts_.counts()[0] || (row != 0 && !axis_)) return {};
  Section fresh = slab(row);
  if (row != 0 && axis_)
    set_axis(fresh, *axis_, upper(slab(row - 1), *axis_), upper(fresh, *axis_));
  return transfers_.loaded.within(fresh);
}

SectionSet Itinerary::leaving(std::int64_t row) const {
  const bool is_last = row + 1 == parts_.counts()[0];
  if (row < 0 || (!is_last && !axis_)) return {};
  Section done = slab(row);
  if (!is_last && axis_) set_axis(done, *axis_, lower(done, *axis_), lower(slab(row + 1), *axis_));
  return transfers_.stored.within(done);
}

Slider::Slider(const Origin& origin, const Pass::View& view, std::size_t depth) : origin_(origin) {
  const Field& field = origin.field();
  Residence& residence = field.array->residence();
  const StridedBox layout =
      StridedBox::dense(Section::whole(view.extents), field.order, field.element);
  strides_ = layout.strides;
  while (blocks_.size() < depth)
    blocks_.emplace_back(residence.room(), residence.request(layout.bytes()));
  residence.has_streamed = true;
  if (!origin.bus().is_direct()) field.array->pin_store();
}

StridedSpan Slider::window(std::int64_t row) const {
  return {{itinerary().slab(row), strides_, origin_.field().element},
          blocks_[static_cast<std::size_t>(row) % blocks_.size()].address()};
}

void Slider::read_ahead(std::int64_t row) const {
  const Field& field = origin_.field();
  if (field.array->array().needs_no_disk()) return;
  for (const Section& piece : itinerary().entering(row).within(field.own))
    field.array->traffic().read_ahead(piece);
}

void Slider::load(std::int64_t row, const Queue* threads) const {
  const Field& field = origin_.field();
  for (const Section& piece : itinerary().entering(row)) {
    origin_.load(window(row).part(piece), threads);
    const std::size_t pages =
        pages_begun_in(field.array->traffic().grid(), overlap(piece, field.own),
                       overlap(itinerary().slab(0), field.own));
    field.array->count_on_host({.misses = pages, .evictions = pages});
  }
}

void Slider::store(std::int64_t row, const Queue* threads) const {
  const Field& field = origin_.field();
  for (const Section& piece : itinerary().leaving(row)) {
    origin_.store(window(row).part(piece), threads);
    if (!itinerary().transfers().loaded.within(piece).empty()) continue;
    const std::size_t pages =
        pages_begun_in(field.array->traffic().grid(), overlap(piece, field.own),
                       overlap(itinerary().slab(0), field.own));
    field.array->count_on_host({.misses = pages, .evictions = pages});
  }
}

// Within one window it goes in stretches no longer than the move, so that none overlaps its source.
void Slider::carry(std::int64_t row, const Queue& queue) const {
  const std::optional<std::size_t> axis = itinerary().axis();
  if (!axis) return;
  const StridedSpan from = window(row - 1);
  const StridedSpan to = window(row);
  const Section shared = overlap(from.section, to.section);
  const std::int64_t move = lower(to.section, *axis) - lower(from.section, *axis);
  if (is_empty(shared) || (move == 0 && from.data == to.data)) return;
  const std::int64_t end = upper(shared, *axis);
  const std::int64_t stretch = from.data == to.data ? move : end - lower(shared, *axis);
  for (std::int64_t begin = lower(shared, *axis); begin < end; begin += stretch) {
    Section piece = shared;
    set_axis(piece, *axis, begin, std::min(begin + stretch, end));
    const BlockCopy copy = BlockCopy::of(piece, to, from);
    queue.copy({&copy, 1});
  }
}

}  // namespace larder::detail
