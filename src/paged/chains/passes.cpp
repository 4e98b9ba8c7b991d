// Decides which Views keep a window, and cuts a round into passes, and those into bands.

#include "paged/chains/passes.hpp"

#include <list>

#include "core/immortal.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "paged/loops/planner.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t plans_remembered = 32;
// Prices, in bytes that memory could have moved meanwhile.
constexpr double price_of_a_launch = 16.0 * KiB;  // For each thread.
constexpr double price_of_a_device_launch = 256.0 * KiB;
constexpr double price_of_the_disk = 8;
// More than this is not worth a longer wait for the first part, nor worth taking from other Views.
constexpr std::size_t most_streaming_bytes = 4 * GiB;

std::size_t block_bytes_for(const Queue& queue, std::optional<std::size_t> chosen) {
  if (queue.is_device()) return 0;
  const ProcessorCaches caches = processor_caches();
  return chosen.value_or(
      std::max(caches.shared / 2 / ranks_on_node(), caches.of_a_core / 2 * queue.threads()));
}

// What an elastic cache may take changes a little with every allocation.
std::size_t coarsened(std::size_t bytes) {
  const std::size_t unit = std::bit_floor(std::max<std::size_t>(bytes / 16, 1));
  return bytes / unit * unit;
}

/// All that a plan depends on, besides the round.
struct Means {
  std::vector<std::optional<Section>> resident;
  MemoryLevel windows;
  MemoryLevel processor;
};

class Allotter {
 public:
  Allotter(const Round& round, const PassOptions& options, Means& means)
      : round_(round),
        means_(means),
        touched_(round.fields.size()),
        is_whole_(round.fields.size()) {
    for (const ChainStep& step : std::span(round.steps).subspan(options.first_step)) {
      for (const Touch& touch : step.touches) {
        std::optional<Section>& box = touched_[touch.field];
        if (!is_empty(touch.box)) box = hull(box.value_or(touch.box), touch.box);
        if (touch.declared->footprint.is_whole) is_whole_[touch.field] = true;
      }
    }
    std::vector<Room*> rooms;
    for (std::size_t number = 0; number < round.fields.size(); ++number) {
      Room* const room = room_of(number);
      if (room == nullptr || std::ranges::count(rooms, room) != 0) continue;
      rooms.push_back(room);
      const Request request = round.fields[number].array->residence().request(0);
      room->claim_share(request);
      allot(*room, room->capacity(request) / options.caution);
    }
  }

  std::size_t bytes() const {
    std::size_t all = 0;
    for (std::size_t number = 0; number < touched_.size(); ++number)
      all += touched_[number] ? round_.fields[number].bytes_of(*touched_[number]) : 0;
    return all;
  }

 private:
  struct Claim {
    std::size_t field;
    Section touched;
    /// The window that it has, if that will do, and the one that later loops would like.
    std::optional<Section> kept{};
    Section ample{};
  };

  Room* room_of(std::size_t number) const {
    PagedArray* const array = round_.fields[number].array;
    return array != nullptr && touched_[number] ? &array->residence().room() : nullptr;
  }

  Claim claim_of(std::size_t number) const {
    const Field& field = round_.fields[number];
    Claim claim{number, touched_[number].value_or(Section())};
    const Residence::Lock lock(field.array->residence());
    const StridedSpan* const window = field.array->residence().window();
    if (window != nullptr && contains(window->section, claim.touched)) claim.kept = window->section;
    claim.ample = claim.kept.value_or(
        hull(hull(claim.touched, field.own), window != nullptr ? window->section : claim.touched));
    return claim;
  }

  template <class BoxOf>
  bool keep_all(std::span<const Claim> claims, std::size_t capacity, const BoxOf& box_of) {
    std::size_t bytes = 0;
    for (const Claim& claim : claims) bytes += bytes_of(claim, std::invoke(box_of, claim));
    if (bytes > capacity) return false;
    for (const Claim& claim : claims) means_.resident[claim.field] = std::invoke(box_of, claim);
    return true;
  }

  std::size_t bytes_of(const Claim& claim, const Section& box) const {
    return round_.fields[claim.field].bytes_of(box);
  }

