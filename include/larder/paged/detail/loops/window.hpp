#pragma once

// How a kernel finds a paged View's elements, and what holds it to its footprint.

#include <Kokkos_Core.hpp>
#include <cstdint>

#include <larder/array/section.hpp>

namespace larder::detail {

#if defined(LARDER_CHECK_FOOTPRINTS) || defined(KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK)
inline constexpr bool checks_footprints = true;
#else
inline constexpr bool checks_footprints = false;
#endif

/// One View of a loop that is being checked, in memory that the kernel and the host both reach.
struct Watch {
  static constexpr std::int64_t all = INT64_MIN;

  /// One declaration.
  struct Rule {
    std::int64_t along[most_axes];
    std::int64_t first[most_axes];
    std::int64_t last[most_axes];
    bool has_halo;
    /// For a region: the begins and then the ends of each iteration's box.
    const std::int64_t* boxes;
  };

  std::uint32_t rank;
  std::uint32_t loop_rank;
  std::uint32_t rule_count;
  const Rule* rules;
  std::int64_t shape[most_axes];
  std::int64_t part_begin[most_axes];
  std::int64_t part_extent[most_axes];

  /// What an access that strays gets.
  void* decoy;
  /// Null, or a byte for each element of the window.
  std::uint8_t* touched;
  const void* window;

  // The first access that strayed, and the offsets that would cover them all.
  std::uint32_t has_strayed;
  std::uint32_t has_left_the_array;
  std::int64_t stray_index[most_axes];
  std::int64_t stray_iteration[most_axes];
  std::int64_t least[most_axes];
  std::int64_t most[most_axes];

  KOKKOS_FUNCTION bool allows(const std::int64_t* index, const std::int64_t* iteration) const {
    for (std::uint32_t i = 0; i < rule_count; ++i) {
      if (allows(rules[i], index, iteration)) return true;
    }
    return false;
  }

  KOKKOS_FUNCTION void note_stray(const std::int64_t* index, const std::int64_t* iteration) {
    const bool is_first = Kokkos::atomic_exchange(&has_strayed, 1U) == 0;
    for (std::uint32_t axis = 0; is_first && axis < loop_rank; ++axis)
      stray_iteration[axis] = iteration[axis];
    for (std::uint32_t axis = 0; axis < rank; ++axis) {
      if (is_first) stray_index[axis] = index[axis];
      if (index[axis] < 0 || index[axis] >= shape[axis])
        Kokkos::atomic_store(&has_left_the_array, 1U);
      const std::int64_t along = rules[0].along[axis];
      const std::int64_t nearest =
          along != all ? iteration[along]
                       : Kokkos::max<std::int64_t>(Kokkos::min(index[axis], shape[axis] - 1), 0);
      Kokkos::atomic_min(&least[axis], index[axis] - nearest);
      Kokkos::atomic_max(&most[axis], index[axis] - nearest);
    }
  }

  template <class T>
  KOKKOS_FUNCTION T& touch(T& element) const {
    if (touched != nullptr) {
      std::uint8_t* const mark = touched + (&element - static_cast<const T*>(window));
      *static_cast<volatile std::uint8_t*>(mark) = 1;
    }
    return element;
  }

 private:
  KOKKOS_FUNCTION bool allows(const Rule& rule, const std::int64_t* index,
                              const std::int64_t* iteration) const {
    std::int64_t number = 0;
    for (std::uint32_t axis = 0; rule.boxes != nullptr && axis < loop_rank; ++axis)
      number = number * part_extent[axis] + iteration[axis] - part_begin[axis];
    for (std::uint32_t axis = 0; axis < rank; ++axis) {
      std::int64_t first = rule.first[axis];
      std::int64_t last = rule.last[axis];
      if (rule.boxes != nullptr) {
        first = rule.boxes[2 * number * rank + axis];
        last = rule.boxes[(2 * number + 1) * rank + axis] - 1;
      } else {
        first += rule.along[axis] == all ? 0 : iteration[rule.along[axis]];
        last += rule.along[axis] == all ? shape[axis] - 1 : iteration[rule.along[axis]];
      }
      const bool may_leave = rule.has_halo && rule.last[axis] != 0 && shape[axis] != 0;
      if (index[axis] < first || index[axis] > last) return false;
      if (!may_leave && (index[axis] < 0 || index[axis] >= shape[axis])) return false;
    }
    return true;
  }
};

/// The iteration that this host thread is running, in a loop that is being checked.
inline thread_local const std::int64_t* checked_iteration = nullptr;

/// Element `index` is at `data[bias + index · strides]`.
struct Window {
  void* data = nullptr;
  std::ptrdiff_t bias = 0;
  std::ptrdiff_t strides[most_axes] = {};
  Watch* watch = nullptr;
  /// It is of a copy of a subview, which begins at zero.
  bool is_of_a_copy = false;
};

/// The same for one type, whose `fastest` axis, if it has that, has no gaps.
template <class T, std::size_t rank, std::size_t fastest>
struct TypedWindow {
  /// Where element zero would be. Folding the bias in saves each View a register.
  T* origin = nullptr;
  std::ptrdiff_t strides[rank == 0 ? 1 : rank] = {};
  Watch* watch = nullptr;
  /// A device has no thread-local variables, so there each iteration copies its functor, and sets
  /// this in the copy.
  const std::int64_t* iteration = nullptr;

  KOKKOS_FORCEINLINE_FUNCTION static TypedWindow of(const Window& window) {
    const std::uintptr_t zero = reinterpret_cast<std::uintptr_t>(window.data) +
                                static_cast<std::uintptr_t>(window.bias) * sizeof(T);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie far outside the window.
    TypedWindow typed{reinterpret_cast<T*>(zero), {}, window.watch};
    for (std::size_t axis = 0; axis != rank; ++axis) typed.strides[axis] = window.strides[axis];
    return typed;
  }

  template <class Other>
  KOKKOS_FORCEINLINE_FUNCTION static TypedWindow like(const Other& other) {
    TypedWindow typed{other.origin, {}, other.watch, other.iteration};
    for (std::size_t axis = 0; axis != rank; ++axis) typed.strides[axis] = other.strides[axis];
    return typed;
  }

  template <class... Indices>
  KOKKOS_FORCEINLINE_FUNCTION T& at(Indices... indices) const {
    return origin[offset(std::make_index_sequence<rank>(), indices...)];
  }

  /// `index` is the element's in its array.
  KOKKOS_FUNCTION T& checked(const std::int64_t* index, T& element, bool is_inside = true) const {
    const std::int64_t* current = iteration;
    KOKKOS_IF_ON_HOST((current = checked_iteration;))
    if (current != nullptr && is_inside && watch->allows(index, current))
      return watch->touch(element);
    if (current == nullptr) Kokkos::abort("a PagedView was indexed on a thread that runs no loop");
    watch->note_stray(index, current);
    return *static_cast<T*>(watch->decoy);
  }

 private:
  template <std::size_t... axis, class... Indices>
  KOKKOS_FORCEINLINE_FUNCTION std::ptrdiff_t offset(std::index_sequence<axis...> /*axes*/,
                                                    Indices... indices) const {
    return (std::ptrdiff_t{0} + ... +
            (static_cast<std::ptrdiff_t>(indices) * (axis == fastest ? 1 : strides[axis])));
  }
};

}  // namespace larder::detail
