#pragma once

#include "paged/paged_array.hpp"

namespace larder::detail {

/// One paged View of a loop, however often it is declared, and how its windows are filled.
class Operand {
 public:
  explicit Operand(const Declaration& first)
      : array_(&first.view->array()), declarations_{&first} {}

  PagedArray& array() const { return *array_; }
  Residence& residence() const { return array_->residence(); }
  const Grid& grid() const { return array_->traffic().grid(); }
  Bus& bus() const { return residence().room().bus(); }
  const std::vector<const Declaration*>& declarations() const { return declarations_; }
  void add(const Declaration& another) { declarations_.push_back(&another); }

  /// Whether it is declared as several subviews. They share a window only while that is resident.
  bool has_several_parts() const;
  /// One operand for each, all of which stream.
  std::vector<Operand> apart() const;
  bool must_stream() const { return must_stream_; }
  /// The index in the array at which its subview begins.
  std::int64_t corner(std::size_t axis) const;

  /// The strongest of its declarations'.
  Access access() const;
  bool is_written() const { return access() != Access::read; }
  /// Whether a window needs the array's values before the kernel.
  bool is_loaded(const Loop& loop) const {
    return access() != Access::overwrite || loop.is_checked;
  }
  /// The generation that the loop waits for, and the one that it stamps. Zero is none.
  std::uint64_t wanted() const;
  std::uint64_t made() const;
  /// The declaration whose edge rules apply, if there is one.
  const Declaration* halo() const;
  Edges edges() const { return halo() != nullptr ? halo()->footprint.edges : Edges(); }
  bool must_fit() const;
  /// Null unless its windows are those of one footprint that moves with the loop's indices. It has
  /// the offsets of all the declarations.
  std::optional<Footprint> regular_footprint() const;

  /// Whether no two iterations of the range share an element.
  bool parts_are_disjoint(const Section& range) const;

  /// What some iterations touch. It lies in the array, except for a halo.
  Section touched_by(const Section& iterations) const;
  /// The same, as if there were no reach or halo.
  Section centre_of(const Section& iterations) const;

  /// The part of the array for which a window of that box can hold the latest values.
  Section at_hand(const Section& window) const;

  /// These two need the lock of its residence.
  bool has_window_for(const Section& box) const;
  void fill_margin(const Section& box, const Margin& margin, const Queue& queue) const;

  /// These take a section of the array. Other ranks' elements come from their messages.
  void load(const StridedSpan& window, const Queue* threads) const;
  void load(const StridedSpan& window, const Margin& margin, const Queue* threads) const;
  /// Throws `UsageError` if a kernel has changed an element that another rank sent.
  void require_ghosts_kept(const StridedSpan& window) const;

  /// Null unless other ranks send its halo.
  HaloExchange* exchange = nullptr;

 private:
  PagedArray* array_;
  std::vector<const Declaration*> declarations_;
  bool must_stream_ = false;
};

/// What some iterations touch by one declaration.
Section touched_by(const Declaration& declaration, const Section& iterations);
Section touched_by(const Declaration& declaration, const Axes& shape, const Section& iterations);
/// The same within the array. Beyond it, a halo may read from anywhere along that axis.
Section with_sources(const Declaration& declaration, const Axes& shape, const Section& iterations);

/// To overwrite a diagonal is to update the box around it.
Access access_of(const Declaration& declaration, std::size_t rank);

/// Throws `UsageError` for a footprint that cannot be right, of a View with that label and rank.
void check_footprint(const Loop& loop, const Declaration& declaration, const std::string& label,
                     std::size_t rank);

[[noreturn]] void refuse_loop(const Loop& loop, const std::string& cause);

/// Throws `UsageError` for a loop that cannot be right.
std::vector<Operand> operands_of(const Loop& loop);

/// How a kernel finds the elements of a span.
Window window_over(const StridedSpan& span);

}  // namespace larder::detail
