#pragma once

#include <vector>

#include "paged/loops/boxes.hpp"
#include "paged/transport/bus.hpp"

namespace larder::detail {

using Edges = std::array<Edge, most_axes>;

/// The elements of a window that lie beyond its array, and where the edge rules take each from:
/// the window itself if it has the source, and otherwise the array.
class Margin {
 public:
  /// `wanted` is to be filled. `at_hand` is the part of the array that the window can supply.
  Margin(const Section& wanted, const Section& at_hand, const Axes& shape, const Edges& edges);

  /// The part of the array that the window must have. It is more than was wanted where a source
  /// that is at hand lies outside that.
  const Section& inside() const { return inside_; }

  struct Load {
    Section at;
    Section source;
  };
  /// What must come from the array, besides `inside`.
  const std::vector<Load>& loads() const { return loads_; }

  bool needs_the_host() const { return !loads_.empty() || !constants_.empty(); }
  /// Gives the window one element of the constant, if it needs that.
  void seed(Bus& bus, const StridedSpan& window, const void* value) const;
  /// Fills the rest, once the window has `inside`, the loads and the seed.
  void spread(const Queue& queue, const StridedSpan& window) const;

 private:
  /// A stretch of one axis.
  struct Stretch {
    enum Kind : std::uint8_t { loaded, copied, repeated, constant };

    Kind kind;
    std::int64_t begin, end;
    /// An index of the array for one that is loaded, and otherwise of the window.
    std::int64_t source;
  };
  struct Copy {
    Section to;
    Axes from;
    Axes moves;  ///< Zero along an axis that repeats.
  };

  static std::vector<Stretch> stretches_beyond(std::int64_t begin, std::int64_t end,
                                               std::int64_t size, Edge edge,
                                               std::int64_t hand_begin, std::int64_t hand_end);
  void add(std::span<const Stretch> piece);

  Section inside_;
  std::vector<Load> loads_;
  std::vector<Copy> copies_;
  std::vector<Section> constants_;
};

}  // namespace larder::detail
