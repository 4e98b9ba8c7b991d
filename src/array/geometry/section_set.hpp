#pragma once

#include <vector>

#include <larder/array/section.hpp>

namespace larder::detail {

/// Any elements of an array, as boxes that do not overlap. Two that make one box are joined.
/// Indices are signed, so a box may begin before its array.
class SectionSet {
 public:
  SectionSet() = default;
  explicit SectionSet(const Section& section) { add(section); }

  bool empty() const { return parts_.empty(); }
  std::size_t size() const { return parts_.size(); }
  auto begin() const { return parts_.begin(); }
  auto end() const { return parts_.end(); }

  SectionSet within(const Section& section) const;
  /// How many of a section's elements it has.
  std::size_t count(const Section& section) const;
  bool covers(const Section& section) const { return count(section) == section.size(); }

  void add(Section section);
  void add(const SectionSet& others);
  void subtract(const Section& hole);
  void subtract(const SectionSet& holes);

 private:
  std::vector<Section> parts_;
};

}  // namespace larder::detail
