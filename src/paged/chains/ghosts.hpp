#pragma once

#include <deque>

#include "paged/chains/steps.hpp"

namespace larder::detail {

/// Where a field's values are between windows: its array and, during a round, its ghosts, which are
/// on the host.
class Origin {
 public:
  explicit Origin(const Field& field) : field_(field) {}

  /// Gives the ghosts their values. Ranks call the first for each field before they call the
  /// second.
  void ask_for_ghosts();
  void receive_ghosts();

  const Field& field() const { return field_; }
  Bus& bus() const { return field_.array->residence().room().bus(); }
  void load(const StridedSpan& window, const Queue* threads) const;
  void store(const StridedSpan& window, const Queue* threads) const;
  /// The same two, for no more than the ghosts.
  void load_ghosts(const StridedSpan& window) const;
  void store_ghosts(const StridedSpan& window) const;

 private:
  void fill_from_image(const StridedSpan& ghost, const Offsets& shift) const;

  const Field& field_;
  HaloExchange* exchange_ = nullptr;
  std::deque<Allocation> memory_;
  std::vector<StridedSpan> ghosts_;
};

}  // namespace larder::detail
