#include "paged/chains/sweep.hpp"

#include <set>

namespace larder::detail {

// Both kinds of lock are taken in the order of their addresses, as a loop takes them.
Sweep::Sweep(const Script& script, const Round& round, const Bearings& bearings, const Pass& pass,
             std::span<const Origin> origins)
    : script_(script),
      round_(round),
      bearings_(bearings),
      pass_(pass),
      origins_(origins),
      steps_(std::span(round.steps).subspan(pass.parts.first_step, pass.parts.shifts.size())),
      queue_(script.loop(steps_.front().link).queue),
      sliders_(round.fields.size()),
      spans_(round.fields.size()) {
  std::set<Room*> rooms;
  std::set<Residence*> residences;
  for (std::size_t field = 0; field < round.fields.size(); ++field) {
    const Pass::View& view = pass.views[field];
    if (!view.resident && !view.track.is_touched) continue;
    (view.resident ? resident_ : streaming_).push_back(field);
    residences.insert(&round.fields[field].array->residence());
    rooms.insert(&round.fields[field].array->residence().room());
  }
  for (Room* const room : rooms) turns_.emplace_back(room->turn);
  locks_.reserve(residences.size());
  for (Residence* const residence : residences) locks_.emplace_back(*residence);
}

// A transfer is blamed on the first loop that reads the View, or on the last that writes it.
template <class Action>
void Sweep::with_blame(std::size_t field, bool writes, const Action& action) const {
  try {
    action();
  } catch (...) {
    std::optional<std::size_t> link;
    for (const ChainStep& step : steps_) {
      for (const Touch& touch : step.touches) {
        if (touch.field == field && (writes ? touch.writes() : !link)) link = step.link;
      }
    }
    throw Culprit(link.value_or(steps_.front().link), field);
  }
}

void Sweep::allocate() {
  for (const std::vector<std::size_t>* const fields : {&resident_, &streaming_}) {
    for (const std::size_t field : *fields) {
      const Pass::View& view = pass_.views[field];
      PagedArray& array = *round_.fields[field].array;
      with_blame(field, false, [&] {
        array.begin_loop(view.flow.written.empty() ? Access::read : Access::update, {});
        const StridedSpan* const window = array.residence().window();
        if (window != nullptr && !(view.resident && contains(*view.resident, window->section)))
          array.residence().evict();
      });
    }
  }
  for (const std::size_t field : resident_) {
    Residence& residence = round_.fields[field].array->residence();
    const Section box = pass_.views[field].resident.value_or(Section());
    if (residence.window() == nullptr || residence.window()->section != box)
      residence.reshape(box, *queue_);
    spans_[field] = *residence.window();
  }
  for (const std::size_t field : streaming_) {
    sliders_[field] = std::make_unique<Slider>(origins_[field], pass_.views[field],
                                               bearings_.of_fields[field][0]);
  }
}

void Sweep::fill_resident(std::size_t number) const {
  const Field& field = round_.fields[number];
  const Flow& flow = pass_.views[number].flow;
  Residence& residence = field.array->residence();
  const StridedSpan& window = *residence.window();
  const Grid& grid = field.array->traffic().grid();
  for (const Section& piece : flow.loaded.within(field.own)) {
    std::size_t misses = 0;
    for (const Section& part : residence.missing(piece)) {
      misses += pages_begun_in(grid, part, piece);
      residence.wait_for_readers(nullptr);
      origins_[number].load(window.part(part), queue_.get());
      residence.note_loaded(part);
    }
    const std::size_t pages = pages_begun_in(grid, piece, piece);
    field.array->count_on_host({.hits = pages - std::min(pages, misses), .misses = misses});
  }
  if (!field.ghosts.empty()) {
    residence.wait_for_readers(nullptr);
    SectionSet ghosts(overlap(window.section, field.with_ghosts()));
    ghosts.subtract(field.own);
    for (const Section& piece : ghosts) {
      // A loop may have written other ranks' elements there.
      if (const Section inside = overlap(piece, grid.whole()); !is_empty(inside)) {
        residence.write_back(inside);
        residence.forget(inside);
      }
    }
    for (const Section& piece : flow.loaded) origins_[number].load_ghosts(window.part(piece));
  }
  // Its margin is about to be used in several ways.
  residence.wait_for_readers(queue_.get());
  residence.margin.reset();
  residence.note_use(queue_);
}

void Sweep::leave_resident(std::size_t number) const {
  const Field& field = round_.fields[number];
  const Pass::View& view = pass_.views[number];
  Residence& residence = field.array->residence();
  for (const Section& piece : view.dead.within(field.own)) residence.forget(piece);
  if (field.ghosts.empty()) return;
  SectionSet living = view.flow.written;
  living.subtract(view.dead);
  for (const Section& piece : living)
    origins_[number].store_ghosts(residence.window()->part(piece));
}

// `Margin` takes the array to begin at zero, which an unrolled one does not.
void Sweep::fill_margin(const Touch& touch, const Section& wanted, StridedSpan window) const {
  const Section& domain = round_.fields[touch.field].domain;
  const auto from_zero = [&](Section box) {
    for (std::size_t axis = 0; axis < box.rank(); ++axis) {
      set_axis(box, axis, lower(box, axis) - lower(domain, axis),
               upper(box, axis) - lower(domain, axis));
    }
    return box;
  };
  const Margin margin(from_zero(wanted), from_zero(overlap(wanted, domain)), domain.extents(),
                      touch.declared->footprint.edges);
  window.section = from_zero(window.section);
  if (margin.needs_the_host()) queue_->fence();
  margin.seed(origins_[touch.field].bus(), window, touch.declared->edge_value);
  margin.spread(*queue_, window);
}

void Sweep::launch(const ChainStep& step, const Section& iterations) {
  Link& link = script_.link(step.link);
  try {
    windows_.assign(link.loop().declarations.size(), {});
    for (std::size_t number = 0; number < windows_.size(); ++number) {
      const Touch& touch = step.touches[number];
      const std::optional<StridedSpan>& span = spans_[touch.field];
      if (!span) continue;
      Window& window = windows_[number];
      window = window_over(*span);
      for (std::size_t axis = 0; axis < touch.box.rank(); ++axis)
        window.bias += touch.shift[axis] * window.strides[axis];
      if (!touch.declared->footprint.has_halo) continue;
      const Section wanted = touch.over(iterations);
      if (!contains(round_.fields[touch.field].domain, wanted)) fill_margin(touch, wanted, *span);
    }
    link.launch({step.in_kernel(iterations), windows_});
  } catch (...) {
    throw Culprit(step.link, std::nullopt);
  }
}

void Sweep::run_part(const Tiles& parts, const Point& tile) {
  for (const std::size_t field : streaming_) spans_[field] = sliders_[field]->window(tile[0]);
  for_each_block(
      pass_, bearings_, parts.ranges_within(tile),
      [&](std::size_t step, const Section& iterations) { launch(round_.steps[step], iterations); });
  queue_->fence();
}

// A part's kernels, while the next part is loaded and the one before is stored.
void Sweep::run_part_beside_transfers(const Tiles& parts, const Point& tile, Workers& movers) {
  for (const bool stores : {false, true}) {
    const auto move = [this, stores, row = tile[0]] {
      for (const std::size_t field : streaming_) {
        const Slider& slider = *sliders_[field];
        if (!stores) slider.read_ahead(row + 2);
        with_blame(field, stores,
                   [&] { stores ? slider.empty_outbox(row - 1) : slider.fill_inbox(row + 1); });
      }
    };
    if (!movers.post(move)) move();
  }
  FirstError failure;
  failure.attempt([&] { run_part(parts, tile); });
  failure.attempt([&] { movers.wait(); });
  failure.rethrow();
}

void Sweep::run_column(const Tiles& parts, std::int64_t column) {
  const std::vector<Flow> flows =
      streaming_.empty() ? std::vector<Flow>() : column_flows(round_, pass_, parts, column);
  for (const std::size_t field : streaming_) {
    const Pass::View& view = pass_.views[field];
    sliders_[field]->follow(
        {round_.fields[field], view, bearings_.of_fields[field], parts, column, flows[field]});
  }
  std::optional<Workers> movers;
  if (pass_.has_boxes) movers.emplace(2);
  const std::int64_t rows = parts.counts()[0];
  for (std::int64_t row = 0; row <= rows; ++row) {
    for (const std::size_t field : streaming_) {
      const Slider& slider = *sliders_[field];
      const bool is_direct = !movers || row == 0 || row == rows;
      if (is_direct) slider.read_ahead(row + 1);
      if (is_direct) with_blame(field, true, [&] { slider.store(row - 1, *queue_); });
      if (row != 0 && row != rows) slider.slide_to(row, *queue_);
      queue_->fence();
      if (is_direct) with_blame(field, false, [&] { slider.load(row, *queue_); });
    }
    if (row == rows) break;
    const Point tile = parts.tile(column, row);
    movers ? run_part_beside_transfers(parts, tile, *movers) : run_part(parts, tile);
  }
}

void Sweep::run(bool& has_begun) {
  for (const std::size_t field : resident_) with_blame(field, false, [&] { fill_resident(field); });
  has_begun = true;
  for (const std::size_t number : resident_) {
    const Field& field = round_.fields[number];
    for (const Section& piece : pass_.views[number].flow.written.within(field.own))
      field.array->residence().note_written(piece);
  }
  try {
    const std::vector<Section> ranges = ranges_of(round_, pass_.parts);
    const Tiles parts(pass_.parts, bearings_, ranges);
    for (std::int64_t column = 0; column < parts.columns(); ++column) run_column(parts, column);
  } catch (...) {
    queue_->fence();
    throw;
  }
  for (const std::size_t field : resident_) with_blame(field, true, [&] { leave_resident(field); });
  for (std::size_t number = 0; number < round_.fields.size(); ++number) {
    const Field& field = round_.fields[number];
    for (const Section& piece : pass_.views[number].flow.written.within(field.own)) {
      field.array->array().standing().mend(piece);
      if (Share* const share = field.array->share()) share->has_unsynced_loops = true;
    }
  }
}

}  // namespace larder::detail
