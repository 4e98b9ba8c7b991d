#include "paged/loops/operand.hpp"

#include <cstring>

#include "core/text.hpp"
#include "paged/loops/subviews.hpp"

namespace larder::detail {
namespace {

std::int64_t saturating_sum(std::int64_t index, std::int64_t offset) {
  std::int64_t sum = 0;
  return !__builtin_add_overflow(index, offset, &sum) ? sum : offset < 0 ? INT64_MIN : INT64_MAX;
}

Section footprint_of(const Declaration& declaration, const Axes& shape, const Section& iterations) {
  const Footprint& footprint = declaration.footprint;
  Section box =
      declaration.selection != nullptr ? declaration.selection->box() : Section::whole(shape);
  for (std::size_t axis = 0; axis < shape.size() && !footprint.is_whole; ++axis) {
    const auto size = static_cast<std::int64_t>(box.extent(axis));
    const bool is_all = footprint.along[axis] == Footprint::all;
    const auto index = static_cast<std::size_t>(footprint.along[axis]);
    std::int64_t begin =
        saturating_sum(is_all ? 0 : lower(iterations, index), footprint.first[axis]);
    std::int64_t end =
        saturating_sum(is_all ? size : upper(iterations, index), footprint.last[axis]);
    if (!footprint.has_halo || footprint.last[axis] == 0 || size == 0 ||
        box.extent(axis) != shape[axis]) {
      begin = std::clamp<std::int64_t>(begin, 0, size) + lower(box, axis);
      end = std::clamp<std::int64_t>(end, 0, size) + lower(box, axis);
    }
    set_axis(box, axis, begin, end);
  }
  return box;
}

Section nothing_of(const Axes& shape) { return Section::whole(Axes::all(shape.size(), 0)); }

}  // namespace

Section touched_by(const Declaration& declaration, const Section& iterations) {
  return touched_by(declaration, declaration.view->shape(), iterations);
}

Section touched_by(const Declaration& declaration, const Axes& shape, const Section& iterations) {
  if (is_empty(iterations)) return nothing_of(shape);
  const Section box = declaration.region
                          ? overlap(declaration.region(iterations), Section::whole(shape))
                          : footprint_of(declaration, shape, iterations);
  return is_empty(box) ? nothing_of(shape) : box;
}

Section with_sources(const Declaration& declaration, const Axes& shape, const Section& iterations) {
  Section box = touched_by(declaration, shape, iterations);
  for (std::size_t axis = 0; axis < box.rank(); ++axis) {
    const auto size = static_cast<std::int64_t>(shape[axis]);
    if (lower(box, axis) < 0 || upper(box, axis) > size) set_axis(box, axis, 0, size);
  }
  return box;
}

Access access_of(const Declaration& declaration, std::size_t rank) {
  if (declaration.access != Access::overwrite || !declaration.footprint.has_along)
    return declaration.access;
  const std::span along(declaration.footprint.along.data(), rank);
  const bool repeats = std::ranges::any_of(along, [&](std::int64_t index) {
    return index != Footprint::all && std::ranges::count(along, index) > 1;
  });
  return repeats ? Access::update : Access::overwrite;
}

bool Operand::has_several_parts() const {
  return declarations_.size() > 1 &&
         std::ranges::any_of(declarations_, [&](const Declaration* each) {
           return selection_of(*each) != selection_of(*declarations_.front());
         });
}

std::vector<Operand> Operand::apart() const {
  if (!has_several_parts()) return {*this};
  std::vector<Operand> parts;
  for (const Declaration* const each : declarations_) {
    const auto same = std::ranges::find(parts, selection_of(*each), [](const Operand& part) {
      return selection_of(*part.declarations_.front());
    });
    if (same != parts.end()) {
      same->add(*each);
    } else {
      parts.emplace_back(*each).must_stream_ = true;
    }
  }
  return parts;
}

std::int64_t Operand::corner(std::size_t axis) const {
  const Selection* const selection = declarations_.front()->selection;
  return selection != nullptr ? static_cast<std::int64_t>(selection->begin[axis]) : 0;
}

Access Operand::access() const {
  Access strongest = declarations_.front()->access;
  for (const Declaration* const each : declarations_) {
    if (each->access != strongest) strongest = Access::update;
  }
  if (strongest == Access::overwrite && has_several_parts()) return Access::update;
  return strongest == Access::overwrite ? access_of(*declarations_.front(), grid().rank())
                                        : strongest;
}

std::uint64_t Operand::wanted() const {
  std::uint64_t latest = 0;
  for (const Declaration* const each : declarations_)
    latest = std::max(latest, each->access == Access::read ? each->generation.number : 0);
  return latest;
}

std::uint64_t Operand::made() const {
  std::uint64_t latest = 0;
  for (const Declaration* const each : declarations_)
    latest = std::max(latest, each->access != Access::read ? each->generation.number : 0);
  return latest;
}

bool Operand::parts_are_disjoint(const Section& range) const {
  const std::optional<Footprint> footprint = regular_footprint();
  if (!footprint || footprint->first != footprint->last) return false;
  const std::span along(footprint->along.data(), grid().rank());
  for (std::size_t index = 0; index < range.rank(); ++index) {
    if (range.extent(index) > 1 && std::ranges::count(along, static_cast<std::int64_t>(index)) == 0)
      return false;
  }
  return true;
}

bool Operand::has_window_for(const Section& box) const {
  const StridedSpan* const window = residence().window();
  return is_empty(box) || (!must_stream_ && window != nullptr && contains(window->section, box));
}

void Operand::fill_margin(const Section& box, const Margin& margin, const Queue& queue) const {
  const auto* const value = static_cast<const std::byte*>(halo()->edge_value);
  Residence::MarginKey key{box, edges(), {value, value + grid().element()}, queue.identity()};
  if (exchange == nullptr && residence().margin == key) return;
  residence().margin.reset();
  residence().wait_for_readers(margin.needs_the_host() ? nullptr : &queue);
  load(*residence().window(), margin, &queue);
  margin.spread(queue, *residence().window());
  residence().margin = std::move(key);
}

const Declaration* Operand::halo() const {
  const auto found = std::ranges::find_if(
      declarations_, [](const Declaration* each) { return each->footprint.has_halo; });
  return found != declarations_.end() ? *found : nullptr;
}

bool Operand::must_fit() const {
  return std::ranges::any_of(declarations_,
                             [](const Declaration* each) { return each->footprint.is_whole; });
}

std::optional<Footprint> Operand::regular_footprint() const {
  if (has_several_parts()) return std::nullopt;
  Footprint merged = declarations_.front()->footprint;
  for (const Declaration* const each : declarations_) {
    if (each->region || each->footprint.is_whole) return std::nullopt;
    for (std::size_t axis = 0; axis < grid().rank(); ++axis) {
      if (each->footprint.along[axis] != merged.along[axis]) return std::nullopt;
      merged.first[axis] = std::min(merged.first[axis], each->footprint.first[axis]);
      merged.last[axis] = std::max(merged.last[axis], each->footprint.last[axis]);
    }
  }
  return merged;
}

Section Operand::touched_by(const Section& iterations) const {
  Section box = detail::touched_by(*declarations_.front(), iterations);
  for (std::size_t i = 1; i < declarations_.size(); ++i)
    box = hull(box, detail::touched_by(*declarations_[i], iterations));
  return box;
}

Section Operand::centre_of(const Section& iterations) const {
  Section box = nothing_of(grid().shape());
  for (const Declaration* const each : declarations_) {
    Declaration narrow = *each;
    narrow.footprint.first = narrow.footprint.last = {};
    box = hull(box, detail::touched_by(narrow, iterations));
  }
  return box;
}

Section Operand::at_hand(const Section& window) const {
  return overlap(window, exchange != nullptr ? array_->share()->box : grid().whole());
}

void Operand::load(const StridedSpan& window, const Queue* threads) const {
  if (exchange == nullptr) return bus().load(array_->traffic(), window, threads);
  bus().load(array_->traffic(), window.part(at_hand(window.section)), threads);
  for (const StridedSpan& ghost : exchange->received()) {
    const Section common = ghost.section.within(window.section);
    if (!common.empty()) bus().upload(window.part(common), ghost);
  }
}

void Operand::load(const StridedSpan& window, const Margin& margin, const Queue* threads) const {
  for (const auto& [at, source] : margin.loads())
    load({window.StridedBox::part(source), window.part(at).data}, threads);
  if (halo() != nullptr) margin.seed(bus(), window, halo()->edge_value);
}

void Operand::require_ghosts_kept(const StridedSpan& window) const {
  if (exchange == nullptr || !is_written()) return;
  for (const StridedSpan& ghost : exchange->received()) {
    const StridedBox common =
        StridedBox::dense(ghost.section.within(window.section), grid().order(), ghost.element);
    if (common.section.empty()) continue;
    Bytes sent(common.bytes());
    Bytes found(common.bytes());
    copy({common, sent.data()}, ghost);
    bus().download({common, found.data()}, window);
    if (std::memcmp(sent.data(), found.data(), sent.size()) == 0) continue;
    throw UsageError(concat("a loop has written to elements of ", quote(array_->name()),
                            " that another rank owns; across ranks, a reach may only be read"));
  }
}

Window window_over(const StridedSpan& span) {
  Window window{span.data};
  for (std::size_t axis = 0; axis < span.section.rank(); ++axis) {
    window.strides[axis] = static_cast<std::ptrdiff_t>(span.strides[axis] / span.element);
    window.bias -= lower(span.section, axis) * window.strides[axis];
  }
  return window;
}

}  // namespace larder::detail
