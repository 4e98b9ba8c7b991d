#pragma once

// A loop without its types: all that the planner and the stager know of it.

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include <larder/paged/detail/array_handle.hpp>
#include <larder/paged/halo.hpp>

namespace larder::detail {

/// The work of one execution space instance, in order.
class Queue;
std::shared_ptr<const Queue> host_queue(const Kokkos::DefaultHostExecutionSpace* threads);
std::shared_ptr<const Queue> device_queue(const Kokkos::DefaultExecutionSpace& exec);

template <class Exec>
inline constexpr bool is_device = !Kokkos::SpaceAccessibility<Exec, Kokkos::HostSpace>::accessible;

template <class Exec>
std::shared_ptr<const Queue> queue_of(const Exec& exec) {
  if constexpr (is_device<Exec>) {
    return device_queue(exec);
  } else if constexpr (std::is_same_v<Exec, Kokkos::DefaultHostExecutionSpace>) {
    return host_queue(&exec);
  } else {
    return host_queue(nullptr);
  }
}

using Offsets = std::array<std::int64_t, most_axes>;

/// The elements that one iteration touches, by the View's axes.
struct Footprint {
  static constexpr std::int64_t all = INT64_MIN;

  /// The loop's index that runs along each axis, or `all`.
  Offsets along{0, 1, 2, 3, 4, 5, 6, 7};
  /// From that index, inclusive.
  Offsets first{};
  Offsets last{};
  std::array<Edge, most_axes> edges{};

  // What the user has said.
  bool has_along = false;
  bool has_reach = false;
  bool has_halo = false;  ///< It reaches beyond the array, where the edges apply.
  bool is_whole = false;
};

/// One entry of a loop's `uses`.
struct Declaration {
  const ArrayHandle* view = nullptr;
  Access access = Access::read;
  Generation generation{};
  Footprint footprint{};
  const void* edge_value = nullptr;
  /// Stands in for the footprint, if it is set.
  std::function<Section(const Section&)> region{};
  /// Null unless it is of a subview. The footprint is still by the array's axes, but counts from
  /// the selection's corner, and ends at its edge.
  const Selection* selection = nullptr;
};

/// From one that is in a subview's own axes.
Declaration of_subview(Declaration own, const Selection& selection);

/// Iterations, and the margin of a window, may have negative indices. A `Section` of those wraps.
struct Loop {
  enum class Kind : std::uint8_t { plain, tiles };

  std::string_view label;
  Section range;
  std::span<const Declaration> declarations;
  std::shared_ptr<const Queue> queue;
  Kind kind = Kind::plain;
  /// Its result depends on the order of its parts, so that must not depend on timing.
  bool is_ordered = false;
  bool is_checked = false;
};

/// Iterations that one kernel runs, and the window of each declaration.
struct Part {
  const Section& range;
  std::span<const Window> windows;
};

/// Calls `launch` for parts that cover the range once; in ascending order if that has one axis.
/// Throws `UsageError` for a loop that cannot be right, and `PagingError` if its parts cannot be
/// made to fit. A failed transfer is thrown too, unless the loop is one of tiles: then it sticks to
/// the Views.
void run_loop(const Loop& loop, const std::function<void(const Part&)>& launch);

/// Waits for the work on each View, and throws the first failure. None is left to be thrown again.
void check_all(std::span<const Declaration> declarations);

/// While one lives, the paged Views that this thread copies are not counted, and take up their
/// windows.
class Binder {
 public:
  /// Without `windows`, copies get none.
  explicit Binder(std::span<const Declaration> declarations, std::span<const Window> windows = {});
  Binder(const Binder&) = delete;
  Binder& operator=(const Binder&) = delete;
  ~Binder();

  static Binder* current() noexcept;
  Window bind(const PagedArray* array, const void* iteration, Selection* selection) noexcept;

  /// Throws `UsageError` unless the Views that were copied are the declared ones.
  void require_declared(std::string_view label, bool ignoring_others) const;

  /// Where, from the start of `functor`, its watched Views keep their iteration.
  std::vector<std::uint32_t> iterations_in(const void* functor, std::size_t bytes) const;

 private:
  std::span<const Declaration> declarations_;
  std::span<const Window> windows_;
  std::vector<bool> seen_;
  const PagedArray* stranger_ = nullptr;
  bool is_stranger_a_part_ = false;
  std::vector<const void*> iterations_;
  bool is_complete_ = true;
  Binder* outer_;
};

}  // namespace larder::detail
