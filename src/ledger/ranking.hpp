#pragma once

#include <cstddef>
#include <set>
#include <utility>
#include <vector>

#include <larder/core/where.hpp>

namespace larder::detail {

struct ShelfNode;

/// The top-level shelves by their bytes, at a cost that follows those which have changed.
/// Needs `LedgerState::mutex`.
class Ranking {
 public:
  using Band = std::pair<const ShelfNode*, std::size_t>;

  /// Lives in the shelf, so that noting a change allocates nothing.
  struct Standing {
    PerPlace<std::size_t> bytes{};
    bool has_changed = false;
    ShelfNode* next_changed = nullptr;
  };

  /// Must follow each change to what is granted on a shelf, at any depth, before `largest`.
  void note_change(ShelfNode& shelf) noexcept;

  /// The `count` that hold most, in the order of their names. Needs the state drained.
  std::vector<Band> largest(Where where, std::size_t count);

 private:
  struct ByBytes {
    bool operator()(const Band& one, const Band& other) const;
  };

  void rank(ShelfNode& shelf);

  PerPlace<std::set<Band, ByBytes>> bands_;
  ShelfNode* changed_ = nullptr;
};

}  // namespace larder::detail
