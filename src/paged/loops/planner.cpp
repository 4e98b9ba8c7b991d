// Decides which Views keep a window, and cuts the range so that the others' windows fit.

#include "paged/loops/planner.hpp"

#include <larder/core/size.hpp>

#include "core/system/workers.hpp"
#include "core/text.hpp"

namespace larder::detail {
namespace {

// A tile loop runs with one frame for each View, so its halos may take this much beyond the cache.
constexpr std::size_t halo_allowance = 384 * KiB;

// A part is worth its launches from about these sizes, for each View. The first is for each host
// thread, and stays in the processor's cache between its copy and its kernel.
constexpr std::size_t bytes_for_a_thread = 512 * KiB;
constexpr std::size_t bytes_for_a_disk = 32 * MiB;
constexpr std::size_t bytes_for_a_bus = 32 * MiB;
constexpr std::size_t bytes_for_one_pass = 256 * MiB;

class Planner {
 public:
  Planner(const Loop& loop, const Section& range, std::span<const Operand> operands,
          std::size_t caution)
      : loop_(loop),
        range_(range),
        plan_{Parts(range), std::vector<LoopPlan::View>(operands.size())} {
    for (std::size_t i = 0; i < operands.size(); ++i) add(operands[i], plan_.views[i], caution);
  }

  LoopPlan plan() && {
    for (Group& group : groups_) choose_residents(group);
    if (streams().empty()) return std::move(plan_);
    for (const Entry* const entry : streams()) {
      if (entry->operand->has_several_parts()) throw NoRoom("its subviews cannot share a window");
    }
    follow_lead();
    cut();
    size_windows();
    return std::move(plan_);
  }

 private:
  struct Entry {
    const Operand* operand;
    LoopPlan::View* view;
    std::optional<Footprint> regular;
    Section touched;

    std::size_t bytes_of(const Section& box) const {
      return bytes_in(box.extents(), operand->grid().element());
    }
    std::size_t total() const { return bytes_of(touched); }
    bool is_kept() const { return operand->has_window_for(touched); }
    Section tight() const {
      return is_kept() && !is_empty(touched) ? operand->residence().window()->section : touched;
    }
    Section ample() const {
      if (is_kept()) return tight();
      const StridedSpan* const window = operand->residence().window();
      const Share* const share = operand->array().share();
      return hull(hull(touched, share != nullptr ? share->box : operand->grid().whole()),
                  window != nullptr ? window->section : touched);
    }
  };

  /// The Views of one cache.
  struct Group {
    Room* room;
    std::size_t capacity;
    std::vector<Entry> entries{};
    /// What is left for those that stream: without evicting much of other Views, and at most.
    std::size_t spare = 0;
    std::size_t most = 0;
  };
  using Budget = std::size_t Group::*;

  void add(const Operand& operand, LoopPlan::View& view, std::size_t caution) {
    Room& room = operand.residence().room();
    auto group = std::ranges::find(groups_, &room, &Group::room);
    if (group == groups_.end()) {
      const Request request = operand.residence().request(0);
      room.claim_share(request);
      group = groups_.insert(groups_.end(), {&room, room.capacity(request) / caution});
    }
    group->entries.push_back(
        {&operand, &view, operand.regular_footprint(), operand.touched_by(range_)});
  }

  std::vector<const Entry*> streams() const {
    std::vector<const Entry*> all;
    for (const Group& group : groups_) {
      for (const Entry& entry : group.entries) {
        if (!entry.view->resident) all.push_back(&entry);
      }
    }
    return all;
  }

  template <class BoxOf>
  static bool keep_all(Group& group, const BoxOf& box_of_entry) {
    std::size_t bytes = 0;
    for (const Entry& entry : group.entries)
      bytes += entry.bytes_of(std::invoke(box_of_entry, entry));
    if (bytes > group.capacity) return false;
    for (Entry& entry : group.entries) entry.view->resident = std::invoke(box_of_entry, entry);
    return true;
  }

