#include "cli/replay/simulation.hpp"

#include <algorithm>

#include "cli/id_table.hpp"
#include "ledger/trace/trace_scanner.hpp"
#include "pool/pool.hpp"

namespace larder::cli {
namespace {

class UnfinishedWork final : public detail::Marker {
 public:
  bool done() override { return false; }
  bool wait() override { return true; }
};

// The pool never touches a slab, so all can have one address.
class CountedUpstream final : public detail::Upstream {
 public:
  CountedUpstream(const SimulatedMachine& machine, Where where)
      : machine_(machine), where_(where) {}

  Traits traits() const override {
    const bool on_device = where_ == Where::device || where_ == Where::unified;
    return {.capacity = machine_.capacity,
            .granularity = on_device ? device_granularity : host_granularity,
            .cheap_markers = where_ == Where::host && !machine_.busy};
  }
  std::byte* allocate(std::size_t bytes) override {
    if (bytes > machine_.capacity - reserved) return nullptr;
    reserved += bytes;
    ++slabs;
    return &anywhere_;
  }
  void deallocate(std::byte* /*address*/, std::size_t bytes) noexcept override {
    reserved -= bytes;
  }
  std::unique_ptr<detail::Marker> mark() override {
    return machine_.busy ? std::make_unique<UnfinishedWork>() : nullptr;
  }
  bool is_idle() override { return !machine_.busy; }
  bool suspended() const override { return false; }

  std::size_t reserved = 0;
  std::size_t slabs = 0;

 private:
  SimulatedMachine machine_;
  Where where_;
  std::byte anywhere_{};
};

class SimulatedPool {
 public:
  SimulatedPool(const Settings& settings, const SimulatedMachine& machine, Where where)
      : settings_(settings),
        pooled_(settings.pool[where]),
        upstream_(new CountedUpstream(machine, where)),
        pool_(std::unique_ptr<detail::Upstream>(upstream_)) {}

  /// Null if the pool refuses.
  detail::Block* allocate(std::size_t bytes, std::size_t header_bytes) {
    ++outcome_.allocations;
    outcome_.most_idle = std::max(outcome_.most_idle, upstream_->reserved - asked_);
    const std::size_t slabs = upstream_->slabs;
    const detail::Order order{.bytes = bytes + header_bytes, .pooled = pooled_};
    detail::Block* const block = pool_.allocate(order, settings_);
    if (block == nullptr) {
      ++outcome_.refusals;
      return nullptr;
    }
    asked_ += order.bytes;
    live_ += bytes;
    outcome_.peak_live = std::max(outcome_.peak_live, live_);
    outcome_.largest_request = std::max(outcome_.largest_request, order.bytes);
    if (upstream_->slabs == slabs) {
      outcome_.largest_reuse = std::max(outcome_.largest_reuse, order.bytes);
    }
    return block;
  }

  void release(detail::Block* block, std::size_t bytes) {
    ++outcome_.frees;
    if (block == nullptr) return;
    asked_ -= block->asked;
    live_ -= bytes;
    pool_.release(block, 0, settings_);
  }

  PlaceOutcome outcome() const {
    const PoolStats stats = pool_.stats();
    PlaceOutcome outcome = outcome_;
    outcome.peak_reserved = stats.peak_reserved;
    outcome.slabs = stats.upstream_allocations;
    outcome.waits = stats.waits;
    return outcome;
  }

 private:
  const Settings& settings_;
  bool pooled_;
  CountedUpstream* upstream_;
  detail::Pool pool_;
  std::size_t asked_ = 0;
  std::size_t live_ = 0;
  PlaceOutcome outcome_;
};

struct SimulatedBlock {
  SimulatedPool* pool = nullptr;
  detail::Block* block = nullptr;
  std::size_t bytes = 0;
  LabelCounts::Count* count = nullptr;
};

void prefetch_block(const detail::Block* block) {
  if (block == nullptr) return;
  __builtin_prefetch(block);
  __builtin_prefetch(&block->owner);
}

// Among many live blocks a free misses the processor's cache three times in a row: in the table,
// on the block and on its neighbours. So events go in batches, whose misses overlap.
class Simulator {
 public:
  Simulator(const std::filesystem::path& trace, const Settings& settings,
            const SimulatedMachine& machine, LabelCounts* labels)
      : scanner_(trace), labels_(labels) {
    for (const Where where : all_places) {
      pools_[where] = std::make_unique<SimulatedPool>(settings, machine, where);
    }
  }

