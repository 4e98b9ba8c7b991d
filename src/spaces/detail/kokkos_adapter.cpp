#include <larder/spaces/detail/kokkos_adapter.hpp>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>

#include "core/immortal.hpp"
#include "core/system/sanitizer.hpp"
#include "spaces/pools.hpp"
#include "spaces/tool_events.hpp"

namespace larder::detail {
namespace {

using Header = Kokkos::Impl::SharedAllocationHeader;

// A kernel's bounds check reads the View's label from a header.
#ifdef KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK
constexpr std::size_t header_bytes = sizeof(Header);
#else
constexpr std::size_t header_bytes = 0;
#endif

#ifdef KOKKOS_ENABLE_DEBUG
struct RootRecord : BaseRecord {};
#endif

Placement with_header(Placement placement) {
  placement.header_bytes = header_bytes;
  return placement;
}

// A kernel on a host instance holds that instance's mutex, so trying it tells whether one runs,
// without the wait or the Tools event of a fence.
template <class Instance>
[[gnu::noinline]] bool try_every_instance() {
  static SpinLock one_at_a_time;  // Or two threads that ask would look busy to each other.
  const std::scoped_lock lock(one_at_a_time);
  const std::unique_lock list(Instance::all_instances_mutex, std::try_to_lock);
  return list && std::ranges::all_of(Instance::all_instances, [](Instance* instance) {
           return std::unique_lock(instance->m_instance_mutex, std::try_to_lock).owns_lock();
         });
}

// ThreadSanitizer learns of no order from a mutex that is only looked at.
bool is_plainly_free([[maybe_unused]] std::mutex& mutex) {
#ifdef __GLIBC__
  return !tsan_is_present() &&
         __atomic_load_n(&mutex.native_handle()->__data.__lock, __ATOMIC_ACQUIRE) == 0;
#else
  return false;
#endif
}

template <class Instance>
std::atomic<Instance*> default_instance{nullptr};

// Mostly there is only the default instance, and a look at its mutex is enough. An instance whose
// kernel was under way at a free was listed before that, so even a stale count of them is safe.
template <class Instance>
bool instances_idle() {
  Instance* const only = default_instance<Instance>.load(std::memory_order_acquire);
  return (only != nullptr && is_plainly_free(Instance::all_instances_mutex) &&
          Instance::all_instances.size() == 1 && is_plainly_free(only->m_instance_mutex)) ||
         try_every_instance<Instance>();
}

#ifdef KOKKOS_ENABLE_SERIAL
// Nothing tells which thread runs a Serial kernel, and a fence from inside one never returns. So
// the wait is bounded. A thread that waits in vain is probably inside, and waits less the next
// time, until a kernel ends while it waits.
bool wait_for_serial() {
  using Clock = std::chrono::steady_clock;
  constexpr Clock::duration most_patience = std::chrono::seconds(1);
  constexpr Clock::duration least_patience = std::chrono::microseconds(1);
  thread_local Clock::duration patience = most_patience;
  const auto is_idle = instances_idle<Kokkos::Impl::SerialInternal>;
  if (is_idle()) return true;
  for (const auto start = Clock::now(); Clock::now() - start < patience;) {
    std::this_thread::sleep_for((Clock::now() - start) / 16);
    if (!is_idle()) continue;
    patience = most_patience;
    return true;
  }
  patience = std::max(patience / 4, least_patience);
  return false;
}
#endif

bool host_is_idle() {
  bool idle = true;
#ifdef KOKKOS_ENABLE_OPENMP
  idle = idle && instances_idle<Kokkos::Impl::OpenMPInternal>();
#endif
#ifdef KOKKOS_ENABLE_SERIAL
  idle = idle && instances_idle<Kokkos::Impl::SerialInternal>();
#endif
#if defined(KOKKOS_ENABLE_THREADS) || defined(KOKKOS_ENABLE_HPX)
  idle = false;  // Only a fence can tell.
#endif
  return idle;
}

bool wait_for_host() {
#ifdef KOKKOS_ENABLE_OPENMP
  if (omp_get_level() > 0) return host_is_idle();
#endif
#ifdef KOKKOS_ENABLE_SERIAL
  if (!wait_for_serial()) return false;
  if (std::is_same_v<Kokkos::Serial, Kokkos::DefaultHostExecutionSpace>) return true;
#endif
  Kokkos::DefaultHostExecutionSpace::impl_static_fence("larder::spaces::wait_for_host");
  return true;
}

struct NothingToDestroy {
  void destroy_shared_allocation() {}
};

template <class Space>
void exercise(const std::function<void()>& after_each) {
  using Record = Kokkos::Impl::SharedAllocationRecord<Space, NothingToDestroy>;
  const std::string label = "larder::spaces::probe";
  const auto drop = [&](BaseRecord* record) {
    BaseRecord::increment(record);
    BaseRecord::decrement(record);
    after_each();
  };
  drop(Record::allocate(Space(), label, 1));
  drop(Record::allocate(typename Space::execution_space(), Space(), label, 1));
  Kokkos::kokkos_free<Space>(Kokkos::kokkos_malloc<Space>(label, 1));
  after_each();
}

}  // namespace

PooledRecord::PooledRecord(const std::string& label, const Request& request,
                           const Placement& placement, function_type destroy)
    : Allocation(request, with_header(placement), this),
      BaseRecord(
#ifdef KOKKOS_ENABLE_DEBUG
          &immortal<RootRecord>(),
#endif
          reinterpret_cast<Header*>(address()) - 1, sizeof(Header) + request.bytes, destroy,
          label) {
  if constexpr (header_bytes != 0) {
    struct {
      BaseRecord* record;
      std::array<char, sizeof(Header) - sizeof(void*)> label;
    } header{this, {}};
    label.copy(header.label.data(), header.label.size() - 1);
    pools().copy(where(), device(), m_alloc_ptr, &header, sizeof header);
  }
  // A tool must hear of the old View's end first, since the new one may have its address.
  if (const Allocation* const old = placement.succession.predecessor;
      old != nullptr && old->is_taken_over())
    static_cast<const PooledRecord*>(old)->announce_end();
  if (tool_is_listening()) announce_allocation(where(), m_label, m_alloc_ptr, bytes());
}

PooledRecord::~PooledRecord() {
  if (!is_taken_over()) announce_end();
}

void PooledRecord::announce_end() const {
  if (tool_is_listening()) announce_free(where(), m_label, m_alloc_ptr, bytes());
}

void note_extents(BaseRecord* record, std::span<const std::size_t> extents,
                  std::size_t global_bytes) {
  if (auto* const pooled = dynamic_cast<PooledRecord*>(record))
    set_extents(pooled->entry(), extents, global_bytes);
}

Allocation* sole_allocation(BaseRecord* record, const void* data) {
  auto* const pooled = dynamic_cast<PooledRecord*>(record);
  return pooled != nullptr && pooled->use_count() == 1 && pooled->address() == data ? pooled
                                                                                    : nullptr;
}

std::size_t stock_header_bytes() noexcept { return sizeof(Header); }

void exercise_stock_records(Where where, const std::function<void()>& after_each) {
  static constexpr PerPlace<void (*)(const std::function<void()>&)> of_place{
      {exercise<StockSpace<Where::host>>, exercise<StockSpace<Where::device>>,
       exercise<StockSpace<Where::unified>>, exercise<StockSpace<Where::pinned>>}};
  of_place[where](after_each);
}

void note_default_instances([[maybe_unused]] bool are_alive) {
#ifdef KOKKOS_ENABLE_OPENMP
  default_instance<Kokkos::Impl::OpenMPInternal> =
      are_alive ? Kokkos::OpenMP().impl_internal_space_instance() : nullptr;
#endif
#ifdef KOKKOS_ENABLE_SERIAL
  default_instance<Kokkos::Impl::SerialInternal> =
      are_alive ? Kokkos::Serial().impl_internal_space_instance() : nullptr;
#endif
}

// Weak, so that a test of `larder check` can plant a bug here.
[[gnu::weak]] HostWork host_work() { return {host_is_idle, wait_for_host}; }

void make_immortal(void* record) noexcept {
  BaseRecord::increment(static_cast<PooledRecord*>(record));
}

}  // namespace larder::detail
