#pragma once

// Copies, reductions and changes of shape, without their types.

#include <functional>

#include <larder/paged/detail/host_copy.hpp>
#include <larder/paged/detail/loops/loop.hpp>
#include <larder/paged/subview.hpp>

namespace larder::detail {

/// Some of a paged View.
struct Slice {
  const ArrayHandle* view;
  Selection selection;
};

template <class View>
Slice slice_of(const View& view) {
  return {&view.handle(), view.selection()};
}

/// An ordinary View, or one value if it has no extents. Strides count elements.
struct Ordinary {
  const void* data;
  Axes extents{};
  Axes strides{};
  std::size_t element = 0;  ///< For one that has another type than the paged View.
};

template <class View>
Ordinary ordinary_of(const View& view) {
  return {view.data(), extents_of(view), strides_of(view), sizeof(typename View::value_type)};
}

template <class Paged, class Other>
inline constexpr bool can_reach =
    Kokkos::SpaceAccessibility<typename Paged::execution_space,
                               typename Other::memory_space>::accessible;

/// These fence, before and after. They throw `UsageError` if the extents differ, or the two
/// overlap. Without a queue that reaches both sides, the host does the copying.
void copy_slice(const Slice& to, const Slice& from, const std::shared_ptr<const Queue>& queue);
void copy_slice(const Slice& to, const Ordinary& from, const std::shared_ptr<const Queue>& queue);
void copy_slice(const Ordinary& to, const Slice& from, const std::shared_ptr<const Queue>& queue);
/// The value is in the host's memory.
void fill_slice(const Slice& to, const void* value, const std::shared_ptr<const Queue>& queue);

/// Nested loops over two sides in step, the fastest of the first side first. Steps count elements.
struct Nest {
  std::size_t depth = 1;
  std::size_t count[most_axes] = {1};
  std::ptrdiff_t one[most_axes] = {1};
  std::ptrdiff_t other[most_axes] = {1};

  /// Over all axes but `skipped`. Those along which both sides go on evenly become one.
  static Nest of(const Axes& extents, const Axes& one, const Axes& other, std::size_t skipped);

  KOKKOS_FUNCTION std::size_t size() const {
    std::size_t all = 1;
    for (std::size_t level = 0; level < depth; ++level) all *= count[level];
    return all;
  }

  /// Moves both sides to a line of the fastest level, by its number.
  template <class One, class Other>
  KOKKOS_FORCEINLINE_FUNCTION void seek(std::size_t line, One*& first, Other*& second) const {
    for (std::size_t level = 1; level < depth; line /= count[level++]) {
      const auto index = static_cast<std::ptrdiff_t>(line % count[level]);
      first += index * one[level];
      second += index * other[level];
    }
  }
};

/// One part of a reduction along an axis.
struct Fold {
  const void* in;
  void* out;
  Nest kept;  ///< Its first side is the input.
  std::size_t length;
  std::ptrdiff_t step;
  bool is_first;
  bool is_last;
};
/// Calls `launch` for the parts of `in`, and fences. The result is `paged` if that is not null.
void fold_slice(const Slice& in, std::size_t axis, const Slice* paged, const Ordinary& plain,
                const std::shared_ptr<const Queue>& queue,
                const std::function<void(const Fold&)>& launch);

enum class Values : std::uint8_t { keep, drop };
void resize_view(ArrayHandle& view, const ViewKind& kind, const Axes& shape, Values values,
                 const std::shared_ptr<const Queue>& queue);
/// The steps are `paged` if that is not null, and otherwise in the host's memory.
void append_steps(ArrayHandle& view, const ViewKind& kind, const Slice* paged,
                  const Ordinary& plain);

}  // namespace larder::detail
