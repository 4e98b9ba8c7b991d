#include <larder/spaces/detail/kokkos_adapter.hpp>

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/immortal.hpp"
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
bool instances_idle() {
  const std::unique_lock list(Instance::all_instances_mutex, std::try_to_lock);
  return list && std::ranges::all_of(Instance::all_instances, [](Instance* instance) {
           return std::unique_lock(instance->m_instance_mutex, std::try_to_lock).owns_lock();
         });
}

// Whether this thread is running a kernel of the Serial backend, which cannot say so itself.
bool inside_serial_kernel() {
#if defined(KOKKOS_ENABLE_SERIAL) && defined(__GLIBC__)
  using Instance = Kokkos::Impl::SerialInternal;
  const std::unique_lock list(Instance::all_instances_mutex, std::try_to_lock);
  return list && std::ranges::any_of(Instance::all_instances, [](Instance* instance) {
           const int& owner = instance->m_instance_mutex.native_handle()->__data.__owner;
           return __atomic_load_n(&owner, __ATOMIC_RELAXED) == ::gettid();
         });
#else
  return false;
#endif
}

bool host_is_idle() {
  static SpinLock one_at_a_time;  // Or two threads that ask would look busy to each other.
  const std::scoped_lock lock(one_at_a_time);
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
  if (inside_serial_kernel()) return false;
  const std::string reason = "larder::spaces::wait_for_host";
  Kokkos::DefaultHostExecutionSpace::impl_static_fence(reason);
#ifdef KOKKOS_ENABLE_SERIAL
  if (!std::is_same_v<Kokkos::Serial, Kokkos::DefaultHostExecutionSpace>) {
    Kokkos::Serial::impl_static_fence(reason);
  }
#endif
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

PooledRecord::PooledRecord(const char* space_name, const std::string& label, const Request& request,
                           const Placement& placement, function_type destroy)
    : Allocation(request, with_header(placement), this),
      BaseRecord(
#ifdef KOKKOS_ENABLE_DEBUG
          &immortal<RootRecord>(),
#endif
          reinterpret_cast<Header*>(address()) - 1, sizeof(Header) + request.bytes, destroy, label),
      space_name_(space_name) {
  if constexpr (header_bytes != 0) {
    struct {
      BaseRecord* record;
      std::array<char, sizeof(Header) - sizeof(void*)> label;
    } header{this, {}};
    label.copy(header.label.data(), header.label.size() - 1);
    pools().copy(where(), device(), m_alloc_ptr, &header, sizeof header);
  }
  if (tool_is_listening()) announce_allocation(space_name_, m_label, m_alloc_ptr, bytes());
}

PooledRecord::~PooledRecord() {
  if (tool_is_listening()) announce_free(space_name_, m_label, m_alloc_ptr, bytes());
}

void note_extents(BaseRecord* record, std::span<const std::size_t> extents,
                  std::size_t global_bytes) {
  if (auto* const pooled = dynamic_cast<PooledRecord*>(record))
    set_extents(pooled->entry(), extents, global_bytes);
}

std::size_t stock_header_bytes() noexcept { return sizeof(Header); }

void exercise_stock_records(Where where, const std::function<void()>& after_each) {
  static constexpr PerPlace<void (*)(const std::function<void()>&)> of_place{
      {exercise<StockSpace<Where::host>>, exercise<StockSpace<Where::device>>,
       exercise<StockSpace<Where::unified>>, exercise<StockSpace<Where::pinned>>}};
  of_place[where](after_each);
}

HostWork host_work() { return {host_is_idle, wait_for_host}; }

void make_immortal(void* record) noexcept {
  BaseRecord::increment(static_cast<PooledRecord*>(record));
}

}  // namespace larder::detail
