#pragma once

// Skewed tiling. Each step's iterations are shifted along a few axes, so that none depends on one
// that lies further on along any of them. Tiles of the shifted space can then run in order, each
// through all the steps.

#include "paged/chains/rounds.hpp"

namespace larder::detail {

inline constexpr std::size_t skewed_axes = 3;
using Point = std::array<std::int64_t, skewed_axes>;

/// Which index of each step, and which axis of each field, runs along each skewed axis. Any choice
/// is right, and a good one keeps the skew small.
struct Bearings {
  static constexpr std::int64_t none = -1;

  explicit Bearings(const Round& round);

  std::vector<Point> of_steps;
  std::vector<Point> of_fields;
};

/// The elements of one field that a tile touches lie from its beginning plus `behind` to its end
/// plus `ahead`, along the axes that the field has.
struct Track {
  Section box{};
  Point behind{};
  Point ahead{};
  bool is_touched = false;
  bool is_loaded = false;
  bool is_written = false;

  std::int64_t spread(std::size_t axis) const { return ahead[axis] - behind[axis]; }
};

/// Tiles meet only between these two, inclusive, on each axis. So a wall lies in one tile with all
/// that it depends on or that depends on it, and adds nothing to the skew.
struct Seams {
  Point first{INT64_MIN / 2, INT64_MIN / 2, INT64_MIN / 2};
  Point last{INT64_MAX / 2, INT64_MAX / 2, INT64_MAX / 2};
};

/// The shifts of consecutive steps, which are added one by one.
class Skew {
 public:
  Skew(const Round& round, const Bearings& bearings, std::size_t first_step);

  void add();
  std::size_t end_step() const { return first_step_ + shifts_.size(); }

  const Round& round() const { return round_; }
  const Bearings& bearings() const { return bearings_; }
  const std::vector<Point>& shifts() const { return shifts_; }
  /// By field.
  const std::vector<Track>& tracks() const { return tracks_; }
  const Seams& seams() const { return seams_; }
  /// Of the shifted iterations that are dealt evenly to the tiles. The outer tiles have the rest.
  std::int64_t extent(std::size_t axis) const;
  /// By how much a window is longer than its tile's even share, along an axis that the field has.
  std::int64_t excess(std::size_t field, std::size_t axis) const;
  /// The part of that which is for the outer tiles.
  std::int64_t slack(std::size_t field, std::size_t axis) const;
  /// The bytes that the steps touch, one after another.
  double work() const { return work_; }
  /// About how many kernels run if each axis is cut into that many tiles.
  double launches(const Point& counts) const;
  /// The dependence that shifted the last step most, if that was by a quarter of an axis or more.
  std::string blame(const Script& script) const;

  /// Tests make every shift that a dependence asks for this much too small.
  static inline std::int64_t shortfall = 0;

 private:
  struct Earlier {
    std::size_t step;
    const Touch* touch;
  };

  std::int64_t shift_along(std::size_t number, std::size_t axis);
  void extend(Track& track, std::size_t number, const Touch& touch, const Point& shift) const;

  const Round& round_;
  const Bearings& bearings_;
  std::size_t first_step_;
  std::vector<Point> shifts_;
  std::vector<Track> tracks_;
  std::vector<std::vector<Earlier>> history_;
  Point begin_{};
  Point end_{};
  Seams seams_;
  double work_ = 0;
  /// Steps, by the set of axes along which they have more than a few iterations.
  std::array<double, 1U << skewed_axes> widths_{};
  std::optional<Earlier> blamed_;
};

inline constexpr Point uncut{INT64_MAX, INT64_MAX, INT64_MAX};

/// Steps that run tile by tile.
struct Tiling {
  std::size_t first_step = 0;
  std::vector<Point> shifts{};
  /// The most that a tile has along each axis.
  Point extents{};
  Seams seams{};

  std::size_t end_step() const { return first_step + shifts.size(); }
};

/// The tiles that cover some iterations of a tiling's steps. They run along axis 0 first, and a
/// column is all that differ only along that.
class Tiles {
 public:
  /// `ranges` has the iterations of each step, and must outlive this.
  Tiles(const Tiling& tiling, const Bearings& bearings, std::span<const Section> ranges);

  const Point& counts() const { return counts_; }
  std::int64_t columns() const { return counts_[1] * counts_[2]; }
  Point tile(std::int64_t column, std::int64_t row) const {
    return {row, column % counts_[1], column / counts_[1]};
  }
  /// Where a tile begins along an axis.
  std::int64_t edge(std::size_t axis, std::int64_t number) const;
  /// Of a tile that is not at either end.
  std::int64_t extent(std::size_t axis) const {
    return (inner_extents_[axis] - 1) / counts_[axis] + 1;
  }
  /// The iterations of a step, counted from the tiling's first, in a tile or in its whole column.
  Section within(std::size_t step, const Point& tile, bool whole_column = false) const;
  /// The same for each step.
  std::vector<Section> ranges_within(const Point& tile, bool whole_column = false) const;

 private:
  const Tiling& tiling_;
  const Bearings& bearings_;
  std::span<const Section> ranges_;
  Point begin_{};
  Point end_{};
  /// What is dealt evenly.
  Point inner_begin_{};
  Point inner_extents_{};
  Point counts_{};
};

}  // namespace larder::detail
