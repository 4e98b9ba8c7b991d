#include "paged/loops/checker.hpp"

#include <cstring>

#include <larder/core/error.hpp>

#include "core/text.hpp"

namespace larder::detail {
namespace {

// A NaN as a float and as a double, which arithmetic passes on. So an element that is read before
// it is overwritten still looks unwritten.
constexpr std::uint32_t unwritten_bits = 0x7FFDA5C3;

std::string in_braces(std::span<const std::int64_t> values) {
  const std::string list = format_index(values);
  return '{' + list.substr(1, list.size() - 2) + '}';
}

/// One View, during one kernel.
class Watcher {
 public:
  Watcher(const Loop& loop, const Operand& operand, const StridedSpan* window, const Section& part)
      : loop_(loop),
        operand_(operand),
        window_(window),
        part_(part),
        box_(StridedBox::dense(operand.touched_by(part), operand.grid().order(),
                               operand.grid().element())),
        watch_(*take<Watch>(1)),
        before_(box_.bytes()) {
    describe();
    if (box_.section.empty()) return;
    operand_.bus().download({box_, before_.data()}, *window_);
    watch_.window = window_->data;
    if (!must_write_all()) return;
    if (!has_telling_poison()) watch_.touched = take<std::uint8_t>(window_->section.size());
    Bytes poisoned(box_.bytes());
    fill(poisoned, poison());
    operand_.bus().upload(window_->part(box_.section), {box_, poisoned.data()});
  }

  Watch* watch() const { return &watch_; }

  void restore() const {
    if (!box_.section.empty())
      operand_.bus().upload(window_->part(box_.section), {box_, before_.data()});
  }

  /// What the kernel did wrong, if anything.
  std::optional<std::string> stray() const {
    if (watch_.has_strayed == 0) return std::nullopt;
    const std::string iteration = format_index({watch_.stray_iteration, part_.rank()});
    return concat(loop_.kind == Loop::Kind::tiles ? "the tile around " : "iteration ", iteration,
                  " touches ", name(), " at ",
                  format_index({watch_.stray_index, box_.section.rank()}),
                  ", outside its footprint; ", remedy());
  }

  std::optional<std::string> wrong_write() const {
    if (box_.section.empty() || (operand_.is_written() && !must_write_all())) return std::nullopt;
    Bytes after(box_.bytes());
    operand_.bus().download({box_, after.data()}, *window_);
    const Bytes unwritten = poison();
    std::optional<std::string> found;
    for_each_index(box_.section, operand_.grid().order(), [&](const Axes& index) {
      if (found) return;
      const std::size_t offset = box_.offset_of(index);
      const auto is = [&](const std::byte* value) {
        return std::memcmp(&after[offset], value, box_.element) == 0;
      };
      if (!operand_.is_written()) {
        if (!is(&before_[offset]))
          found = concat("it writes ", name(), " at ", text_of(index),
                         ", but declares it with reads; declare it with updates");
      } else if (is(unwritten.data()) &&
                 (watch_.touched == nullptr ||
                  watch_.touched[window_->offset_of(index) / box_.element] == 0)) {
        found = concat("it declares ", name(), " with overwrites, but leaves ", text_of(index),
                       " unwritten, or reads it first; declare it with updates");
      }
    });
    return found;
  }

 private:
  template <class T>
  T* take(std::size_t count) {
    const Allocation& memory = memory_.emplace_back(
        Request{"larder/footprint check", count * sizeof(T), Where::unified, nullptr, false},
        Placement{.alignment = 256});
    auto* const first = reinterpret_cast<T*>(memory.address());
    std::uninitialized_value_construct_n(first, count);
    return first;
  }

  std::string name() const { return quote(operand_.array().name()); }

  static std::string text_of(const Axes& index) {
    const std::vector<std::int64_t> signed_index(index.begin(), index.end());
    return format_index(signed_index);
  }

  // Where parts overlap, another may write the rest.
  bool must_write_all() const {
    return operand_.access() == Access::overwrite &&
           (part_ == loop_.range || operand_.parts_are_disjoint(loop_.range));
  }

  // A program may well write any value of a short integer.
  bool has_telling_poison() const {
    const ElementType type = operand_.array().array().spec().type;
    return type.bytes >= 8 || type == element_type_of<float>();
  }

  Bytes poison() const {
    Bytes value(box_.element);
    for (std::size_t at = 0; at < value.size(); at += sizeof unwritten_bits)
      std::memcpy(&value[at], &unwritten_bits, std::min(sizeof unwritten_bits, value.size() - at));
    return value;
  }

