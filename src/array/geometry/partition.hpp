#pragma once

#include <vector>

#include "array/geometry/grid.hpp"

namespace larder::detail {

/// How far a stencil reaches along one axis.
struct Reach {
  std::size_t width = 0;
  bool wraps = false;

  auto operator<=>(const Reach&) const = default;
};

/// The stretches of an axis of `size` that a stencil reads from `run`, merged and in order.
std::vector<Run> stretches_around(Run run, Reach reach, std::size_t size);

/// An array's pages, dealt to ranks in boxes. The ranks form a grid that gives the busiest the
/// least work, counting faces too. It follows from the shapes and the order alone, so Views that
/// agree in those get the same boxes. Ranks beyond the grid own nothing.
class Partition {
 public:
  Partition(const Grid& pages, std::size_t ranks);

  Section box_of(std::size_t rank) const;
  bool operator==(const Partition&) const = default;

  struct Piece {
    std::size_t owner = 0;
    Section section;
  };
  /// What a stencil over a rank's box reads of the others' boxes. Whatever it reads of one page,
  /// without wrapping, lies in one piece.
  std::vector<Piece> halo_of(std::size_t rank, const std::vector<Reach>& reach) const;

 private:
  std::size_t rank_at(const Axes& cell) const;

  Axes order_;
  /// For each axis, where each row of ranks begins, and then the array's end.
  std::vector<std::vector<std::size_t>> cuts_;
};

}  // namespace larder::detail
