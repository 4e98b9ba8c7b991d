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
  /// The part of it that the window before lacks, and the part that the next one lacks.
  Section entering(std::int64_t row) const;
  Section leaving(std::int64_t row) const;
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

/// The window of one field that streams through a pass, with its inbox and outbox if it has those.
class Slider {
 public:
  /// `axis` is the one along which it slides. Throws `OutOfMemory`.
  Slider(const Origin& origin, const Pass::View& view, std::int64_t axis);

  void follow(Itinerary itinerary) { itinerary_.emplace(std::move(itinerary)); }
  StridedSpan window(std::int64_t row) const { return span_in(window_, itinerary().slab(row)); }

  void read_ahead(std::int64_t row) const;
  /// Between the array and the window.
  void load(std::int64_t row, const Queue& threads) const;
  void store(std::int64_t row, const Queue& threads) const;
  /// Between the array and the boxes. Any thread may call these while kernels use the window.
  void fill_inbox(std::int64_t row) const;
  void empty_outbox(std::int64_t row) const;

  /// Makes the window of the row before into this row's, by way of the boxes if it has those.
  void slide_to(std::int64_t row, const Queue& queue) const;

 private:
  struct Memory {
    std::optional<Room::Block> block;
    Axes strides;
  };

  const Itinerary& itinerary() const { return itinerary_.value(); }
  void allocate(Memory& memory, const Axes& extents) const;
  StridedSpan span_in(const Memory& memory, const Section& section) const;
  void load_into(const StridedSpan& span, const Queue* threads) const;
  void store_from(const StridedSpan& span, const Queue* threads) const;
  void count_pages(const Section& piece) const;

  const Origin& origin_;
  Memory window_;
  Memory inbox_;
  Memory outbox_;
  std::optional<Itinerary> itinerary_;
};

}  // namespace larder::detail
