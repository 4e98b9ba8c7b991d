#pragma once

#include <larder/paged/detail/loops/cuts.hpp>

#include "paged/loops/boxes.hpp"

namespace larder::detail {

/// A range of iterations, cut into boxes and put in order.
class Parts {
 public:
  /// One part.
  explicit Parts(const Section& range) : listed_{range}, count_(1) {}
  explicit Parts(std::vector<Section> listed)
      : listed_(std::move(listed)), count_(listed_.size()) {}
  /// Boxes of at most `extents`, none of which straddles a multiple of `periods` that it could
  /// avoid. The last axis of `order` changes fastest. `phases` are added to the indices first.
  Parts(const Section& range, const Axes& extents, const Axes& periods, const Axes& order,
        const Axes& phases);

  std::size_t size() const { return count_; }
  Section operator[](std::size_t number) const;

 private:
  struct Cut {
    std::size_t axis;
    Cuts cuts;
    std::size_t pieces;
    std::int64_t phase;
  };

  std::vector<Section> listed_;
  Section range_;
  std::vector<Cut> fastest_first_;
  std::size_t count_ = 1;
};

/// The two halves of a box, along the first axis of `order` that has several indices.
std::optional<std::array<Section, 2>> halves_of(const Section& box, const Axes& order);

}  // namespace larder::detail
