#pragma once

// Everything that Kokkos needs of a custom memory space. With its source file, this is the only
// place that names Kokkos::Impl.

#include <Kokkos_Core.hpp>
#include <span>
#include <string>
#include <type_traits>
#include <typeinfo>

#include <larder/spaces/detail/space.hpp>

namespace larder::detail {

using BaseRecord = Kokkos::Impl::SharedAllocationRecord<void, void>;

/// The owner of a pooled View's memory. Unlike the stock records it puts no header before the
/// data, which on a device costs a copy and a fence, unless bounds checks need one.
// Allocation comes first so that it is made first. BaseRecord still starts the object, as Kokkos
// assumes, because it is the only base with virtual functions.
class PooledRecord : public Allocation, public BaseRecord {
 public:
  PooledRecord(const std::string& label, const Request& request, const Placement& placement,
               function_type destroy);
  ~PooledRecord() override;

  std::string get_label() const override { return m_label; }

 private:
  void announce_end() const;
};

/// Tells the ledger the extents of the View that `record` belongs to, if that is pooled.
void note_extents(BaseRecord* record, std::span<const std::size_t> extents,
                  std::size_t global_bytes);

template <class View>
void note_extents(const View& view, [[maybe_unused]] std::size_t global_bytes = 0) {
  if constexpr (ledger_enabled) {
    std::array<std::size_t, View::rank()> extents{};
    for (std::size_t axis = 0; axis != extents.size(); ++axis) extents[axis] = view.extent(axis);
    note_extents(view.impl_track().template get_record<void>(), extents, global_bytes);
  }
}

/// The label in a View constructor's first argument.
template <class Properties>
std::string_view label_in(const Properties& properties) {
  if constexpr (std::is_convertible_v<const Properties&, std::string_view>) {
    return properties;
  } else if constexpr (Properties::has_label) {
    return Kokkos::Impl::get_property<Kokkos::Impl::LabelTag>(properties);
  } else {
    return {};
  }
}

/// The allocation of a View that is its only owner, and starts it. Otherwise null.
Allocation* sole_allocation(BaseRecord* record, const void* data);

template <class View>
Allocation* sole_allocation(const View& view) {
  return sole_allocation(view.impl_track().template get_record<void>(), view.data());
}

/// A `view_alloc(...)`, from one or from a single property.
template <class... Properties>
auto as_view_alloc(const Kokkos::Impl::ViewCtorProp<Properties...>& properties) {
  return properties;
}
template <class Property>
auto as_view_alloc(const Property& property) {
  return Kokkos::view_alloc(property);
}

/// The instance that a `view_alloc(...)` names, or else the default one of `Default`.
template <class Default, class Properties>
auto instance_in(const Properties& properties) {
  if constexpr (Properties::has_execution_space) {
    return Kokkos::Impl::get_property<Kokkos::Impl::ExecutionSpaceTag>(properties);
  } else {
    return Default();
  }
}

/// Within one space, with no fence and no kernel to compile.
template <class Space, class Exec>
void copy_bytes_within(const Exec& exec, void* to, const void* from, std::size_t bytes) {
  using Stock = typename Space::stock_space;
  if (bytes != 0) Kokkos::Impl::DeepCopy<Stock, Stock, Exec>(exec, to, from, bytes);
}

template <class Properties>
concept is_without_initializing = !Properties::initialize;

/// The element type of the View whose elements `Destroy` constructs and destroys.
template <class Destroy>
struct ElementOf {
  using type = std::byte;
};
template <class Destroy>
  requires std::is_pointer_v<decltype(Destroy::ptr)>
struct ElementOf<Destroy> {
  using type = std::remove_pointer_t<decltype(Destroy::ptr)>;
};

template <class T>
struct Unpooled {
  using type = T;
};
template <Where place>
struct Unpooled<spaces::Space<place>> {
  using type = StockSpace<place>;
};

template <class To, class From>
using StockAccess =
    Kokkos::Impl::MemorySpaceAccess<typename Unpooled<To>::type, typename Unpooled<From>::type>;

}  // namespace larder::detail