  // A job that reads a large file once is done sooner, and in less memory, if that streams.
  bool is_first_pass(const Entry& entry) const {
    const Operand& operand = *entry.operand;
    return operand.residence().room().is_elastic() && entry.total() > bytes_for_one_pass &&
           !entry.is_kept() && !operand.residence().has_streamed && operand.is_loaded(loop_) &&
           !operand.array().array().is_anonymous() && !operand.array().array().is_in_memory();
  }

  // Where not all fit, a View that has its window keeps it, and another gets one only from free
  // memory. So a cycle of loops does not evict each View just before its next use.
  void choose_residents(Group& group) const {
    const bool may_keep_all = std::ranges::none_of(group.entries, [&](const Entry& entry) {
      return is_first_pass(entry) || entry.operand->must_stream();
    });
    if (may_keep_all && (keep_all(group, &Entry::ample) || keep_all(group, &Entry::tight) ||
                         keep_all(group, &Entry::touched)))
      return;
    std::size_t others = group.room->used();
    for (const Entry& entry : group.entries)
      others -= std::min(others, entry.operand->residence().bytes());
    std::ranges::stable_sort(group.entries, {}, [](const Entry& entry) {
      return std::tuple(!entry.operand->must_fit(), !entry.is_kept(), entry.total());
    });
    const std::size_t reserve =
        std::min(group.capacity / 4, group.entries.size() * 3 * bytes_for_a_bus);
    std::size_t taken = 0;
    for (Entry& entry : group.entries) {
      if (entry.operand->must_stream() && !is_empty(entry.touched)) continue;
      const bool must_fit = entry.operand->must_fit() || is_empty(entry.touched);
      const Section box = must_fit ? entry.tight() : entry.ample();
      const std::size_t bytes = entry.bytes_of(box);
      if (!must_fit && is_first_pass(entry)) continue;
      if (!must_fit && taken + bytes + reserve + (entry.is_kept() ? 0 : others) > group.capacity)
        continue;
      entry.view->resident = box;
      taken += bytes;
    }
    if (taken > group.capacity) refuse(group);
    group.most = group.capacity - taken;
    group.spare =
        std::max(group.most - std::min(group.most, others), std::min(group.most, reserve));
  }

  const Grid& grain_of(const Entry& entry) const {
    return loop_.kind == Loop::Kind::tiles ? entry.operand->grid()
                                           : entry.operand->array().traffic().grain();
  }

  // The loop's index along the slowest axis that has one.
  std::int64_t slowest_index(const Entry& entry) const {
    for (const std::size_t axis : grain_of(entry).order()) {
      if (entry.regular && entry.regular->along[axis] != Footprint::all)
        return entry.regular->along[axis];
    }
    return Footprint::all;
  }

  // Parts follow the pages of the largest View that is written, since a page that is stored in
  // pieces is read again for each. That costs little in memory, so there one on a disk whose pages
  // lie across those comes first. A result that lacks an axis is the smaller.
  const Entry& choose_lead() {
    const Entry* lead = std::ranges::max(streams(), {}, [&](const Entry* entry) {
      const bool is_written =
          entry->operand->is_written() && entry->operand->parts_are_disjoint(range_);
      return std::tuple(entry->regular.has_value(),
                        is_written || (entry->operand->is_written() && !loop_.is_ordered),
                        entry->total());
    });
    const Entry& written = *lead;
    for (const Entry* const entry : streams()) {
      if (loop_.kind == Loop::Kind::tiles || slowest_index(*entry) == Footprint::all ||
          (slowest_index(*entry) == slowest_index(written) &&
           !entry->operand->array().traffic().has_other_grain()))
        continue;
      has_crossed_pages_ = true;
      if (lead->operand->array().array().fits_in_memory() &&
          !entry->operand->array().array().is_in_memory())
        lead = entry;
    }
    return *lead;
  }