  void describe() {
    const Axes& shape = operand_.grid().shape();
    watch_.rank = static_cast<std::uint32_t>(shape.size());
    watch_.loop_rank = static_cast<std::uint32_t>(part_.rank());
    std::ranges::copy(shape, watch_.shape);
    std::ranges::copy(part_.begin, watch_.part_begin);
    std::ranges::copy(part_.extents(), watch_.part_extent);
    watch_.decoy = take<std::byte>(box_.element);
    Watch::Rule* rule = take<Watch::Rule>(operand_.declarations().size());
    watch_.rules = rule;
    for (const Declaration* const declaration : operand_.declarations()) {
      const Footprint& footprint = declaration->footprint;
      std::ranges::copy(footprint.along, rule->along);
      if (footprint.is_whole || declaration->region) std::ranges::fill(rule->along, Watch::all);
      std::ranges::copy(footprint.first, rule->first);
      std::ranges::copy(footprint.last, rule->last);
      for (std::size_t axis = 0; declaration->selection != nullptr && axis < shape.size(); ++axis) {
        if (rule->along[axis] == Watch::all) continue;
        rule->first[axis] += static_cast<std::int64_t>(declaration->selection->begin[axis]);
        rule->last[axis] += static_cast<std::int64_t>(declaration->selection->begin[axis]);
      }
      rule->has_halo = footprint.has_halo;
      if (declaration->region) rule->boxes = boxes_of(*declaration);
      ++rule;
      ++watch_.rule_count;
    }
    std::ranges::copy(watch_.rules[0].first, watch_.least);
    std::ranges::copy(watch_.rules[0].last, watch_.most);
  }

  const std::int64_t* boxes_of(const Declaration& declaration) {
    std::int64_t* const boxes = take<std::int64_t>(2 * watch_.rank * part_.size());
    std::int64_t* next = boxes;
    for_each_index(part_, c_order(part_.rank()), [&](const Axes& index) {
      Section iteration{index, index};
      for (std::size_t axis = 0; axis < index.size(); ++axis) ++iteration.end[axis];
      const Section box = touched_by(declaration, iteration);
      if (!contains(box_.section, box)) {
        refuse_loop(loop_,
                    concat("the region of ", name(), " gives iteration ", text_of(index),
                           " elements that it leaves out for a box of iterations around that one"));
      }
      next = std::ranges::copy(box.end, std::ranges::copy(box.begin, next).out).out;
    });
    return boxes;
  }

  std::string remedy() const {
    const Declaration& first = *operand_.declarations().front();
    if (first.selection != nullptr)
      return "that is in its array's indices; keep within the subview, or widen its footprint";
    const std::string shape = format_extents(operand_.grid().shape());
    if (first.region && watch_.has_left_the_array == 0)
      return "have its region return a box that takes in that element";
    if (first.region || first.footprint.is_whole) return "the View is only " + shape;
    const std::span<const std::int64_t> least(watch_.least, watch_.rank);
    const std::span<const std::int64_t> most(watch_.most, watch_.rank);
    std::vector<std::int64_t> widths(watch_.rank);
    for (std::size_t axis = 0; axis < watch_.rank; ++axis)
      widths[axis] = std::max(-least[axis], most[axis]);
    const bool is_tiles = loop_.kind == Loop::Kind::tiles;
    if (operand_.is_written() && is_tiles) return "a tile may only write its own elements";
    if (operand_.is_written() && watch_.has_left_the_array != 0) return "the View is only " + shape;
    const std::string view = operand_.array().name();
    const bool is_even = std::ranges::equal(least, most, {}, std::negate());
    if (!operand_.is_written() &&
        (is_tiles || is_even || first.footprint.has_halo || watch_.has_left_the_array != 0)) {
      const bool is_uniform = std::ranges::count(widths, widths[0]) == std::ssize(widths);
      return concat("reads(", view, ", {",
                    is_uniform ? std::to_string(widths[0]) : in_braces(widths),
                    "}) would cover it");
    }
    return concat(operand_.is_written() ? "updates(" : "reads(", view, ").reach(", in_braces(least),
                  ", ", in_braces(most), ") would cover it");
  }

  const Loop& loop_;
  const Operand& operand_;
  const StridedSpan* window_;
  Section part_;
  StridedBox box_;  ///< What the part touches.
  std::deque<Allocation> memory_;
  Watch& watch_;
  Bytes before_;
};

}  // namespace

void run_checked(const Loop& loop, std::span<const Operand> operands,
                 std::span<const StridedSpan* const> spans, const Section& part,
                 std::span<Window> windows, const std::function<void(const Part&)>& launch) {
  // Some devices forbid the host to touch unified memory while any kernel runs.
  loop.queue->fence();
  if (loop.queue->is_device()) Kokkos::fence("larder::paged::check_footprints");
  std::deque<Watcher> watchers;
  try {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      Watch* const watch = watchers.emplace_back(loop, operands[i], spans[i], part).watch();
      for (const Declaration* const declaration : operands[i].declarations())
        windows[static_cast<std::size_t>(declaration - loop.declarations.data())].watch = watch;
    }
    launch({part, windows});
    loop.queue->fence();
    // A write that strayed also leaves an element unwritten, so strays come first.
    for (const auto find : {&Watcher::stray, &Watcher::wrong_write}) {
      for (const Watcher& watcher : watchers) {
        if (const std::optional<std::string> fault = (watcher.*find)())
          throw UsageError(
              concat("the loop ", quote(loop.label), " breaks its declarations: ", *fault));
      }
    }
  } catch (...) {
    checked_iteration = nullptr;
    for (const Watcher& watcher : watchers) watcher.restore();
    throw;
  }
}

}  // namespace larder::detail
