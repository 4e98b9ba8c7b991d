#pragma once

#include "paged/loops/operand.hpp"

namespace larder::detail {

/// What a loop waits for and stamps, and its halos from other ranks.
class LoopOrder {
 public:
  /// Gives the operands their exchanges. Throws `UsageError` where ranks could not agree.
  LoopOrder(const Loop& loop, std::vector<Operand>& operands);

  /// Waits for the generations of what the range itself reads, and sends other ranks their halos.
  /// Returns whether the halos have come too.
  bool await_centre() const;
  /// The iterations that need no halo from elsewhere.
  Section interior() const;
  void await_halo() const;
  /// Stamps what the loop has written with its generations.
  void publish() const;

 private:
  void join_neighbours(Operand& operand) const;
  void require_order_through_home(const Operand& operand) const;
  void await_readers(const Operand& written) const;
  SectionSet reach_of(const Operand& operand) const;

  const Loop& loop_;
  std::vector<Operand>& operands_;
  bool is_needed_ = false;
};

}  // namespace larder::detail