  void follow_lead() {
    const Entry& lead = choose_lead();
    phases_ = Axes::all(range_.rank(), 0);
    periods_ = Axes::all(range_.rank(), 1);
    const auto append = [&](std::size_t axis, std::size_t period) {
      if (std::ranges::count(order_, axis) != 0) return;
      order_.push_back(axis);
      periods_[axis] = period;
    };
    const Grid& grid = grain_of(lead);
    for (const std::size_t axis : grid.order()) {
      if (!lead.regular || lead.regular->along[axis] == Footprint::all) continue;
      const auto index = static_cast<std::size_t>(lead.regular->along[axis]);
      append(index, grid.page_shape()[axis]);
      phases_[index] = static_cast<std::size_t>(lead.operand->corner(axis));
    }
    const bool is_left = !lead.regular && grid.rank() == range_.rank();
    for (const std::size_t axis : is_left ? grid.order() : c_order(range_.rank())) append(axis, 1);
  }

  // A region is taken to be spread evenly, and is given twice that. `list_parts` holds it to this.
  std::size_t window_bytes(const Entry& entry, const Axes& extents) const {
    const Grid& grid = entry.operand->grid();
    if (!entry.regular) {
      double share = 2;
      for (std::size_t axis = 0; axis < extents.size(); ++axis)
        share *= static_cast<double>(extents[axis]) / static_cast<double>(range_.extent(axis));
      return std::max(
          static_cast<std::size_t>(static_cast<double>(entry.total()) * std::min(share, 1.0)),
          grid.element());
    }
    Axes window = entry.touched.extents();
    for (std::size_t axis = 0; axis < window.size(); ++axis) {
      if (entry.regular->along[axis] == Footprint::all) continue;
      const std::size_t rounding =
          entry.view->rounded_axis == axis ? grid.page_shape()[axis] - 1 : 0;
      window[axis] = std::min(
          window[axis],
          extents[static_cast<std::size_t>(entry.regular->along[axis])] + rounding +
              static_cast<std::size_t>(entry.regular->last[axis] - entry.regular->first[axis]));
    }
    return bytes_in(window, grid.element());
  }

  template <class BytesOf>
  bool fits(Budget budget, const BytesOf& bytes_of) const {
    return std::ranges::all_of(groups_, [&](const Group& group) {
      std::size_t sum = 0;
      for (const Entry& entry : group.entries) {
        if (entry.view->resident) continue;
        const std::size_t bytes = bytes_of(entry);
        sum +=
            bytes == entry.total() && !entry.operand->must_stream() ? bytes : bytes * plan_.depth;
      }
      return sum <= group.*budget;
    });
  }

  bool fits(Budget budget, const Axes& extents) const {
    return fits(budget, [&](const Entry& entry) { return window_bytes(entry, extents); });
  }

  // To the largest multiple of `unit` that suits, or else to one.
  template <class Suits>
  void shrink(std::size_t axis, std::size_t unit, const Suits& suits) {
    if (extents_[axis] <= unit || suits(extents_)) return;
    std::size_t good = 1;
    for (std::size_t bad = divide_up(extents_[axis], unit); bad - good > 1;) {
      const std::size_t middle = good + (bad - good) / 2;
      extents_[axis] = middle * unit;
      (suits(extents_) ? good : bad) = middle;
    }
    extents_[axis] = good * unit;
  }

  bool overlaps_transfers() const {
    return !loop_.is_checked && std::ranges::any_of(streams(), [](const Entry* entry) {
      return !entry->operand->bus().is_direct() || !entry->operand->array().array().needs_no_disk();
    });
  }