  Simulation run() {
    for (auto batch = read_batch(); !batch.empty(); batch = read_batch()) {
      prefetch_frees(batch);
      for (const Step& step : batch) step.is_free ? release(step) : allocate(step);
    }
    for (const Where where : all_places) simulation_.places[where] = pools_[where]->outcome();
    if (!scanner_.complete()) simulation_.shortfall = scanner_.shortfall();
    return simulation_;
  }

 private:
  struct Step {
    bool is_free = false;
    bool has_header = false;
    Where where = Where::host;
    std::uint64_t id = 0;
    std::size_t bytes = 0;
    std::size_t offset = 0;
    std::string label;
    const detail::Block* block = nullptr;
  };

  std::span<Step> read_batch() {
    std::size_t count = 0;
    while (const auto* const event = count < steps_.size() ? scanner_.next() : nullptr) {
      simulation_.events += event->is_note() ? 0 : 1;
      const bool is_free = event->kind == detail::TraceKind::free;
      if (!is_free && event->kind != detail::TraceKind::allocate) continue;
      live_.prefetch(event->id);
      Step& step = steps_[count++];
      step.is_free = is_free;
      // A stock View, whose type no tool learns, brings Kokkos's header into its block.
      step.has_header = event->type.empty();
      step.where = event->where;
      step.id = event->id;
      step.bytes = event->bytes;
      step.offset = event->offset;
      if (!is_free && labels_ != nullptr) step.label = event->label;
    }
    return std::span(steps_).first(count);
  }

  void prefetch_frees(std::span<Step> batch) const {
    for (Step& step : batch) {
      step.block = nullptr;
      if (!step.is_free) continue;
      if (const auto& held = live_.find(step.id)) step.block = held->block;
      prefetch_block(step.block);
    }
    for (const Step& step : batch) {
      if (step.block == nullptr) continue;
      prefetch_block(step.block->before);
      prefetch_block(step.block->after);
    }
  }

  void allocate(const Step& step) {
    SimulatedBlock made{.pool = pools_[step.where].get(), .bytes = step.bytes};
    made.block = made.pool->allocate(step.bytes, step.has_header ? detail::Heap::alignment : 0);
    if (labels_ != nullptr)
      made.count = &labels_->note_allocation(step.label, step.where, step.bytes);
    if (!live_.add(step.id, made)) scanner_.reject(step.offset, "its id is in use");
  }

  // A free without its allocation is passed over: a trace can begin in the middle of a run.
  void release(const Step& step) {
    const std::optional<SimulatedBlock> gone = live_.remove(step.id);
    if (!gone) return;
    gone->pool->release(gone->block, gone->bytes);
    if (gone->count != nullptr) --gone->count->live;
  }

  detail::TraceScanner scanner_;
  LabelCounts* labels_;
  PerPlace<std::unique_ptr<SimulatedPool>> pools_;
  IdTable<SimulatedBlock> live_;
  std::array<Step, 64> steps_;
  Simulation simulation_;
};

}  // namespace

std::size_t Simulation::sum(std::size_t PlaceOutcome::* figure) const {
  std::size_t total = 0;
  for (const PlaceOutcome& place : places.values) total += place.*figure;
  return total;
}

std::size_t Simulation::most(std::size_t PlaceOutcome::* figure) const {
  return std::ranges::max(places.values, {}, figure).*figure;
}

Simulation simulate(const std::filesystem::path& trace, const Settings& settings,
                    const SimulatedMachine& machine, LabelCounts* labels) {
  return Simulator(trace, settings, machine, labels).run();
}

}  // namespace larder::cli