  // The further the data outgrows the cache, the less a kept window saves for the room it takes.
  void allot(Room& room, std::size_t capacity) {
    std::vector<Claim> claims;
    for (std::size_t number = 0; number < touched_.size(); ++number) {
      if (room_of(number) == &room) claims.push_back(claim_of(number));
    }
    const auto tight = [](const Claim& claim) { return claim.kept.value_or(claim.touched); };
    if (keep_all(claims, capacity, &Claim::ample) || keep_all(claims, capacity, tight) ||
        keep_all(claims, capacity, &Claim::touched))
      return;
    if (room.is_elastic()) capacity = coarsened(capacity);
    double total = 0;
    for (const Claim& claim : claims) total += static_cast<double>(bytes_of(claim, claim.touched));
    const auto most_kept =
        static_cast<std::size_t>(static_cast<double>(capacity) *
                                 std::clamp(static_cast<double>(capacity) / total, 0.1, 0.7));
    std::ranges::stable_sort(claims, {}, [&](const Claim& claim) {
      return std::tuple(!is_whole_[claim.field], !claim.kept, bytes_of(claim, claim.touched));
    });
    std::size_t taken = 0;
    for (const Claim& claim : claims) {
      const std::size_t bytes = bytes_of(claim, tight(claim));
      if (taken + bytes <= (is_whole_[claim.field] ? capacity : most_kept)) {
        means_.resident[claim.field] = tight(claim);
        taken += bytes;
        continue;
      }
      const PagedArray& array = *round_.fields[claim.field].array;
      MemoryLevel::View& view = means_.windows.views[claim.field];
      view = {means_.windows.budgets.size(), 1, Axes::all(claim.touched.rank(), 1)};
      if (!array.array().needs_no_disk())
        view = {view.budget, price_of_the_disk, array.traffic().grain().page_shape()};
    }
    means_.windows.budgets.push_back(std::min(capacity - taken, most_streaming_bytes));
  }

  const Round& round_;
  Means& means_;
  std::vector<std::optional<Section>> touched_;
  std::vector<bool> is_whole_;
};

Means means_for(const Script& script, const Round& round, const PassOptions& options) {
  const Queue& queue = *script.loop(round.first_link).queue;
  Means means{std::vector<std::optional<Section>>(round.fields.size()), {}, {}};
  means.windows.views.resize(round.fields.size());
  const std::size_t bytes = Allotter(round, options, means).bytes();
  const double launch = queue.is_device()
                            ? price_of_a_device_launch
                            : price_of_a_launch * static_cast<double>(queue.threads());
  // In a small cache every kernel is a small one, however few steps a pass has.
  means.windows.launch_price = launch;
  for (const std::size_t budget : means.windows.budgets)
    means.windows.launch_price =
        std::min(means.windows.launch_price, static_cast<double>(budget) / 256);
  means.windows.carry_price = queue.is_device() ? 0.05 : 0.7;
  const std::size_t block = block_bytes_for(queue, options.block_bytes);
  if (block == 0 || bytes <= block * (options.block_bytes ? 1 : 2)) return means;
  means.processor = {{block}, {}, std::min(launch, static_cast<double>(block) / 128)};
  for (const Field& field : round.fields)
    means.processor.views.push_back({0, 1, Axes::all(field.shape.size(), 1)});
  return means;
}

class PassPlanner {
 public:
  PassPlanner(const Script& script, const Round& round, const Means& means)
      : script_(script), round_(round), means_(means), plan_{Bearings(round)} {}

  RoundPlan plan(std::size_t first_step) && {
    for (; first_step != round_.steps.size(); first_step = plan_.passes.back().parts.end_step())
      plan_.passes.push_back(pass_from(first_step));
    return std::move(plan_);
  }

 private:
  Skew skew_of(std::size_t first_step, std::size_t end_step) const {
    Skew skew(round_, plan_.bearings, first_step);
    while (skew.end_step() != end_step) skew.add();
    return skew;
  }

  Pass pass_from(std::size_t first_step) const {
    const std::size_t end_step = round_.steps.size();
    if (means_.windows.budgets.empty()) {
      Pass pass{{first_step, std::vector<Point>(end_step - first_step), uncut}};
      pass.views.resize(round_.fields.size());
      return finish(std::move(pass));
    }
    const Stretch stretch =
        choose_stretch(script_, round_, plan_.bearings, means_.windows, first_step, end_step);
    const Skew skew = skew_of(first_step, stretch.end_step);
    Pass pass{{first_step, skew.shifts(), {}, skew.seams()}};
    if (stretch.end_step != end_step)
      pass.cause =
          !stretch.blame.empty() ? stretch.blame : "more loops would leave its parts too thin";
    if (!stretch.fit && !round_.allows_plain_loops()) {
      throw NoRoom(concat("a chain cannot be cut small enough for its cache at ",
                          script_.name_of(round_.steps[first_step].link), "; raise cache_bytes"));
    }
    if (!stretch.fit) return pass;
    size_windows(pass, skew, *stretch.fit);
    return finish(std::move(pass));
  }