  // The deepest pipeline that has room for whole pages.
  std::optional<Budget> choose_depth() {
    Axes page = periods_;
    for (std::size_t axis = 0; axis < page.size(); ++axis)
      page[axis] = std::min(page[axis], range_.extent(axis));
    const bool updates = std::ranges::any_of(
        streams(), [](const Entry* entry) { return entry->operand->access() == Access::update; });
    for (plan_.depth = !overlaps_transfers() ? 1 : updates ? 3 : 2;; --plan_.depth) {
      for (const Budget budget : {&Group::spare, &Group::most}) {
        if (fits(budget, page)) return budget;
      }
      if (plan_.depth == 1) return std::nullopt;
    }
  }

  // How far the windows of neighbouring parts overlap along an axis of the loop.
  std::size_t spread_along(std::size_t index) const {
    std::int64_t widest = 0;
    for (const Entry* const entry : streams()) {
      for (std::size_t axis = 0; entry->regular && axis < entry->touched.rank(); ++axis) {
        if (entry->regular->along[axis] == static_cast<std::int64_t>(index))
          widest = std::max(widest, entry->regular->last[axis] - entry->regular->first[axis]);
      }
    }
    return static_cast<std::size_t>(widest);
  }

  bool is_small_enough(const Axes& extents) const {
    return std::ranges::all_of(streams(), [&](const Entry* entry) {
      const Array& array = entry->operand->array().array();
      const std::size_t page = entry->operand->grid().page_bytes();
      const std::size_t worthwhile =
          !entry->operand->bus().is_direct() ? bytes_for_a_bus
          : plan_.depth > 1 || has_crossed_pages_
              ? std::max({bytes_for_a_disk, page * array.requests_at_once(),
                          page * loop_.queue->threads()})
              : std::max(bytes_for_a_thread, page) * loop_.queue->threads();
      Axes least = extents;
      least[order_[0]] = 1;
      // What no part can do without does not count.
      return window_bytes(*entry, extents) - window_bytes(*entry, least) < worthwhile;
    });
  }

  // A thin part would spend more on its overlap than it gains.
  void shrink_along(std::size_t axis, std::size_t least) {
    least = std::min(extents_[axis], round_up(least, periods_[axis]));
    shrink(axis, periods_[axis], [&](const Axes& extents) { return is_small_enough(extents); });
    extents_[axis] = std::max(extents_[axis], least);
  }

  // Pages in memory that cross each other are taken in even tiles, which stay in the processor's
  // cache, and have long lines on both sides.
  bool shrink_to_even_tiles() {
    const std::vector<const Entry*> all = streams();
    const auto is_plain = [&](const Entry* entry) {
      return entry->regular && entry->regular->first == entry->regular->last &&
             entry->operand->array().array().fits_in_memory();
    };
    if (!has_crossed_pages_ || overlaps_transfers() || !std::ranges::all_of(all, is_plain))
      return false;
    const auto is_large = [&](const Entry* entry) {
      return window_bytes(*entry, extents_) > bytes_for_a_thread * loop_.queue->threads();
    };
    while (extents_.product() > 1 && std::ranges::any_of(all, is_large)) {
      std::size_t& longest =
          extents_[static_cast<std::size_t>(std::ranges::max_element(extents_) - extents_.begin())];
      longest -= divide_up(longest, 8);
    }
    return true;
  }

  // Where pages are tiles in memory, each thread gets one row of them, to load, compute and store.
  void shrink_to_what_pays() {
    if (shrink_to_even_tiles()) return;
    const std::size_t slowest = order_[0];
    const bool has_tiles =
        !overlaps_transfers() && std::ranges::any_of(order_, [&](std::size_t axis) {
          return axis != slowest && periods_[axis] > 1 && periods_[axis] < extents_[axis];
        });
    shrink_along(slowest, std::max(4 * spread_along(slowest),
                                   has_tiles ? loop_.queue->threads() * periods_[slowest] : 0));
    for (std::size_t place = 1; has_tiles && place < order_.size(); ++place) {
      if (periods_[order_[place]] > 1)
        shrink_along(order_[place], 16 * spread_along(order_[place]));
    }
  }

