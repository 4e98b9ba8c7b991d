#pragma once

// What the planner of chains knows of loops: which elements their iterations touch.

#include <larder/paged/detail/loops/link.hpp>

#include "paged/loops/operand.hpp"

namespace larder::detail {

/// One View of a chain, paged or ordinary.
struct Field {
  /// One of these two is null.
  PagedArray* array = nullptr;
  const OrdinaryDeclaration* ordinary = nullptr;
  Axes shape;
  Axes order;
  std::size_t element = 0;
  /// The elements that this process keeps.
  Section own;
  /// Those that have values. It passes the array's ends on the axes that a round unrolls.
  Section domain;
  bool is_written = false;
  /// Whether another field may have some of its elements, and one of the two is written.
  bool has_alias = false;

  /// For each axis, how far a round works beyond `own`, and how much of that it must be given.
  /// Both are empty without ghosts.
  std::vector<Reach> ghosts{};
  std::vector<Reach> given{};
  /// What no one reads after the round.
  SectionSet dead{};

  const std::string& name() const { return array != nullptr ? array->name() : ordinary->label; }
  std::size_t bytes_of(const Section& box) const { return bytes_in(box.extents(), element); }
  /// Null unless other ranks have part of it.
  Share* share() const;
  Section with_ghosts() const;
};

/// The `along` of what follows no index.
inline constexpr Offsets everywhere = [] {
  Offsets along{};
  along.fill(Footprint::all);
  return along;
}();

/// One declaration of a step.
struct Touch {
  std::size_t field = 0;
  const Declaration* declared = nullptr;
  /// A region that is overwritten counts as updated: its parts may not fill its box.
  Access access = Access::read;
  /// As in a footprint, but from the array's corner. A region is taken to move evenly with the
  /// indices, until it is found not to.
  Offsets along{};
  Offsets first{};
  Offsets last{};
  /// All that the step touches, with the margin of a halo.
  Section box;
  /// From the indices that the kernel uses to those of the window.
  Offsets shift{};

  bool writes() const { return access != Access::read; }
  bool follows(std::size_t axis) const { return along[axis] != Footprint::all; }
  std::size_t index(std::size_t axis) const { return static_cast<std::size_t>(along[axis]); }
  /// For some of the step's iterations, of which there is one at least.
  Section over(const Section& iterations) const;
  /// Takes it to touch the whole of an axis.
  void cover(std::size_t axis, std::size_t size);
};

/// A link or, where a periodic axis is unrolled, one image of it.
struct ChainStep {
  std::size_t link = 0;
  Section range;
  /// From the kernel's indices to those of `range`.
  Offsets shift{};
  /// One for each declaration, those of paged Views first.
  std::vector<Touch> touches{};

  Section in_kernel(Section iterations) const;
};

/// A chain's links, and the Views that they share.
class Script {
 public:
  explicit Script(std::span<const std::unique_ptr<Link>> links);

  std::size_t size() const { return links_.size(); }
  Link& link(std::size_t number) const { return *links_[number]; }
  const Loop& loop(std::size_t number) const { return links_[number]->loop(); }
  /// As `loop 3, 'heat'`.
  std::string name_of(std::size_t number) const;

  const std::vector<Field>& fields() const { return fields_; }
  const ChainStep& step(std::size_t number) const { return steps_[number]; }
  /// The same over other iterations.
  ChainStep step_over(std::size_t number, const Section& range) const;
  /// Why a link can only run as a loop of its own. Empty if it can share a pass.
  std::string obstacle(std::size_t number) const;

 private:
  std::size_t field_of(PagedArray& array);
  std::size_t field_of(const OrdinaryDeclaration& view);
  void find_aliases();
  void describe(Touch& touch, const Section& range) const;

  std::span<const std::unique_ptr<Link>> links_;
  std::vector<Field> fields_;
  std::vector<ChainStep> steps_;
};

/// Whether a halo wraps along an axis.
bool is_periodic(const Declaration& declaration, std::size_t axis);

}  // namespace larder::detail
