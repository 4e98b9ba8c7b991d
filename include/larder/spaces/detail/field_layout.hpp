#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace larder::detail {

/// Where one direction of a `FieldPool` keeps each point of the grid.
struct FieldOrder {
  using Point = Kokkos::Array<std::size_t, 3>;

  Point grid{};
  int axis = -1;  ///< The axis that the pencils run along, or negative for the grid's own order.
  std::size_t lanes = 1;

  KOKKOS_FUNCTION Point index_of(const Point& point) const {
    if (axis < 0) return point;
    const int fast = axis == 0 ? 1 : 0;
    const int slow = axis == 2 ? 1 : 2;
    const std::size_t pencil = point[fast] + grid[fast] * point[slow];
    return {pencil % lanes, point[axis], pencil / lanes};
  }
};

/// The shapes of a `FieldPool`, and how they relate. Throws `UsageError`.
class FieldLayout {
 public:
  /// Lets a shape be written with integers of any type, in braces.
  struct Shape {
    template <class A, class B, class C>
    Shape(A first, B second, C third)
        : extents{static_cast<std::size_t>(first), static_cast<std::size_t>(second),
                  static_cast<std::size_t>(third)} {}
    template <class Extent>
    Shape(const std::array<Extent, 3>& all)  // NOLINT(google-explicit-constructor)
        : Shape(all[0], all[1], all[2]) {}

    std::array<std::size_t, 3> extents;
  };

  FieldLayout(std::string name, std::vector<Shape> shapes, std::size_t element_bytes);

  const std::string& name() const { return name_; }
  std::size_t directions() const { return shapes_.size(); }
  const std::array<std::size_t, 3>& shape(std::size_t direction) const;

  /// Also checks that a field of these `extents` belongs to the direction.
  FieldOrder order(std::size_t direction, const Shape& extents) const;

 private:
  std::string name_;
  std::vector<Shape> shapes_;
  std::vector<FieldOrder> orders_;  ///< Empty if the shapes are not pencils of one grid.
};

template <class To, class From>
struct Reorder {
  To to;
  From from;
  FieldOrder to_order;
  FieldOrder from_order;

  KOKKOS_FUNCTION void operator()(std::size_t i, std::size_t j, std::size_t k) const {
    const auto there = to_order.index_of({i, j, k});
    const auto here = from_order.index_of({i, j, k});
    to(there[0], there[1], there[2]) = from(here[0], here[1], here[2]);
  }
};

[[noreturn]] void refuse_reorder_in_place(const std::string& label);

}  // namespace larder::detail