  void cut() {
    extents_ = range_.extents();
    const std::optional<Budget> for_pages = choose_depth();
    const Budget budget = for_pages.value_or(&Group::most);
    const auto has_room = [&](const Axes& extents) { return fits(budget, extents); };
    if (for_pages) round_to_pages(budget);
    for (const std::size_t axis : order_) shrink(axis, periods_[axis], has_room);
    if (for_pages) {
      return shrink_to_what_pays();
    }
    const bool is_tiles = loop_.kind == Loop::Kind::tiles;
    for (Group& group : groups_) group.most += is_tiles ? halo_allowance : 0;
    const Axes page = extents_;
    for (const std::size_t axis : order_) shrink(axis, 1, has_room);
    if (is_tiles) keep_rows_whole(page);
    for (const Group& group : groups_) {
      if (!is_tiles && !has_room(extents_) && least_needed(group) > group.capacity) refuse(group);
    }
  }

  // A tile's body may rely on whole rows where its pages have them.
  void keep_rows_whole(const Axes& page) {
    const bool has_rows = std::ranges::all_of(
        streams(), [](const Entry* entry) { return entry->operand->grid().has_whole_rows(); });
    for (std::size_t place = 1; has_rows && place < order_.size(); ++place)
      extents_[order_[place]] = page[order_[place]];
  }

  // Part of a page costs as much as all of it where that is compressed or has a checksum.
  void round_to_pages(Budget budget) {
    Axes page = periods_;
    for (const Entry* const entry : streams()) {
      const Operand& operand = *entry->operand;
      const std::size_t axis = operand.grid().order()[0];
      if (!entry->regular || operand.is_written() || operand.corner(axis) != 0 ||
          operand.array().array().needs_no_disk() ||
          entry->regular->along[axis] != static_cast<std::int64_t>(order_[0]) ||
          (entry->regular->last[axis] == 0 &&
           periods_[order_[0]] % operand.grid().page_shape()[axis] == 0))
        continue;
      entry->view->rounded_axis = axis;
      if (!fits(budget, page)) entry->view->rounded_axis.reset();
    }
  }

  // Where windows overlap along the slowest axis, parts go down it first, and carry the overlap.
  Parts regular_parts() const {
    Axes order = order_;
    const bool is_reduced = std::ranges::any_of(streams(), [&](const Entry* entry) {
      return entry->regular && entry->operand->is_written() && loop_.kind == Loop::Kind::plain &&
             std::count(entry->regular->along.begin(),
                        entry->regular->along.begin() + entry->touched.rank(), order_[0]) == 0;
    });
    if (is_reduced || spread_along(order_[0]) != 0) {
      for (std::size_t place = 0; place < order.size(); ++place)
        order[place] = order_[(place + 1) % order.size()];
    }
    return {range_, extents_, periods_, order, phases_};
  }

  void size_windows() {
    std::vector<const Entry*> irregular;
    for (const Entry* const entry : streams()) {
      if (!entry->regular) irregular.push_back(entry);
    }
    for (;;) {
      for (const Entry* const entry : streams())
        entry->view->bytes = entry->regular ? window_bytes(*entry, extents_) : 0;
      plan_.parts = irregular.empty() ? regular_parts() : list_parts(irregular);
      if (irregular.empty() ||
          fits(&Group::most, [](const Entry& entry) { return entry.view->bytes; }))
        break;
      make_do_with_less();
    }
    for (const Entry* const entry : streams()) {
      if (entry->view->bytes == entry->total() && !entry->operand->must_stream())
        entry->view->resident = entry->touched;
    }
  }

  void make_do_with_less() {
    for (const Group& group : groups_) {
      if (least_needed(group) > group.capacity) refuse(group);
    }
    if (plan_.depth > 1) {
      --plan_.depth;
      return;
    }
    const auto* const axis =
        std::ranges::find_if(order_, [&](std::size_t each) { return extents_[each] > 1; });
    if (axis == order_.end())
      refuse(*std::ranges::max_element(groups_, {},
                                       [&](const Group& group) { return least_needed(group); }));
    extents_[*axis] /= 2;
  }