  // Boxes, or windows of whole pages, are worth somewhat thinner parts.
  void size_windows(Pass& pass, const Skew& skew, Fit fit) const {
    MemoryLevel level = means_.windows;
    bool waits = false;
    for (std::size_t number = 0; number < level.views.size(); ++number) {
      waits = waits || (level.views[number].budget &&
                        (level.views[number].price > 1 ||
                         !round_.fields[number].array->residence().room().bus().is_direct()));
    }
    const auto try_with = [&](const MemoryLevel& other, double tolerance) {
      const std::optional<Fit> found = fit_tiles(skew, other);
      if (!found || found->cost >= tolerance * fit.cost) return;
      level = other;
      fit = *found;
    };
    MemoryLevel other = level;
    other.rounds_to_grain = true;
    try_with(other, 1);
    other = level;
    other.has_boxes = true;
    if (waits) try_with(other, 1.5);

    pass.parts.extents = fit.extents;
    pass.has_boxes = level.has_boxes;
    pass.views.resize(round_.fields.size());
    for (std::size_t number = 0; number < pass.views.size(); ++number) {
      if (!level.views[number].budget || !skew.tracks()[number].is_touched) continue;
      Pass::View& view = pass.views[number];
      view.track = skew.tracks()[number];
      view.extents = window_extents(skew, level, number, fit.extents);
      view.box_thickness = box_thickness(skew, level, number, fit.extents);
      const std::int64_t axis = plan_.bearings.of_fields[number][0];
      if (level.rounds_to_grain && axis != Bearings::none)
        view.grain = level.views[number].grain[static_cast<std::size_t>(axis)];
    }
  }

  Pass finish(Pass pass) const {
    const std::span steps =
        std::span(round_.steps).subspan(pass.parts.first_step, pass.parts.shifts.size());
    std::vector<Flow> flows = flows_of(round_.fields, steps, ranges_of(round_, pass.parts));
    std::vector<SectionSet> dead = dead_before(round_, pass.parts.end_step());
    bool spares_a_store = false;
    for (std::size_t number = 0; number < pass.views.size(); ++number) {
      Pass::View& view = pass.views[number];
      view.flow = std::move(flows[number]);
      for (const Section& piece : view.flow.written) view.dead.add(dead[number].within(piece));
      spares_a_store = spares_a_store || !view.dead.empty();
    }
    for (const ChainStep& step : steps) {
      for (const Touch& touch : step.touches) {
        if (!is_empty(touch.box)) pass.views[touch.field].resident = means_.resident[touch.field];
      }
    }
    if (steps.size() == 1 && round_.allows_plain_loops() && !spares_a_store)
      pass.parts.extents = {};
    for (std::size_t step = pass.parts.first_step; step != pass.parts.end_step();
         step = pass.bands.back().end_step())
      pass.bands.push_back(band_from(step, pass.parts.end_step()));
    return pass;
  }

  Tiling band_from(std::size_t first_step, std::size_t end_step) const {
    if (means_.processor.budgets.empty())
      return {first_step, std::vector<Point>(end_step - first_step), uncut};
    const Stretch stretch =
        choose_stretch(script_, round_, plan_.bearings, means_.processor, first_step, end_step);
    const bool is_one_link =
        round_.steps[first_step].link == round_.steps[stretch.end_step - 1].link;
    const Skew skew = skew_of(first_step, stretch.end_step);
    return {first_step, skew.shifts(), stretch.fit && !is_one_link ? stretch.fit->extents : uncut,
            skew.seams()};
  }

  const Script& script_;
  const Round& round_;
  const Means& means_;
  RoundPlan plan_;
};

