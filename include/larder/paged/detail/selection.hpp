#pragma once

#include <Kokkos_Macros.hpp>
#include <cstdint>

#include <larder/array/section.hpp>

namespace larder::detail {

/// What a subview takes of its array: a box, and those of the axes that it keeps. Along any other
/// the box has one element.
struct Selection {
  // By the array's axes.
  std::uint64_t begin[most_axes] = {};
  std::uint64_t end[most_axes] = {};
  /// The array's axis for each of its own, ascending.
  std::uint8_t axes[most_axes] = {};
  std::uint8_t rank = 0;
  std::uint8_t array_rank = 0;

  /// It keeps every axis.
  static Selection of(const Section& box);

  KOKKOS_FUNCTION std::uint64_t extent(std::size_t own) const {
    return end[axes[own]] - begin[axes[own]];
  }
  Section box() const { return {std::span(begin, array_rank), std::span(end, array_rank)}; }
  Axes extents() const { return own_of(box().extents()); }
  /// The entries for its own axes, of one for each of the array's.
  Axes own_of(const Axes& all) const;
  /// A section in its own indices, in the array's.
  Section in_array(const Section& own) const;

  bool operator==(const Selection&) const = default;
};

}  // namespace larder::detail
