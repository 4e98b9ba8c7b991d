#include "spaces/stock_pool.hpp"

#include <larder/core/messages.hpp>
#include <larder/spaces/detail/allocation.hpp>

#include "backend/stock_devices.hpp"
#include "core/immortal.hpp"
#include "core/text.hpp"
#include "ledger/stock_views.hpp"
#include "spaces/pools.hpp"
#include "spaces/tool_events.hpp"

namespace larder::detail {
namespace {

struct PooledStockView final : StockView {
  PooledStockView(const Request& request, const Placement& placement)
      : StockView(true), allocation(request, placement) {
    address = allocation.address() - placement.header_bytes;
  }
  Entry& entry() override { return allocation.entry(); }

  Allocation allocation;
};

enum class Verdict : std::uint8_t { open, pooled, stock };

struct Verdicts {
  std::mutex mutex;
  PerPlace<std::atomic<Verdict>> of_place{};
};

struct Arrivals {
  bool allocation = false;
  bool free = false;
};

// Set on the thread that probes, whose allocations are all left to Kokkos.
thread_local Arrivals* probed = nullptr;

// A Kokkos whose calls to itself were inlined or bound at link time would pool some Views only, or
// hand a pooled block to the system's allocator. So each kind of call must be seen to arrive first.
bool all_calls_arrive(Where where) {
  Arrivals arrivals;
  bool all = true;
  probed = &arrivals;
  const std::unique_ptr<Arrivals, void (*)(Arrivals*)> end(&arrivals,
                                                           [](Arrivals*) { probed = nullptr; });
  exercise_stock_records(where, [&] {
    // The program's link does not redirect the allocations of a shared Larder::larder.
    all = all && arrivals.free && (arrivals.allocation || is_present(Presence::autopool));
    arrivals = {};
  });
  return all;
}

std::string_view obstacle_to_pooling(Where where) {
  const std::string_view mismatch = stock_memory_mismatch(where);
  if (!mismatch.empty() || all_calls_arrive(where)) return mismatch;
  return is_present(Presence::autopool)
             ? "Kokkos's own records came before those of Larder::autopool; link that to the "
               "target that links Kokkos, without link-time optimisation"
             : "this Kokkos calls its allocator directly, as when it is linked with -Bsymbolic; "
               "link the program with Larder::autopool instead";
}

Verdict reach_verdict(Where where) {
  const Announcing announcing(Announcer::probe);
  // The probe's frees fence, which a thread inside a kernel cannot.
  if (!host_work().idle() && !host_work().wait()) return Verdict::open;
  auto& verdicts = immortal<Verdicts>();
  const std::scoped_lock lock(verdicts.mutex);
  if (verdicts.of_place[where] == Verdict::open) {
    const std::string_view obstacle = obstacle_to_pooling(where);
    verdicts.of_place[where] = obstacle.empty() ? Verdict::pooled : Verdict::stock;
    if (!obstacle.empty()) {
      note_presence(Presence::pool_excuse);
      say(concat("stock Views in ", name_of(where), " memory are not pooled: ", obstacle));
    }
  }
  return verdicts.of_place[where];
}

// Kokkos frees its own scratch by paths that are not interposed, so only Views are pooled. An empty
// one is a header alone, which only its label tells from scratch of that size.
bool is_view(const StockRequest& request) {
  if (request.bytes - request.data_bytes != stock_header_bytes()) return false;
  if (request.space_name != nullptr &&
      std::string_view(request.space_name) != handle_of(request.where).name)
    return false;
  if (request.data_bytes != 0) return true;
  const std::string_view label = request.label;
  return !label.starts_with("Kokkos::") && label != "[unlabeled]";
}

bool is_to_be_pooled(const StockRequest& request) {
  if (!is_view(request) || probed != nullptr || !Kokkos::is_initialized() || has_finalized() ||
      !settings().pool[request.where] || request.bytes > settings().pool_max_block_size) {
    return false;
  }
  const Verdict known = immortal<Verdicts>().of_place[request.where].load();
  return (known == Verdict::open ? reach_verdict(request.where) : known) == Verdict::pooled;
}

Stream stream_named_by(const StockRequest& request) {
  if (request.instance != nullptr) {
    return stream_of(*static_cast<const Kokkos::DefaultExecutionSpace*>(request.instance));
  }
  return {.device = request.where == Where::device ? device_of_stock_space(request.space) : -1};
}

void* allocate_stock(const StockRequest& request) {
  if (probed != nullptr) probed->allocation = true;
  if (!is_to_be_pooled(request)) return nullptr;
  // Kokkos tells its tools of an empty View's header as if that were the data.
  const std::size_t bytes = request.data_bytes != 0 ? request.data_bytes : request.bytes;
  const std::size_t header = request.bytes - bytes;
  auto view = std::make_unique<PooledStockView>(
      Request{.label = request.label,
              .bytes = bytes,
              .where = request.where,
              .in_regions = true,
              .provenance = Provenance::pooled},
      Placement{.named = stream_named_by(request), .header_bytes = header});
  void* const address = view->allocation.address() - header;
  add_stock_view(std::move(view));
  if (tool_is_listening()) {
    announce_allocation(request.where, request.label, address, bytes);
  }
  return address;
}

bool free_stock(const char* label, void* address) {
  if (probed != nullptr) probed->free = true;
  const std::unique_ptr<StockView> view = remove_stock_view(address, true);
  if (view != nullptr && tool_is_listening() && !has_finalized()) {
    const Allocation& allocation = static_cast<const PooledStockView&>(*view).allocation;
    announce_free(allocation.where(), label, address, allocation.bytes());
  }
  return view != nullptr;
}

}  // namespace
}  // namespace larder::detail

constinit larder::detail::StockPool larder_stock_pool{larder::detail::allocate_stock,
                                                      larder::detail::free_stock};
