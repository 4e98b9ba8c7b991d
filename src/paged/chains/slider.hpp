#pragma once

#include "paged/chains/ghosts.hpp"
#include "paged/chains/passes.hpp"

namespace larder::detail {

/// By field.
std::vector<Flow> column_flows(const Round& round, const Pass& pass, const Tiles& parts,
                               std::int64_t column);

/// The elements of a streaming field that one column of parts touches, and which of them move.
/// Each comes into the window once, stays while parts need it, and leaves once.
class Itinerary {
 public:
  Itinerary(const Field& field, const Pass::View& view, const Point& axes, const Tiles& parts,
            std::int64_t column, const Flow& flow);

  /// The window of a part.
  Section slab(std::int64_t row) const;
  /// What is loaded before a part, and stored after it.
  SectionSet entering(std::int64_t row) const;
  SectionSet leaving(std::int64_t row) const;
  const Transfers& transfers() const { return transfers_; }
  /// Along which its window moves, if it does.
  std::optional<std::size_t> axis() const { return axis_; }

 private:
  const Pass::View& view_;
  const Tiles& parts_;
  std::optional<std::size_t> axis_;
  Section box_;
  Transfers transfers_;
};

/// The windows of one field that streams through a pass.
class Slider {
 public:
  /// Throws `OutOfMemory`.
  Slider(const Origin& origin, const Pass::View& view, std::size_t depth);

  void follow(Itinerary itinerary) { itinerary_.emplace(std::move(itinerary)); }
  StridedSpan window(std::int64_t row) const;

  void read_ahead(std::int64_t row) const;
  void load(std::int64_t row, const Queue* threads) const;
  void store(std::int64_t row, const Queue* threads) const;
  /// Gives the window of a part what it shares with the one before.
  void carry(std::int64_t row, const Queue& queue) const;

 private:
  const Itinerary& itinerary() const { return itinerary_.value(); }

  const Origin& origin_;
  Axes strides_;
  std::deque<Room::Block> blocks_;
  std::optional<Itinerary> itinerary_;
};

}  // namespace larder::detail
