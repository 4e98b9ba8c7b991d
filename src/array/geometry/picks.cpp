#include "array/geometry/picks.hpp"

#include <cstring>
#include <map>

#include <larder/core/error.hpp>

namespace larder::detail {
namespace {

// A place in a layout, and the place of its value.
struct PickOffsets {
  std::size_t stored = 0;
  std::ptrdiff_t value = 0;
};

// One pick's indices on one page.
struct PickLoop {
  std::size_t count = 0;
  PickOffsets step{};  // With a list, `stored` only says how it nests among the others.
  std::vector<PickOffsets> listed{};
};

template <class Visit>
void run_pick_loops(std::span<const PickLoop> loops, PickOffsets at, const Visit& visit) {
  if (loops.empty()) return visit(at);
  const PickLoop& loop = loops.front();
  const auto inner = [&](PickOffsets next) {
    loops.size() == 1 ? visit(next) : run_pick_loops(loops.subspan(1), next, visit);
  };
  for (const PickOffsets each : loop.listed)
    inner({at.stored + each.stored, at.value + each.value});
  for (std::size_t i = 0; loop.listed.empty() && i < loop.count; ++i) {
    inner({at.stored + i * loop.step.stored,
           at.value + static_cast<std::ptrdiff_t>(i) * loop.step.value});
  }
}

// A copy of a known size is one instruction, and not a call.
void copy_piece(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else {
    std::memcpy(to, from, bytes);
  }
}

bool is_in_bounds(const Pick& pick, const Axes& shape) {
  if (pick.listed.empty()) {
    if (pick.axes.size() != 1 || pick.step == 0) return false;
    const std::size_t extent = shape[pick.axes[0]];
    return pick.count == 0 ||
           (pick.first < extent && pick.count - 1 <= (extent - 1 - pick.first) / pick.step);
  }
  if (pick.listed.size() != pick.axes.size()) return false;
  for (std::size_t k = 0; k < pick.axes.size(); ++k) {
    const auto is_inside = [extent = shape[pick.axes[k]]](std::int64_t index) {
      return static_cast<std::size_t>(index) < extent;
    };
    if (pick.listed[k].size() != pick.count || !std::ranges::all_of(pick.listed[k], is_inside))
      return false;
  }
  return true;
}

}  // namespace

PickedElements::PickedElements(const Grid& grid, std::vector<Pick> picks, Run member,
                               std::byte* values)
    : grid_(grid), picks_(std::move(picks)), member_(member), values_(values) {
  std::vector<std::size_t> named;
  for (const Pick& pick : picks_) named.insert(named.end(), pick.axes.begin(), pick.axes.end());
  if (!std::ranges::is_permutation(named, c_order(grid.rank())))
    throw UsageError("the indices must name each axis of the array once");
  if (member.begin >= member.end || member.end > grid.element())
    throw UsageError("the field is not within the array's elements");
  for (const Pick& pick : picks_) {
    if (!is_in_bounds(pick, grid.shape())) throw UsageError("an index is out of bounds");
    groups_.push_back(pick.listed.empty() ? group_steps(pick) : group_points(pick));
  }
}

std::vector<PickedElements::Group> PickedElements::group_steps(const Pick& pick) const {
  const std::size_t width = grid_.page_shape()[pick.axes[0]];
  std::vector<Group> groups;
  for (std::size_t place = 0; place < pick.count; place = groups.back().places.end) {
    const std::size_t index = pick.first + place * pick.step;
    const std::size_t more =
        std::min((width - 1 - index % width) / pick.step, pick.count - 1 - place);
    groups.push_back({{{index}, {index + more * pick.step + 1}}, {place, place + more + 1}});
  }
  return groups;
}

std::vector<PickedElements::Group> PickedElements::group_points(const Pick& pick) const {
  const std::size_t rank = pick.axes.size();
  std::map<std::size_t, Group> by_cell;
  auto last = by_cell.end();
  for (std::size_t place = 0; place < pick.count; ++place) {
    const auto index = [&](std::size_t k) {
      return static_cast<std::size_t>(pick.listed[k][place]);
    };
    std::size_t cell = 0;
    for (std::size_t k = 0; k < rank; ++k)
      cell = cell * grid_.counts()[pick.axes[k]] + index(k) / grid_.page_shape()[pick.axes[k]];
    if (last == by_cell.end() || last->first != cell) last = by_cell.try_emplace(cell).first;
    Group& group = last->second;
    if (group.listed.empty()) group.hull = {Axes::all(rank, SIZE_MAX), Axes::all(rank, 0)};
    group.listed.push_back(place);
    for (std::size_t k = 0; k < rank; ++k) {
      group.hull.begin[k] = std::min(group.hull.begin[k], index(k));
      group.hull.end[k] = std::max(group.hull.end[k], index(k) + 1);
    }
  }
  std::vector<Group> groups;
  groups.reserve(by_cell.size());
  for (auto& each : by_cell) groups.push_back(std::move(each.second));
  return groups;
}

std::size_t PickedElements::bytes() const {
  std::size_t all = member_.size();
  for (const Pick& pick : picks_) all *= pick.count;
  return all;
}

std::size_t PickedElements::part_count() const {
  std::size_t all = 1;
  for (const std::vector<Group>& groups : groups_) all *= groups.size();
  return all;
}

PickedElements::Part PickedElements::part(std::size_t n) const {
  Part found{0, grid_.whole(), Axes::all(picks_.size(), 0)};
  for (std::size_t i = picks_.size(); i-- > 0; n /= groups_[i].size()) {
    found.groups[i] = n % groups_[i].size();
    const Section& hull = groups_[i][found.groups[i]].hull;
    for (std::size_t k = 0; k < hull.rank(); ++k) {
      found.hull.begin[picks_[i].axes[k]] = hull.begin[k];
      found.hull.end[picks_[i].axes[k]] = hull.end[k];
    }
  }
  found.page = grid_.page_at(grid_.cell_holding(found.hull.begin));
  return found;
}

std::optional<StridedSpan> PickedElements::as_box(const Part& part) const {
  if (member_.size() != grid_.element()) return std::nullopt;
  StridedSpan box({part.hull, Axes::all(grid_.rank(), 0), grid_.element()}, values_);
  for (std::size_t i = 0; i < picks_.size(); ++i) {
    const Pick& pick = picks_[i];
    if (!pick.listed.empty() || pick.step != 1 || pick.stride < 0) return std::nullopt;
    box.strides[pick.axes[0]] = static_cast<std::size_t>(pick.stride);
    box.data += groups_[i][part.groups[i]].places.begin * box.strides[pick.axes[0]];
  }
  return box;
}

// Calls `visit` with an offset in the layout, the values that belong there, and their bytes.
template <class Visit>
void PickedElements::each_piece(const Part& part, const StridedBox& layout,
                                const Visit& visit) const {
  PickOffsets start{layout.offset_of(part.hull.begin) + member_.begin};
  std::vector<PickLoop> loops;
  for (std::size_t i = 0; i < picks_.size(); ++i) {
    const Pick& pick = picks_[i];
    const Group& group = groups_[i][part.groups[i]];
    const std::size_t stride = layout.strides[pick.axes[0]];
    if (pick.listed.empty()) {
      start.value += static_cast<std::ptrdiff_t>(group.places.begin) * pick.stride;
      if (group.places.size() > 1)
        loops.push_back({group.places.size(), {pick.step * stride, pick.stride}});
      continue;
    }
    PickLoop& loop = loops.emplace_back(PickLoop{group.listed.size(), {stride}});
    loop.listed.reserve(loop.count);
    for (const std::size_t place : group.listed) {
      PickOffsets at{0, static_cast<std::ptrdiff_t>(place) * pick.stride};
      for (std::size_t k = 0; k < pick.axes.size(); ++k) {
        at.stored += (static_cast<std::size_t>(pick.listed[k][place]) - group.hull.begin[k]) *
                     layout.strides[pick.axes[k]];
      }
      loop.listed.push_back(at);
    }
  }
  std::ranges::sort(loops, std::greater(), [](const PickLoop& loop) { return loop.step.stored; });
  std::size_t bytes = member_.size();
  for (; !loops.empty() && loops.back().listed.empty() && loops.back().step.stored == bytes &&
         loops.back().step.value == static_cast<std::ptrdiff_t>(bytes);
       loops.pop_back()) {
    bytes *= loops.back().count;
  }
  run_pick_loops(loops, start,
                 [&, bytes](PickOffsets at) { visit(at.stored, values_ + at.value, bytes); });
}

std::vector<Run> PickedElements::runs_in(const Part& part, const StridedBox& layout) const {
  std::size_t count = 1;
  for (std::size_t i = 0; i < picks_.size(); ++i) {
    const Group& group = groups_[i][part.groups[i]];
    count *= group.places.size() + group.listed.size();
  }
  std::vector<Run> runs;
  runs.reserve(std::min(count, part.hull.size()));
  each_piece(part, layout, [&](std::size_t at, const std::byte* /*value*/, std::size_t bytes) {
    if (!runs.empty() && runs.back().end == at) {
      runs.back().end += bytes;
    } else {
      runs.push_back({at, at + bytes});
    }
  });
  if (!std::ranges::is_sorted(runs, {}, &Run::begin)) std::ranges::sort(runs, {}, &Run::begin);
  std::size_t last = 0;
  for (const Run run : runs) {
    if (run.begin > runs[last].end) runs[++last] = run;
    runs[last].end = std::max(runs[last].end, run.end);
  }
  runs.resize(last + 1);
  return runs;
}

void PickedElements::gather(const Part& part, const StridedSpan& from) const {
  each_piece(part, from, [data = from.data](std::size_t at, std::byte* value, std::size_t bytes) {
    copy_piece(value, data + at, bytes);
  });
}

void PickedElements::scatter(const Part& part, const StridedSpan& to) const {
  each_piece(part, to, [data = to.data](std::size_t at, const std::byte* value, std::size_t bytes) {
    copy_piece(data + at, value, bytes);
  });
}

}  // namespace larder::detail
