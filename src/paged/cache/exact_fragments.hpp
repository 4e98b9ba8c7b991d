#pragma once

#include <larder/paged/detail/protocol/pin_rules.hpp>

#include "paged/transport/traffic.hpp"

namespace larder::detail {

/// A `FragmentSet` for the host, which has room for any number, and so is always exact.
class ExactFragments {
 public:
  ExactFragments() = default;
  ExactFragments(const Traffic& traffic, std::uint64_t page) : traffic_(&traffic), page_(page) {}

  bool empty() const { return sections.empty(); }
  void clear() { sections = {}; }
  bool is_only(Fragment fragment) const {
    return sections.size() == 1 && *sections.begin() == section_of(fragment);
  }
  bool covers(const Packing& /*packing*/, Fragment fragment) const {
    return sections.covers(section_of(fragment));
  }
  std::uint64_t size_within(const Packing& /*packing*/, Fragment fragment) const {
    return sections.count(section_of(fragment));
  }

  bool add(const Packing& /*packing*/, Fragment fragment) {
    sections.add(section_of(fragment));
    return true;
  }
  bool add_common(const Packing& /*packing*/, const ExactFragments& other, Fragment fragment) {
    sections.add(other.sections.within(section_of(fragment)));
    return true;
  }
  bool try_subtract(const Packing& /*packing*/, Fragment fragment) {
    sections.subtract(section_of(fragment));
    return true;
  }

  /// By their indices in the whole array.
  SectionSet sections;

 private:
  Section section_of(Fragment fragment) const { return traffic_->section_of(page_, fragment); }

  const Traffic* traffic_ = nullptr;
  std::uint64_t page_ = 0;
};

}  // namespace larder::detail