  Parts list_parts(std::span<const Entry* const> irregular) {
    std::vector<Section> listed;
    const Parts even = regular_parts();
    for (std::size_t number = 0; number < even.size(); ++number)
      split(even[number], irregular, listed);
    return Parts(std::move(listed));
  }

  // A part is halved while that makes a window that is over its share much smaller.
  void split(const Section& part, std::span<const Entry* const> irregular,
             std::vector<Section>& listed) {
    const auto halves = halves_of(part, order_);
    std::vector<std::size_t> sizes;
    for (const Entry* const entry : irregular) {
      const auto bytes_for = [&](const Section& box) {
        return entry->bytes_of(entry->operand->touched_by(box));
      };
      const std::size_t bytes = sizes.emplace_back(bytes_for(part));
      if (!halves || bytes <= window_bytes(*entry, extents_) ||
          std::min(bytes_for((*halves)[0]), bytes_for((*halves)[1])) > bytes / 4 * 3)
        continue;
      for (const Section& half : *halves) split(half, irregular, listed);
      return;
    }
    listed.push_back(part);
    for (std::size_t i = 0; i < irregular.size(); ++i) {
      if (sizes[i] <= irregular[i]->view->bytes) continue;
      irregular[i]->view->bytes = sizes[i];
      largest_parts_[irregular[i]] = part;
    }
  }

  // For one iteration: of a region, the hungriest that halving finds.
  std::size_t least_needed(const Entry& entry) const {
    if (entry.view->resident) return entry.bytes_of(*entry.view->resident);
    if (entry.regular) return window_bytes(entry, Axes::all(range_.rank(), 1));
    const auto bytes_for = [&](const Section& box) {
      return entry.bytes_of(entry.operand->touched_by(box));
    };
    const auto known = largest_parts_.find(&entry);
    Section part = known != largest_parts_.end() ? known->second : range_;
    while (const auto halves = halves_of(part, c_order(range_.rank())))
      part = std::ranges::max(*halves, {}, bytes_for);
    return bytes_for(part);
  }

  std::size_t least_needed(const Group& group) const {
    std::size_t bytes = 0;
    for (const Entry& entry : group.entries) bytes += least_needed(entry);
    return bytes;
  }

  [[noreturn]] void refuse(const Group& group) const {
    const Entry& largest = *std::ranges::max_element(
        group.entries, {}, [&](const Entry& entry) { return least_needed(entry); });
    const Cache::Plan& cache = largest.operand->array().cache().plan();
    const std::size_t needed =
        round_up(least_needed(group), cache.is_elastic ? 1 : cache.frame_bytes);
    throw NoRoom(concat(
        "the loop ", quote(loop_.label), " cannot be cut small enough: ",
        largest.operand->must_fit() ? "the whole of " : "one iteration's footprint in ",
        quote(largest.operand->array().name()), " takes ", format_size(least_needed(largest)),
        ", and ", cache.is_elastic ? "its budget or memory limit leaves " : "its cache has ",
        format_size(group.capacity), "; ", cache.is_elastic ? "leave it" : "raise cache_bytes to",
        " at least ", needed, " bytes, or narrow the footprint"));
  }

  const Loop& loop_;
  const Section& range_;
  LoopPlan plan_;
  std::vector<Group> groups_;
  // By the loop's axes.
  Axes order_;
  Axes periods_;
  Axes phases_;
  Axes extents_;
  bool has_crossed_pages_ = false;
  std::map<const Entry*, Section> largest_parts_;
};

}  // namespace

LoopPlan plan_loop(const Loop& loop, const Section& range, std::span<const Operand> operands,
                   std::size_t caution) {
  return Planner(loop, range, operands, caution).plan();
}

}  // namespace larder::detail
