#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>

#include <larder/backend/stock_spaces.hpp>
#include <larder/spaces/detail/allocation.hpp>

// A namespace of its own, so that argument-dependent lookup on a View finds nothing of Larder's.
namespace larder::spaces {

/// A Kokkos memory space with the memory of `StockSpace<place>`, drawn from a pool and kept on a
/// shelf. Any thread may allocate between `Kokkos::initialize` and `Kokkos::finalize`, and free at
/// any time. Allocating throws `OutOfMemory`.
template <Where place>
class Space {
 public:
  using memory_space = Space;
  using stock_space = StockSpace<place>;
  using execution_space = typename stock_space::execution_space;
  using device_type = Kokkos::Device<execution_space, memory_space>;
  using size_type = typename stock_space::size_type;
  using index_type = std::make_signed_t<size_type>;

  static constexpr Where where = place;

  /// The stock space's name, since Kokkos Tools abort on any other.
  static constexpr const char* name() { return stock_space::name(); }

  /// For `view_alloc`: the caller's promise that the View is used on `exec` alone. Its block may
  /// then go at once to a device allocation that names `exec` too.
  template <class ExecutionSpace>
    requires(place == Where::device && Kokkos::is_execution_space_v<ExecutionSpace>)
  static Space ordered_on(const ExecutionSpace& exec) {
    Space space;
    space.ordering_ = detail::order_on(detail::stream_of(exec));
    return space;
  }

  const detail::Ordering& ordering() const { return ordering_; }

  Space() = default;
  explicit Space(const detail::Succession& succession) : succession_(succession) {}
  const detail::Succession& succession() const { return succession_; }

  void* allocate(std::size_t bytes) const { return allocate("[unlabeled]", bytes); }

  void* allocate(const char* label, std::size_t bytes, std::size_t /*logical_bytes*/ = 0) const {
    if (ordering_.stream == 0 && ordering_.device < 0)
      return detail::allocate_pointer(label, bytes, place);
    return detail::allocate_pointer(detail::pointer_request(label, bytes, place),
                                    {.ordering = ordering_});
  }

  template <class ExecutionSpace>
    requires Kokkos::is_execution_space_v<ExecutionSpace>
  void* allocate(const ExecutionSpace& exec, std::size_t bytes) const {
    return allocate(exec, "[unlabeled]", bytes);
  }

  template <class ExecutionSpace>
    requires Kokkos::is_execution_space_v<ExecutionSpace>
  void* allocate(const ExecutionSpace& exec, const char* label, std::size_t bytes,
                 std::size_t /*logical_bytes*/ = 0) const {
    return detail::allocate_pointer(detail::pointer_request(label, bytes, place),
                                    {detail::stream_of(exec), ordering_});
  }

  void deallocate(void* pointer, std::size_t /*bytes*/) const { detail::free_pointer(pointer); }

  void deallocate(const char* /*label*/, void* pointer, std::size_t /*bytes*/,
                  std::size_t /*logical_bytes*/ = 0) const {
    detail::free_pointer(pointer);
  }

 private:
  detail::Ordering ordering_;
  detail::Succession succession_;
};

template <class T>
inline constexpr bool is_pooled = false;
template <Where place>
inline constexpr bool is_pooled<Space<place>> = true;

}  // namespace larder::spaces
