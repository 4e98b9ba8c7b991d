#pragma once

#include <string>

#include "array/geometry/strided.hpp"

namespace larder::detail {

/// The largest page or chunk, which lets offsets in one be 32 bits.
inline constexpr std::size_t largest_page = std::size_t{1} << 30;

/// An array cut into pages of one shape. Pages are numbered, and their elements stored, in
/// `order`. A page at an edge is cut short, and has no padding.
class Grid {
 public:
  Grid() = default;
  /// The sizes must not overflow, and no extent of a page is zero.
  Grid(const Axes& shape, const Axes& page_shape, const Axes& order, std::size_t element);

  const Axes& shape() const { return shape_; }
  const Axes& page_shape() const { return page_shape_; }
  const Axes& order() const { return order_; }
  /// The pages along each axis.
  const Axes& counts() const { return counts_; }
  std::size_t rank() const { return shape_.size(); }
  std::size_t element() const { return element_; }
  Section whole() const { return Section::whole(shape_); }
  std::size_t page_count() const { return counts_.product(); }
  /// Of a page that is not cut short.
  std::size_t page_bytes() const { return page_shape_.product() * element_; }

  Axes cell_of(std::size_t page) const;
  std::size_t page_at(const Axes& cell) const;
  /// The cell of the page that holds an element.
  Axes cell_holding(Axes index) const;
  /// Where the pages of a cell begin along an axis, or the array's end if that comes first.
  std::size_t edge(std::size_t axis, std::size_t cell) const {
    return std::min(cell * page_shape_[axis], shape_[axis]);
  }
  Section section_of(std::size_t page) const;
  /// The same, but not cut short.
  Section padded_section_of(std::size_t page) const;
  /// What a page has of a section or a span.
  Section part_on(std::size_t page, const Section& section) const {
    return section.within(section_of(page));
  }
  StridedSpan part_on(std::size_t page, const StridedSpan& span) const {
    return span.part(part_on(page, span.section));
  }
  StridedBox strided_box_of(std::size_t page) const {
    return StridedBox::dense(section_of(page), order_, element_);
  }
  std::size_t bytes_of(std::size_t page) const { return section_of(page).size() * element_; }

  /// The pages that a section touches, ascending.
  std::vector<std::size_t> pages_of(const Section& section) const;
  /// Their number, and the n-th of them, for when they are too many to list.
  std::size_t count_pages_of(const Section& section) const { return cells_of(section).size(); }
  std::size_t nth_page_of(const Section& section, std::size_t n) const;
  bool touches(std::size_t page, const Section& section) const {
    return !part_on(page, section).empty();
  }
  /// Whether a section has so many pages that work on it should follow those that are stored.
  bool is_wide(const Section& section) const { return count_pages_of(section) > 4096; }

  /// The same grid with no page larger than the array.
  Grid clipped() const;
  /// Whether equal numbers name equal bytes in both.
  bool has_same_pages(const Grid& other) const;
  /// Whether a page spans every axis but the slowest.
  bool has_whole_rows() const;

 private:
  Section cells_of(const Section& section) const;

  Axes shape_;
  Axes page_shape_;
  Axes order_;
  Axes counts_;
  std::size_t element_ = 1;
};

/// Whole rows if one fits in `bytes`, and otherwise a tile with even sides and long lines. An
/// element must fit.
Axes choose_page_shape(const Axes& shape, const Axes& order, std::size_t element,
                       std::size_t bytes);

/// The largest multiple of `unit` within `bytes`, grown from the last axis on.
Axes grow_block(const Axes& shape, Axes unit, std::size_t element, std::size_t bytes);

/// Throws a `UsageError` that names `subject` unless there is a positive extent for each axis.
Axes checked_extents(const std::vector<std::size_t>& extents, std::size_t rank,
                     const std::string& subject);

}  // namespace larder::detail
