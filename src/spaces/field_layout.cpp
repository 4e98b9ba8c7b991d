#include <larder/spaces/detail/field_layout.hpp>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

// The order of each shape if the one at `grid_index` is the grid, or nothing.
std::vector<FieldOrder> orders_over(const std::vector<FieldLayout::Shape>& shapes,
                                    std::size_t grid_index) {
  const auto& grid = shapes[grid_index].extents;
  std::array<bool, 3> taken{};
  std::vector<FieldOrder> orders;
  for (const auto& [shape] : shapes) {
    FieldOrder order{.grid = {grid[0], grid[1], grid[2]}, .lanes = shape[0]};
    const bool is_grid = orders.size() == grid_index;
    for (std::size_t axis = 0; axis < 3 && !is_grid && order.axis < 0; ++axis) {
      const std::size_t pencils = grid[(axis + 1) % 3] * grid[(axis + 2) % 3];
      if (taken[axis] || shape[1] != grid[axis] || shape[0] * shape[2] < pencils) continue;
      taken[axis] = true;
      order.axis = static_cast<int>(axis);
    }
    if (!is_grid && order.axis < 0) return {};
    orders.push_back(order);
  }
  return orders;
}

}  // namespace

FieldLayout::FieldLayout(std::string name, std::vector<Shape> shapes, std::size_t element_bytes)
    : name_(std::move(name)), shapes_(std::move(shapes)) {
  if (shapes_.empty()) throw UsageError(concat("the FieldPool ", quote(name_), " needs a shape"));
  for (const Shape& shape : shapes_) array_bytes(name_, shape.extents, element_bytes);
  for (std::size_t grid = shapes_.size(); grid-- > 0 && orders_.empty();) {
    orders_ = orders_over(shapes_, grid);
  }
}

const std::array<std::size_t, 3>& FieldLayout::shape(std::size_t direction) const {
  if (direction >= shapes_.size()) {
    throw UsageError(concat("the FieldPool ", quote(name_), " has directions 0 to ",
                            shapes_.size() - 1, ", not ", static_cast<std::ptrdiff_t>(direction)));
  }
  return shapes_[direction].extents;
}

FieldOrder FieldLayout::order(std::size_t direction, const Shape& extents) const {
  if (extents.extents != shape(direction)) {
    throw UsageError(concat("a field of ", format_extents(extents.extents), " is not of direction ",
                            direction, " of the FieldPool ", quote(name_), ", which is ",
                            format_extents(shape(direction))));
  }
  if (orders_.empty()) {
    throw UsageError(concat("the FieldPool ", quote(name_),
                            " cannot reorder: one shape must be the grid {nx, ny, nz}, and each "
                            "other {lanes, n, groups}, with n an extent of the grid and room for "
                            "every pencil"));
  }
  return orders_[direction];
}

void refuse_reorder_in_place(const std::string& label) {
  throw UsageError(concat("cannot reorder ", quote(label), " into itself; get a second field"));
}

}  // namespace larder::detail
