#include "paged/loops/margin.hpp"

namespace larder::detail {

// From `begin` to `end`, which lie on one side of the array.
std::vector<Margin::Stretch> Margin::stretches_beyond(std::int64_t begin, std::int64_t end,
                                                      std::int64_t size, Edge edge,
                                                      std::int64_t hand_begin,
                                                      std::int64_t hand_end) {
  const auto is_at_hand = [&](std::int64_t index) {
    return index >= hand_begin && index < hand_end;
  };
  if (begin >= end) return {};
  if (edge == Edge::constant) return {{Stretch::constant, begin, end, 0}};
  if (edge == Edge::clamped) {
    const std::int64_t nearest = begin < 0 ? 0 : size - 1;
    if (is_at_hand(nearest)) return {{Stretch::repeated, begin, end, nearest}};
    if (end == begin + 1) return {{Stretch::loaded, begin, end, nearest}};
    return {{Stretch::loaded, begin, begin + 1, nearest},
            {Stretch::repeated, begin + 1, end, begin}};
  }
  std::vector<Stretch> stretches;
  while (begin < end) {
    const std::int64_t source = (begin % size + size) % size;
    const std::int64_t limit = is_at_hand(source)                             ? hand_end
                               : source < hand_begin && hand_begin < hand_end ? hand_begin
                                                                              : size;
    const std::int64_t length = std::min(end - begin, limit - source);
    stretches.push_back(
        {is_at_hand(source) ? Stretch::copied : Stretch::loaded, begin, begin + length, source});
    begin += length;
  }
  return stretches;
}

Margin::Margin(const Section& wanted, const Section& at_hand, const Axes& shape, const Edges& edges)
    : inside_(overlap(wanted, Section::whole(shape))) {
  if (inside_ == wanted || is_empty(wanted)) return;
  std::vector<std::vector<Stretch>> by_axis;
  Section choices = Section::whole(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto size = static_cast<std::int64_t>(shape[axis]);
    const auto beyond = [&](std::int64_t begin, std::int64_t end) {
      return stretches_beyond(begin, end, size, edges[axis], lower(at_hand, axis),
                              upper(at_hand, axis));
    };
    std::vector<Stretch>& stretches = by_axis.emplace_back(
        beyond(lower(wanted, axis), std::min<std::int64_t>(upper(wanted, axis), 0)));
    std::ranges::copy(beyond(std::max(lower(wanted, axis), size), upper(wanted, axis)),
                      std::back_inserter(stretches));
    Section own{{inside_.begin[axis]}, {inside_.end[axis]}};
    for (const auto& [kind, begin, end, source] : stretches) {
      if ((kind != Stretch::copied && kind != Stretch::repeated) || source < 0 || source >= size)
        continue;
      const std::int64_t length = kind == Stretch::copied ? end - begin : 1;
      own = hull(own,
                 {{static_cast<std::size_t>(source)}, {static_cast<std::size_t>(source + length)}});
    }
    set_axis(inside_, axis, lower(own, 0), upper(own, 0));
    if (!is_empty(own))
      stretches.push_back({Stretch::loaded, lower(own, 0), upper(own, 0), lower(own, 0)});
    choices.end[axis] = stretches.size();
  }
  std::vector<Stretch> piece(shape.size());
  for_each_index(choices, c_order(shape.size()), [&](const Axes& choice) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      piece[axis] = by_axis[axis][choice[axis]];
    add(piece);
  });
}

// A copy reads only what is loaded, so the copies need no order.
void Margin::add(std::span<const Stretch> piece) {
  const auto has = [&](Stretch::Kind kind) {
    return std::ranges::count(piece, kind, &Stretch::kind) != 0;
  };
  Section at = inside_;
  Section source = inside_;
  Axes from;
  Axes moves;
  for (std::size_t axis = 0; axis < piece.size(); ++axis) {
    const Stretch& stretch = piece[axis];
    set_axis(at, axis, stretch.begin, stretch.end);
    set_axis(source, axis, stretch.source, stretch.source + stretch.end - stretch.begin);
    from.push_back(stretch.kind == Stretch::loaded ? at.begin[axis] : source.begin[axis]);
    moves.push_back(stretch.kind == Stretch::repeated ? 0 : 1);
  }
  if (has(Stretch::constant)) {
    constants_.push_back(at);
  } else if (has(Stretch::copied) || has(Stretch::repeated)) {
    copies_.push_back({at, from, moves});
  } else if (at != inside_) {
    loads_.push_back({at, source});
  }
}

namespace {

Section first_element_of(Section box) {
  for (std::size_t axis = 0; axis < box.rank(); ++axis) box.end[axis] = box.begin[axis] + 1;
  return box;
}

}  // namespace

void Margin::seed(Bus& bus, const StridedSpan& window, const void* value) const {
  if (constants_.empty()) return;
  const StridedSpan first = window.part(first_element_of(constants_.front()));
  bus.upload(first, {first, static_cast<const std::byte*>(value)});
}

void Margin::spread(const Queue& queue, const StridedSpan& window) const {
  std::vector<BlockCopy> blocks;
  blocks.reserve(copies_.size() + constants_.size());
  for (const auto& [to, from, moves] : copies_) {
    Axes strides = window.strides;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) strides[axis] *= moves[axis];
    blocks.push_back({window.part(to), window.data + window.offset_of(from), strides});
  }
  const auto repeat_seed = [&](const Section& to) {
    blocks.push_back(
        {window.part(to), window.part(constants_.front()).data, Axes::all(to.rank(), 0)});
  };
  for (std::size_t i = 1; i < constants_.size(); ++i) repeat_seed(constants_[i]);
  // The seed itself is left out.
  for (std::size_t axis = 0; !constants_.empty() && axis < inside_.rank(); ++axis) {
    Section rest = constants_.front();
    for (std::size_t before = 0; before < axis; ++before) rest.end[before] = rest.begin[before] + 1;
    if (++rest.begin[axis] != rest.end[axis]) repeat_seed(rest);
  }
  if (!blocks.empty()) queue.copy(blocks);
}

}  // namespace larder::detail