/// Equal for rounds that have the same plan.
class Signature {
 public:
  Signature(const Script& script, const Round& round, const Means& means, std::size_t first_step) {
    add(first_step, Skew::shortfall, round.allows_plain_loops(), round.fields.size(),
        round.steps.size());
    for (std::size_t number = 0; number < round.fields.size(); ++number) {
      const Field& field = round.fields[number];
      add(field.element, field.order, field.own, field.domain, field.with_ghosts(),
          field.ghosts.size(), means.resident[number].value_or(Section()), field.dead.size(),
          field.array == nullptr                              ? 0
          : field.array->residence().room().bus().is_direct() ? 1
                                                              : 2);
      for (const Section& piece : field.dead) add(piece);
      if (!means.windows.budgets.empty()) add_text(field.name());
    }
    for (const MemoryLevel* const level : {&means.windows, &means.processor}) {
      add(level->budgets.size(), level->launch_price, 100 * level->carry_price);
      for (const std::size_t budget : level->budgets) add(budget);
      for (const MemoryLevel::View& view : level->views)
        add(view.budget.value_or(SIZE_MAX), view.price, view.grain);
    }
    for (const ChainStep& step : round.steps) {
      add(step.link, step.range, step.touches.size());
      if (!means.windows.budgets.empty()) add_text(script.loop(step.link).label);
      for (const Touch& touch : step.touches) {
        add(touch.field, touch.access, touch.box);
        for (std::size_t axis = 0; axis < touch.box.rank(); ++axis)
          add(touch.along[axis], touch.first[axis], touch.last[axis]);
      }
    }
  }

  bool operator==(const Signature&) const = default;

 private:
  template <class... Values>
  void add(const Values&... values) {
    (add_one(values), ...);
  }
  void add_one(const auto& number) { numbers_.push_back(static_cast<std::int64_t>(number)); }
  void add_one(const Axes& axes) {
    add_one(axes.size());
    for (const std::size_t each : axes) add_one(each);
  }
  void add_one(const Section& box) { add(box.begin, box.end); }
  // Names are in the causes of cuts.
  void add_text(std::string_view text) { add_one(std::hash<std::string_view>()(text)); }

  std::vector<std::int64_t> numbers_;
};

struct RememberedPlans {
  Mutex mutex;
  /// The latest first.
  std::list<std::pair<Signature, std::shared_ptr<const RoundPlan>>> all;
};

}  // namespace

std::shared_ptr<const RoundPlan> plan_round(const Script& script, const Round& round,
                                            const PassOptions& options) {
  const Means means = means_for(script, round, options);
  Signature signature(script, round, means, options.first_step);
  auto& remembered = immortal<RememberedPlans>();
  std::unique_lock lock(remembered.mutex);
  for (auto known = remembered.all.begin(); known != remembered.all.end(); ++known) {
    if (known->first != signature) continue;
    remembered.all.splice(remembered.all.begin(), remembered.all, known);
    return known->second;
  }
  lock.unlock();
  auto plan =
      std::make_shared<const RoundPlan>(PassPlanner(script, round, means).plan(options.first_step));
  lock.lock();
  remembered.all.emplace_front(std::move(signature), plan);
  if (remembered.all.size() > plans_remembered) remembered.all.pop_back();
  return plan;
}

bool is_at_hand(const Script& script, std::optional<std::size_t> block_bytes) {
  std::size_t all = 0;
  std::map<const Room*, std::size_t> in_rooms;
  for (const Field& field : script.fields()) {
    all += field.bytes_of(field.own);
    if (field.array == nullptr) continue;
    const Residence& residence = field.array->residence();
    std::size_t& bytes = in_rooms[&residence.room()];
    bytes += field.bytes_of(field.own);
    if (bytes > residence.room().capacity(residence.request(0))) return false;
  }
  const std::size_t block = block_bytes_for(*script.loop(0).queue, block_bytes);
  return block == 0 || all <= block * (block_bytes ? 1 : 2);
}

std::vector<Section> ranges_of(const Round& round, const Tiling& tiling) {
  std::vector<Section> ranges;
  ranges.reserve(tiling.shifts.size());
  for (std::size_t step = tiling.first_step; step < tiling.end_step(); ++step)
    ranges.push_back(round.steps[step].range);
  return ranges;
}

void for_each_block(const Pass& pass, const Bearings& bearings, std::span<const Section> ranges,
                    const std::function<void(std::size_t, const Section&)>& launch) {
  for (const Tiling& band : pass.bands) {
    const Tiles blocks(band, bearings,
                       ranges.subspan(band.first_step - pass.parts.first_step, band.shifts.size()));
    for (std::int64_t column = 0; column < blocks.columns(); ++column) {
      for (std::int64_t row = 0; row < blocks.counts()[0]; ++row) {
        for (std::size_t step = 0; step < band.shifts.size(); ++step) {
          const Section iterations = blocks.within(step, blocks.tile(column, row));
          if (!is_empty(iterations)) launch(band.first_step + step, iterations);
        }
      }
    }
  }
}

}  // namespace larder::detail