namespace Kokkos::Impl {

template <larder::Where to, class From>
struct MemorySpaceAccess<larder::spaces::Space<to>, From>
    : larder::detail::StockAccess<larder::spaces::Space<to>, From> {};

template <class To, larder::Where from>
struct MemorySpaceAccess<To, larder::spaces::Space<from>>
    : larder::detail::StockAccess<To, larder::spaces::Space<from>> {};

template <larder::Where to, larder::Where from>
struct MemorySpaceAccess<larder::spaces::Space<to>, larder::spaces::Space<from>>
    : MemorySpaceAccess<larder::StockSpace<to>, larder::StockSpace<from>> {};

template <larder::Where to>
struct MemorySpaceAccess<larder::spaces::Space<to>, AnonymousSpace>
    : MemorySpaceAccess<HostSpace, AnonymousSpace> {};

template <larder::Where from>
struct MemorySpaceAccess<AnonymousSpace, larder::spaces::Space<from>>
    : MemorySpaceAccess<AnonymousSpace, HostSpace> {};

template <class To, class From, class ExecutionSpace>
struct DeepCopy<
    To, From, ExecutionSpace,
    std::enable_if_t<larder::spaces::is_pooled<To> || larder::spaces::is_pooled<From>>> {
  using Stock = DeepCopy<typename larder::detail::Unpooled<To>::type,
                         typename larder::detail::Unpooled<From>::type, ExecutionSpace>;

  DeepCopy(void* to, const void* from, std::size_t bytes) { Stock(to, from, bytes); }
  DeepCopy(const ExecutionSpace& exec, void* to, const void* from, std::size_t bytes) {
    Stock(exec, to, from, bytes);
  }
};

/// What `kokkos_malloc`, `kokkos_realloc` and `kokkos_free` call.
template <larder::Where place>
class SharedAllocationRecord<larder::spaces::Space<place>, void>
    : public larder::detail::PooledRecord {
  using Space = larder::spaces::Space<place>;

 public:
  using PooledRecord::PooledRecord;

  static void* allocate_tracked(const Space& space, const std::string& label, std::size_t bytes) {
    return space.allocate(label.c_str(), bytes);
  }
  static void* reallocate_tracked(void* pointer, std::size_t bytes) {
    return larder::detail::reallocate_pointer(pointer, bytes);
  }
  static void deallocate_tracked(void* pointer) { Space().deallocate(pointer, 0); }
};

/// What a View calls. It is specialised too, because only here is the element type known.
template <larder::Where place, class Destroy>
class SharedAllocationRecord<larder::spaces::Space<place>, Destroy>
    : public SharedAllocationRecord<larder::spaces::Space<place>, void> {
  using Space = larder::spaces::Space<place>;
  using Element = typename larder::detail::ElementOf<Destroy>::type;

 public:
  Destroy m_destroy{};  // NOLINT(readability-identifier-naming): Kokkos's name.

  static SharedAllocationRecord* allocate(const Space& space, const std::string& label,
                                          std::size_t bytes) {
    return new SharedAllocationRecord({}, space, label, bytes);
  }

  template <class ExecutionSpace>
  static SharedAllocationRecord* allocate(const ExecutionSpace& exec, const Space& space,
                                          const std::string& label, std::size_t bytes) {
    return new SharedAllocationRecord(larder::detail::stream_of(exec), space, label, bytes);
  }

 private:
  SharedAllocationRecord(const larder::detail::Stream& named, const Space& space,
                         const std::string& label, std::size_t bytes)
      : SharedAllocationRecord<Space, void>(
            label,
            {.label = label,
             .bytes = bytes,
             .where = place,
             .element = &typeid(Element),
             .provenance = larder::detail::Provenance::pooled},
            {.named = named,
             .ordering = space.ordering(),
             .alignment = alignof(Element),
             .holds_floats =
                 std::is_same_v<Element, float> || std::is_same_v<Element, Kokkos::complex<float>>,
             .succession = space.succession()},
            destroy) {}

  static void destroy(larder::detail::BaseRecord* base) {
    auto* const record = static_cast<SharedAllocationRecord*>(base);
    record->m_destroy.destroy_shared_allocation();
    delete record;
  }
};

}  // namespace Kokkos::Impl
