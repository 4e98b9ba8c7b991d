#include "paged/loops/stager.hpp"

#include <set>

#include "core/system/workers.hpp"
#include "paged/loops/checker.hpp"

namespace larder::detail {

Stager::Stager(const Loop& loop, std::span<const Operand> operands, const Section& range)
    : loop_(loop), queue_(*loop.queue), operands_(operands), range_(range) {
  lock_residences();
  if (is_empty(range_) || has_all_windows()) return;
  locks_.clear();
  take_turns();
  lock_residences();
}

// Both kinds of lock are taken in the order of their addresses.
void Stager::lock_residences() {
  std::vector<Residence*> residences;
  residences.reserve(operands_.size());
  for (const Operand& operand : operands_) residences.push_back(&operand.residence());
  std::ranges::sort(residences);
  locks_.reserve(residences.size());
  for (Residence* const residence : residences) locks_.emplace_back(*residence);
  for (const Operand& operand : operands_)
    operand.array().begin_loop(operand.access(), std::max(operand.wanted(), operand.made()));
}

void Stager::take_turns() {
  std::set<Room*> rooms;
  for (const Operand& operand : operands_) rooms.insert(&operand.residence().room());
  for (Room* const room : rooms) turns_.emplace_back(room->turn);
}

bool Stager::has_all_windows() const {
  return std::ranges::all_of(operands_, [&](const Operand& operand) {
    return operand.has_window_for(operand.touched_by(range_));
  });
}

// What a cache may take is an estimate, as other threads allocate and pools fragment.
LoopPlan Stager::allocate() {
  constexpr std::size_t most_caution = 256;
  std::exception_ptr refusal;
  for (std::size_t caution = 1; caution <= most_caution; caution *= 2) {
    try {
      LoopPlan plan = plan_loop(loop_, range_, operands_, caution);
      adopt(plan);
      return plan;
    } catch (const OutOfMemory&) {
      if (!refusal) refusal = std::current_exception();
      rings_.clear();
      ring_of_.clear();
    } catch (const NoRoom&) {
      if (!refusal) throw;
      break;
    }
  }
  std::rethrow_exception(refusal);
}

void Stager::adopt(const LoopPlan& plan) {
  const auto has_its_window = [&](std::size_t i) {
    const StridedSpan* const window = operands_[i].residence().window();
    return window != nullptr && window->section == plan.views[i].resident;
  };
  // A window that cannot grow into the new one goes first, and leaves its memory to the others.
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    Residence& residence = operands_[i].residence();
    const std::optional<Section>& box = plan.views[i].resident;
    if (residence.window() != nullptr && !(box && contains(*box, residence.window()->section)))
      residence.evict();
  }
  ring_of_.resize(operands_.size());
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    const std::optional<Section>& box = plan.views[i].resident;
    if (box && !is_empty(*box) && !has_its_window(i))
      operands_[i].residence().reshape(*box, queue_);
  }
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    if (plan.views[i].resident) continue;
    ring_of_[i] = std::make_unique<Ring>(loop_, range_, operands_[i], plan.views[i], plan.depth);
    rings_.push_back(ring_of_[i].get());
  }
}

void Stager::fill_window(const Operand& operand) const {
  const Section wanted = operand.touched_by(range_);
  if (is_empty(wanted)) return;
  Residence& residence = operand.residence();
  const Grid& grid = operand.grid();
  const StridedSpan& window = *residence.window();
  std::optional<Margin> margin;
  if (!contains(grid.whole(), wanted))
    margin.emplace(wanted, operand.at_hand(window.section), grid.shape(), operand.edges());
  const Section inside = margin ? margin->inside() : wanted;
  const Section own = operand.at_hand(inside);

  std::size_t misses = 0;
  for (const Section& part : is_empty(own) ? SectionSet() : residence.missing(own)) {
    misses += pages_begun_in(grid, part, own);
    residence.wait_for_readers(nullptr);
    if (!operand.is_loaded(loop_)) continue;
    operand.array().traffic().note_request(part);
    operand.load(window.part(part), &queue_);
    residence.note_loaded(part);
  }
  const std::size_t pages = pages_begun_in(grid, own, own);
  operand.array().count_on_host({.hits = pages - std::min(pages, misses), .misses = misses});

  if (own != inside && !is_empty(inside)) {
    SectionSet ghosts(inside);
    ghosts.subtract(own);
    residence.wait_for_readers(nullptr);
    for (const Section& part : ghosts) {
      residence.forget(part);
      operand.load(window.part(part), &queue_);
    }
  }
  if (margin) operand.fill_margin(wanted, *margin, queue_);
  residence.note_use(loop_.queue);
}

void Stager::note_written(const Section& iterations) const {
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    if (!operands_[i].is_written() || (!ring_of_.empty() && ring_of_[i])) continue;
    for (const Declaration* const each : operands_[i].declarations()) {
      const Section written = operands_[i].at_hand(touched_by(*each, iterations));
      if (each->access != Access::read && !is_empty(written))
        operands_[i].residence().note_written(written);
    }
  }
}

