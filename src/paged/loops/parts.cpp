#include "paged/loops/parts.hpp"

namespace larder::detail {

Parts::Parts(const Section& range, const Axes& extents, const Axes& periods, const Axes& order,
             const Axes& phases)
    : range_(range) {
  for (std::size_t place = order.size(); place-- > 0;) {
    const std::size_t axis = order[place];
    if (extents[axis] >= range.extent(axis)) continue;
    const Cuts cuts{static_cast<std::int64_t>(std::max(periods[axis], extents[axis])),
                    static_cast<std::int64_t>(extents[axis])};
    const auto phase = static_cast<std::int64_t>(phases[axis]) % cuts.period;
    const auto pieces = static_cast<std::size_t>(
        cuts.pieces_in(lower(range, axis) + phase, upper(range, axis) + phase));
    fastest_first_.push_back({axis, cuts, pieces, phase});
    count_ = bytes_in({count_}, pieces);
  }
}

Section Parts::operator[](std::size_t number) const {
  if (!listed_.empty()) return listed_[number];
  Section part = range_;
  for (const auto& [axis, cuts, pieces, phase] : fastest_first_) {
    std::int64_t begin = lower(range_, axis) + phase;
    std::int64_t end = upper(range_, axis) + phase;
    cuts.narrow(begin, end, static_cast<std::int64_t>(number % pieces));
    set_axis(part, axis, begin - phase, end - phase);
    number /= pieces;
  }
  return part;
}

std::optional<std::array<Section, 2>> halves_of(const Section& box, const Axes& order) {
  for (const std::size_t axis : order) {
    if (box.extent(axis) < 2) continue;
    std::array halves{box, box};
    halves[0].end[axis] = halves[1].begin[axis] = box.begin[axis] + box.extent(axis) / 2;
    return halves;
  }
  return std::nullopt;
}

}  // namespace larder::detail
