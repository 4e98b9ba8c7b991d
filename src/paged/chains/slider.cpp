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

Section Itinerary::entering(std::int64_t row) const {
  if (row >= parts_.counts()[0] || (row != 0 && !axis_)) return {box_.begin, box_.begin};
  Section fresh = slab(row);
  if (row != 0 && axis_)
    set_axis(fresh, *axis_, upper(slab(row - 1), *axis_), upper(fresh, *axis_));
  return fresh;
}

Section Itinerary::leaving(std::int64_t row) const {
  const bool is_last = row + 1 == parts_.counts()[0];
  if (row < 0 || (!is_last && !axis_)) return {box_.begin, box_.begin};
  Section done = slab(row);
  if (!is_last && axis_) set_axis(done, *axis_, lower(done, *axis_), lower(slab(row + 1), *axis_));
  return done;
}

Slider::Slider(const Origin& origin, const Pass::View& view, std::int64_t axis) : origin_(origin) {
  allocate(window_, view.extents);
  if (view.box_thickness != 0) {
    Axes extents = view.extents;
    extents[static_cast<std::size_t>(axis)] = view.box_thickness;
    allocate(inbox_, extents);
    if (view.track.is_written) allocate(outbox_, extents);
  }
  origin.field().array->residence().has_streamed = true;
  if (!origin.bus().is_direct()) origin.field().array->pin_store();
}

void Slider::allocate(Memory& memory, const Axes& extents) const {
  const Field& field = origin_.field();
  Residence& residence = field.array->residence();
  const StridedBox layout = StridedBox::dense(Section::whole(extents), field.order, field.element);
  memory.strides = layout.strides;
  memory.block.emplace(residence.room(), residence.request(layout.bytes()));
}

StridedSpan Slider::span_in(const Memory& memory, const Section& section) const {
  return {{section, memory.strides, origin_.field().element}, memory.block.value().address()};
}

void Slider::read_ahead(std::int64_t row) const {
  const Field& field = origin_.field();
  if (field.array->array().needs_no_disk()) return;
  for (const Section& piece :
       itinerary().transfers().loaded.within(overlap(itinerary().entering(row), field.own)))
    field.array->traffic().read_ahead(piece);
}

void Slider::count_pages(const Section& piece) const {
  const Field& field = origin_.field();
  const std::size_t pages = pages_begun_in(field.array->traffic().grid(), overlap(piece, field.own),
                                           overlap(itinerary().slab(0), field.own));
  field.array->count_on_host({.misses = pages, .evictions = pages});
}

void Slider::load_into(const StridedSpan& span, const Queue* threads) const {
  for (const Section& piece : itinerary().transfers().loaded.within(span.section))
    origin_.load(span.part(piece), threads);
  count_pages(span.section);
}

void Slider::store_from(const StridedSpan& span, const Queue* threads) const {
  for (const Section& piece : itinerary().transfers().stored.within(span.section))
    origin_.store(span.part(piece), threads);
}

void Slider::load(std::int64_t row, const Queue& threads) const {
  if (const Section fresh = itinerary().entering(row); !is_empty(fresh))
    load_into(window(row).part(fresh), &threads);
}

void Slider::store(std::int64_t row, const Queue& threads) const {
  if (const Section done = itinerary().leaving(row); !is_empty(done))
    store_from(window(row).part(done), &threads);
}

void Slider::fill_inbox(std::int64_t row) const {
  if (inbox_.block) load_into(span_in(inbox_, itinerary().entering(row)), nullptr);
}

void Slider::empty_outbox(std::int64_t row) const {
  if (outbox_.block) store_from(span_in(outbox_, itinerary().leaving(row)), nullptr);
}

// What stays is moved in stretches no longer than the move, so that none overlaps its source.
void Slider::slide_to(std::int64_t row, const Queue& queue) const {
  const std::optional<std::size_t> axis = itinerary().axis();
  if (!axis) return;
  const auto copy_all = [&](const SectionSet& pieces, const StridedSpan& to,
                            const StridedSpan& from) {
    std::vector<BlockCopy> copies;
    for (const Section& piece : pieces) copies.push_back(BlockCopy::of(piece, to, from));
    if (!copies.empty()) queue.copy(copies);
  };
  const StridedSpan before = window(row - 1);
  const StridedSpan now = window(row);
  if (const Section done = itinerary().leaving(row - 1); outbox_.block)
    copy_all(itinerary().transfers().stored.within(done), span_in(outbox_, done), before);
  const std::int64_t move = lower(now.section, *axis) - lower(before.section, *axis);
  const std::int64_t end = upper(before.section, *axis);
  for (std::int64_t begin = lower(now.section, *axis); move != 0 && begin < end; begin += move) {
    Section piece = now.section;
    set_axis(piece, *axis, begin, std::min(begin + move, end));
    copy_all(SectionSet(piece), now, before);
  }
  if (const Section fresh = itinerary().entering(row); inbox_.block)
    copy_all(itinerary().transfers().loaded.within(fresh), now, span_in(inbox_, fresh));
}

}  // namespace larder::detail
