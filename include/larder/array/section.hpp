#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <vector>

namespace larder {

inline constexpr std::size_t most_axes = 8;

/// One number for each axis of an array, of which there are at most `most_axes`.
class Axes {
 public:
  using value_type = std::size_t;
  using const_iterator = const std::size_t*;

  Axes() = default;
  Axes(std::span<const std::size_t> values) {  // NOLINT(google-explicit-constructor)
    for (const std::size_t value : values) push_back(value);
  }
  Axes(const std::vector<std::size_t>& values)  // NOLINT(google-explicit-constructor)
      : Axes(std::span(values)) {}
  Axes(std::initializer_list<std::size_t> values) : Axes(std::span(values)) {}

  static Axes all(std::size_t rank, std::size_t value) {
    Axes made;
    while (made.size() < rank) made.push_back(value);
    return made;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::size_t& operator[](std::size_t axis) { return values_[axis]; }
  std::size_t operator[](std::size_t axis) const { return values_[axis]; }
  const_iterator begin() const { return values_.data(); }
  const_iterator end() const { return values_.data() + size_; }
  bool operator==(const Axes& other) const { return std::ranges::equal(*this, other); }

  void push_back(std::size_t value) {
    values_.at(size_) = value;
    ++size_;
  }

  std::size_t product() const {
    std::size_t all = 1;
    for (const std::size_t value : *this) all *= value;
    return all;
  }

 private:
  std::array<std::size_t, most_axes> values_{};
  std::size_t size_ = 0;
};

/// A box of elements, of a rank known at run time: from `begin` up to `end` on each axis.
struct Section {
  Axes begin;
  Axes end;

  static Section whole(const Axes& shape) { return {Axes::all(shape.size(), 0), shape}; }

  std::size_t rank() const { return begin.size(); }
  std::size_t extent(std::size_t axis) const { return end[axis] - begin[axis]; }
  Axes extents() const {
    Axes all;
    for (std::size_t axis = 0; axis < rank(); ++axis) all.push_back(extent(axis));
    return all;
  }
  std::size_t size() const { return extents().product(); }
  bool empty() const { return size() == 0; }
  bool operator==(const Section&) const = default;

  /// The part that lies in `other` too.
  Section within(const Section& other) const {
    Section common = *this;
    for (std::size_t axis = 0; axis < rank(); ++axis) {
      common.begin[axis] = std::max(begin[axis], other.begin[axis]);
      common.end[axis] = std::max(common.begin[axis], std::min(end[axis], other.end[axis]));
    }
    return common;
  }
};

}  // namespace larder
