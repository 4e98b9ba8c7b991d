#include "cli/rehearsal.hpp"

#include <algorithm>

#include "cli/id_table.hpp"
#include "ledger/trace_scanner.hpp"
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

class RehearsedPool {
 public:
  RehearsedPool(const Settings& settings, const SimulatedMachine& machine, Where where)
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

struct RehearsedBlock {
  RehearsedPool* pool = nullptr;
  detail::Block* block = nullptr;
  std::size_t bytes = 0;
  LabelCounts::Count* count = nullptr;
};

}  // namespace

std::size_t Rehearsal::sum(std::size_t PlaceOutcome::* figure) const {
  std::size_t total = 0;
  for (const PlaceOutcome& place : places.values) total += place.*figure;
  return total;
}

std::size_t Rehearsal::most(std::size_t PlaceOutcome::* figure) const {
  return std::ranges::max(places.values, {}, figure).*figure;
}

Rehearsal rehearse(const std::filesystem::path& trace, const Settings& settings,
                   const SimulatedMachine& machine, LabelCounts* labels) {
  detail::TraceScanner scanner(trace);
  PerPlace<std::unique_ptr<RehearsedPool>> pools;
  for (const Where where : all_places) {
    pools[where] = std::make_unique<RehearsedPool>(settings, machine, where);
  }
  IdTable<RehearsedBlock> live;
  Rehearsal rehearsal;
  for (; const auto* const event = scanner.next(); ++rehearsal.events) {
    if (event->kind == TraceEvent::Kind::allocate) {
      // A stock View, whose type no tool learns, brings Kokkos's header into its block.
      const std::size_t header_bytes = event->type.empty() ? detail::Heap::alignment : 0;
      RehearsedBlock made{.pool = pools[event->where].get(), .bytes = event->bytes};
      made.block = made.pool->allocate(event->bytes, header_bytes);
      if (labels != nullptr) {
        made.count = &labels->note_allocation(event->label, event->where, event->bytes);
      }
      if (!live.add(event->id, made)) scanner.reject("its id is in use");
    } else if (event->kind == TraceEvent::Kind::free) {
      const std::optional<RehearsedBlock> gone = live.remove(event->id);
      if (!gone) continue;
      gone->pool->release(gone->block, gone->bytes);
      if (gone->count != nullptr) --gone->count->live;
    }
  }
  for (const Where where : all_places) rehearsal.places[where] = pools[where]->outcome();
  if (!scanner.complete()) rehearsal.shortfall = scanner.shortfall();
  return rehearsal;
}

}  // namespace larder::cli
