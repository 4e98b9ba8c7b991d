#include "array/geometry/section_set.hpp"

#include <cstdint>

namespace larder::detail {
namespace {

Section common_to(Section box, const Section& other) {
  const auto by_sign = [](std::size_t index) { return static_cast<std::int64_t>(index); };
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    box.begin[axis] = std::ranges::max(box.begin[axis], other.begin[axis], {}, by_sign);
    box.end[axis] = std::ranges::max(box.begin[axis],
                                     std::ranges::min(box.end[axis], other.end[axis], {}, by_sign),
                                     {}, by_sign);
  }
  return box;
}

// Extends `box` by `other` if the two make one box.
bool absorb(Section& box, const Section& other) {
  std::size_t differing = 0;
  std::size_t seam = 0;
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    if (box.begin[axis] == other.begin[axis] && box.end[axis] == other.end[axis]) continue;
    ++differing;
    seam = axis;
  }
  if (differing != 1 || (box.end[seam] != other.begin[seam] && other.end[seam] != box.begin[seam]))
    return false;
  if (box.end[seam] == other.begin[seam]) {
    box.end[seam] = other.end[seam];
  } else {
    box.begin[seam] = other.begin[seam];
  }
  return true;
}

}  // namespace

SectionSet SectionSet::within(const Section& section) const {
  SectionSet common;
  for (const Section& part : parts_) {
    if (const Section both = common_to(part, section); !both.empty()) common.parts_.push_back(both);
  }
  return common;
}

std::size_t SectionSet::count(const Section& section) const {
  std::size_t elements = 0;
  for (const Section& part : parts_) elements += common_to(part, section).size();
  return elements;
}

void SectionSet::add(Section section) {
  if (section.empty() || covers(section)) return;
  subtract(section);
  while (std::erase_if(parts_, [&](const Section& part) { return absorb(section, part); }) != 0) {
  }
  parts_.push_back(section);
}

void SectionSet::add(const SectionSet& others) {
  for (const Section& part : others) add(part);
}

void SectionSet::subtract(const Section& hole) {
  std::vector<Section> rest;
  std::erase_if(parts_, [&](Section left) {
    const Section common = common_to(left, hole);
    for (std::size_t axis = 0; axis < left.rank() && !common.empty(); ++axis) {
      if (left.begin[axis] != common.begin[axis])
        rest.emplace_back(left).end[axis] = common.begin[axis];
      if (common.end[axis] != left.end[axis])
        rest.emplace_back(left).begin[axis] = common.end[axis];
      left.begin[axis] = common.begin[axis];
      left.end[axis] = common.end[axis];
    }
    return !common.empty();
  });
  parts_.insert(parts_.end(), rest.begin(), rest.end());
}

void SectionSet::subtract(const SectionSet& holes) {
  for (const Section& hole : holes) subtract(hole);
}

}  // namespace larder::detail