void Stager::launch_part(const Section& part, const Steps& steps, const Launch& launch) const {
  std::vector<const StridedSpan*> spans;
  spans.reserve(operands_.size());
  auto step = steps.begin();
  for (std::size_t i = 0; i < operands_.size(); ++i)
    spans.push_back(!ring_of_.empty() && ring_of_[i] ? &step++->window
                                                     : operands_[i].residence().window());
  std::vector<Window> windows(loop_.declarations.size());
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    for (const Declaration* const declaration : operands_[i].declarations()) {
      if (spans[i] != nullptr)
        windows[static_cast<std::size_t>(declaration - loop_.declarations.data())] =
            window_over(*spans[i]);
    }
  }
  if (!loop_.is_checked) return launch({part, windows});
  run_checked(loop_, operands_, spans, part, windows, launch);
}

// Other threads may run loops over the same windows meanwhile.
void Stager::run_in_place(const Launch& launch) {
  note_written(range_);
  turns_.clear();
  const bool writes_near_ghosts = std::ranges::any_of(operands_, [](const Operand& operand) {
    return operand.exchange != nullptr && operand.is_written();
  });
  for (Residence::Lock& lock : locks_) {
    if (!queue_.is_device() && !loop_.is_checked && !writes_near_ghosts) lock.share();
  }
  launch_part(range_, {}, launch);
  if (writes_near_ghosts) require_ghosts_kept();
}

void Stager::require_ghosts_kept() const {
  queue_.fence();
  for (const Operand& operand : operands_) {
    const Section touched = operand.touched_by(range_);
    if (const StridedSpan* const window = operand.residence().window();
        window != nullptr && !is_empty(touched))
      operand.require_ghosts_kept(window->part(touched));
  }
}

Stager::Steps Stager::prepare(const Parts& parts, std::size_t number, Steps* before) {
  Steps steps;
  for (std::size_t i = 0; i < rings_.size() && number < parts.size(); ++i)
    steps.push_back(
        rings_[i]->prepare(parts[number], number, before != nullptr ? &(*before)[i] : nullptr));
  return steps;
}

void Stager::load(const Steps& steps, const Queue* threads) const {
  for (std::size_t i = 0; i < steps.size(); ++i) rings_[i]->load(steps[i], threads);
}

void Stager::store(const Steps& steps, const Queue* threads) const {
  try_all(steps.size(), [&](std::size_t i) { rings_[i]->store(steps[i], threads); });
}

// It is done on return, so its source may be loaded over.
void Stager::carry(const Steps& steps) const {
  std::vector<BlockCopy> copies;
  for (const Ring::Step& step : steps) {
    if (step.carried) copies.push_back(*step.carried);
  }
  if (copies.empty()) return;
  queue_.copy(copies);
  queue_.fence();
}

void Stager::spread_margins(const Steps& steps) const {
  for (const Ring::Step& step : steps) {
    if (step.margin) step.margin->spread(queue_, step.window);
  }
}

// With one window each, the kernel's own threads do the copying.
void Stager::run_in_turn(const Parts& parts, const Launch& launch) {
  for (Steps now = prepare(parts, 0, nullptr); launched_ < parts.size();) {
    carry(now);
    load(now, &queue_);
    spread_margins(now);
    launch_part(parts[launched_], now, launch);
    Steps next = prepare(parts, ++launched_, &now);
    queue_.fence();
    store(now, &queue_);
    now = std::move(next);
  }
}

// While a part's kernel runs, the next part is loaded and the one before is stored.
void Stager::run_overlapped(const Parts& parts, const Launch& launch) {
  Steps before;
  Steps now = prepare(parts, 0, nullptr);
  Steps next;
  Workers loader(1);
  Workers storer(1);
  const auto post = [](Workers& workers, const std::function<void()>& task) {
    if (!workers.post(task)) task();
  };
  const auto read_ahead = [&](std::size_t number) {
    for (std::size_t i = 0; i < rings_.size() && number < parts.size(); ++i)
      rings_[i]->read_ahead(parts[number]);
  };
  FirstError failure;
  failure.attempt([&] {
    read_ahead(1);
    load(now, nullptr);
    while (launched_ < parts.size()) {
      carry(now);
      spread_margins(now);
      next = prepare(parts, launched_ + 1, &now);
      read_ahead(launched_ + 2);
      for (std::size_t i = 0; i < std::min(before.size(), next.size()); ++i) {
        if (rings_[i]->must_follow(next[i], before[i])) storer.wait();
      }
      post(loader, [&] { load(next, nullptr); });
      launch_part(parts[launched_], now, launch);
      ++launched_;
      queue_.fence();
      storer.wait();
      before = std::move(now);
      post(storer, [&] { store(before, nullptr); });
      loader.wait();
      now = std::move(next);
    }
  });
  failure.attempt([&] { loader.wait(); });
  failure.attempt([&] { storer.wait(); });
  failure.rethrow();
}

void Stager::run(const Launch& launch) {
  if (is_empty(range_)) return;
  const std::optional<LoopPlan> plan = has_all_windows() ? std::nullopt : std::optional(allocate());
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    if (!plan || !ring_of_[i]) fill_window(operands_[i]);
  }
  if (!plan || rings_.empty()) return run_in_place(launch);
  try {
    plan->depth == 1 ? run_in_turn(plan->parts, launch) : run_overlapped(plan->parts, launch);
  } catch (...) {
    queue_.fence();
    for (std::size_t number = 0; number < launched_; ++number) note_written(plan->parts[number]);
    throw;
  }
  note_written(range_);
  require_ghosts_kept();
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    if (ring_of_[i] && ring_of_[i]->has_lent()) operands_[i].array().collect();
  }
}

}  // namespace larder::detail
