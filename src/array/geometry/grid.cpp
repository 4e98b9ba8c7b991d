#include "array/geometry/grid.hpp"

#include <cmath>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "core/text.hpp"

namespace larder::detail {

Grid::Grid(const Axes& shape, const Axes& page_shape, const Axes& order, std::size_t element)
    : shape_(shape), page_shape_(page_shape), order_(order), element_(element) {
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    counts_.push_back(divide_up(shape_[axis], page_shape_[axis]));
  }
}

Axes Grid::cell_of(std::size_t page) const {
  Axes cell = counts_;
  for (std::size_t place = rank(); place-- > 1; page /= counts_[order_[place]]) {
    cell[order_[place]] = page % counts_[order_[place]];
  }
  if (rank() > 0) cell[order_[0]] = page;
  return cell;
}

std::size_t Grid::page_at(const Axes& cell) const {
  std::size_t page = 0;
  for (const std::size_t axis : order_) page = page * counts_[axis] + cell[axis];
  return page;
}

Axes Grid::cell_holding(Axes index) const {
  for (std::size_t axis = 0; axis < rank(); ++axis) index[axis] /= page_shape_[axis];
  return index;
}

Section Grid::section_of(std::size_t page) const {
  Section section{cell_of(page), shape_};
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    section.end[axis] = edge(axis, section.begin[axis] + 1);
    section.begin[axis] *= page_shape_[axis];
  }
  return section;
}

Section Grid::padded_section_of(std::size_t page) const {
  Section section = section_of(page);
  for (std::size_t axis = 0; axis < rank(); ++axis)
    section.end[axis] = section.begin[axis] + page_shape_[axis];
  return section;
}

Section Grid::cells_of(const Section& section) const {
  if (section.empty()) return section;
  Section cells{cell_holding(section.begin), section.end};
  for (std::size_t axis = 0; axis < rank(); ++axis)
    cells.end[axis] = divide_up(cells.end[axis], page_shape_[axis]);
  return cells;
}

std::vector<std::size_t> Grid::pages_of(const Section& section) const {
  std::vector<std::size_t> pages;
  if (section.empty()) return pages;
  for_each_index(cells_of(section), order_,
                 [&](const Axes& cell) { pages.push_back(page_at(cell)); });
  return pages;
}

std::size_t Grid::nth_page_of(const Section& section, std::size_t n) const {
  const Section cells = cells_of(section);
  Axes cell = cells.begin;
  for (std::size_t place = rank(); place-- > 0; n /= cells.extent(order_[place]))
    cell[order_[place]] += n % cells.extent(order_[place]);
  return page_at(cell);
}

Grid Grid::clipped() const {
  Axes page = page_shape_;
  for (std::size_t axis = 0; axis < rank(); ++axis) {
    page[axis] = std::clamp<std::size_t>(shape_[axis], 1, page[axis]);
  }
  return {shape_, page, order_, element_};
}

bool Grid::has_same_pages(const Grid& other) const {
  return order_ == other.order_ && clipped().page_shape_ == other.clipped().page_shape_;
}

bool Grid::has_whole_rows() const {
  for (std::size_t place = 1; place < rank(); ++place) {
    if (counts_[order_[place]] > 1) return false;
  }
  return true;
}

Axes choose_page_shape(const Axes& shape, const Axes& order, std::size_t element,
                       std::size_t bytes) {
  Axes page = shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    page[axis] = std::max<std::size_t>(shape[axis], 1);
  if (shape.empty()) return page;
  std::size_t room = bytes / element;
  std::size_t rows = room;
  for (std::size_t place = 1; place < order.size(); ++place) rows /= page[order[place]];
  if (rows > 0) {
    page[order[0]] = rows;
    return page;
  }
  std::vector<std::size_t> axes(order.begin(), order.end());
  // Long lines are cheap to copy and to loop over, as long as the tile stays thick.
  const std::size_t line = std::min(page[axes.back()], divide_up(4 * KiB, element));
  if (axes.size() > 2 && room / line >= std::size_t{1} << 3 * (axes.size() - 1)) {
    page[axes.back()] = divide_up(page[axes.back()], divide_up(page[axes.back()], line));
    room /= page[axes.back()];
    axes.pop_back();
  }
  // Short axes choose first, and leave what they cannot use to the others.
  std::ranges::sort(axes, {}, [&](std::size_t axis) { return std::pair(shape[axis], axis); });
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const double side =
        std::pow(static_cast<double>(room), 1.0 / static_cast<double>(axes.size() - i));
    const std::size_t most =
        std::clamp<std::size_t>(static_cast<std::size_t>(side + 1e-6), 1, room);
    page[axes[i]] = divide_up(page[axes[i]], divide_up(page[axes[i]], most));
    room /= page[axes[i]];
  }
  return page;
}

Axes grow_block(const Axes& shape, Axes unit, std::size_t element, std::size_t bytes) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    unit[axis] = std::clamp<std::size_t>(shape[axis], 1, unit[axis]);
  }
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const std::size_t times = std::max<std::size_t>(bytes / element / unit.product(), 1);
    unit[axis] = std::clamp<std::size_t>(shape[axis], 1, unit[axis] * times);
  }
  return unit;
}

Axes checked_extents(const std::vector<std::size_t>& extents, std::size_t rank,
                     const std::string& subject) {
  if (extents.size() == rank && std::ranges::count(extents, 0) == 0) return extents;
  throw UsageError(concat(subject, " is (", format_extents(extents), "), but needs ", rank,
                          rank == 1 ? " extent" : " extents", " above zero"));
}

}  // namespace larder::detail
