#pragma once

#include "paged/loops/planner.hpp"

namespace larder::detail {

/// The windows through which one View passes, part by part. What two parts in a row share is
/// carried from one window to the next, and is stored with the later.
///
/// For each part, in this order: `prepare`, `load`, the carry and the margin, its kernel, and
/// `store`. The next part is prepared before this one is stored. `load` and `store` may run on
/// other threads.
class Ring {
 public:
  /// Throws `OutOfMemory`.
  Ring(const Loop& loop, const Section& range, const Operand& operand, const LoopPlan::View& plan,
       std::size_t depth);

  struct Step {
    StridedSpan window;
    /// The part of it that is in the array.
    Section inside;
    /// Of that, what comes from the window before, and what from the array.
    std::optional<BlockCopy> carried{};
    SectionSet loaded{};
    std::optional<Margin> margin{};
    SectionSet stored{};
  };

  /// `before` is the step of the part before, if any. It loses what it need not store.
  Step prepare(const Section& part, std::size_t number, Step* before);
  /// Whether that load must wait until an earlier step has been stored.
  bool must_follow(const Step& step, const Step& earlier) const;
  void read_ahead(const Section& part) const;

  void load(const Step& step, const Queue* threads) const;
  void store(const Step& step, const Queue* threads) const;

  bool has_lent() const { return has_lent_; }

 private:
  Section box_for(const Section& part) const;
  bool lend(Step& step);
  void carry(Step& step, Step& before) const;

  const Loop& loop_;
  const Operand& operand_;
  std::optional<std::size_t> rounded_axis_;
  Section touched_;
  std::vector<std::unique_ptr<Room::Block>> blocks_;
  /// For a View that is overwritten by parts that may overlap: it spans those so far.
  std::optional<Section> written_;
  bool has_lent_ = false;
};

}  // namespace larder::detail
