#pragma once

// Chooses how many steps run together, and in what tiles, by an estimate of the bytes that move.

#include "paged/chains/skew.hpp"

namespace larder::detail {

/// One level of the memory: a cache of windows, or the processor's.
struct MemoryLevel {
  struct View {
    /// The budget that its window counts against. Without one it is not moved at this level.
    std::optional<std::size_t> budget{};
    /// What a byte of it costs to move, where a byte in memory costs one.
    double price = 1;
    /// Along each axis, what is moved whole.
    Axes grain{};
  };

  std::vector<std::size_t> budgets{};
  /// By field.
  std::vector<View> views{};
  /// In bytes that could have moved meanwhile: a launch, and a byte that stays for the next tile.
  double launch_price = 0;
  double carry_price = 0;
  /// Whether each window has an inbox and an outbox, which fill and empty while the kernels run.
  bool has_boxes = false;
  /// Whether windows begin and end on whole grains along axis 0.
  bool rounds_to_grain = false;
};

struct Fit {
  Point extents{};
  double cost = 0;
};

/// The cheapest tiles whose windows fit, if there are any.
std::optional<Fit> fit_tiles(const Skew& skew, const MemoryLevel& level);

/// The extents of the largest window that a field has in such tiles.
Axes window_extents(const Skew& skew, const MemoryLevel& level, std::size_t field,
                    const Point& extents);

/// Of its inbox and its outbox, along axis 0. Zero if it has none.
std::size_t box_thickness(const Skew& skew, const MemoryLevel& level, std::size_t field,
                          const Point& extents);

/// The steps from `first_step` that are best run together. It ends with a link, by `end_step`.
struct Stretch {
  std::size_t end_step = 0;
  /// Empty if not even the first link fits.
  std::optional<Fit> fit{};
  /// Why it ends early. Empty unless a dependence did that.
  std::string blame{};
};
Stretch choose_stretch(const Script& script, const Round& round, const Bearings& bearings,
                       const MemoryLevel& level, std::size_t first_step, std::size_t end_step);

}  // namespace larder::detail
