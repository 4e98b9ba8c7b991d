#include "cli/reports/label_counts.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace larder::cli {

LabelCounts::Count& LabelCounts::note_allocation(std::string_view label, Where where,
                                                 std::size_t bytes) {
  ByText<Count>& counts = counts_[where];
  auto found = counts.find(label);
  if (found == counts.end()) {
    if (counts.size() >= 2 * kept_[where] + spare_labels) forget_rare(where);
    found = counts.emplace(label, Count{.last_bytes = bytes}).first;
  }
  Count& count = found->second;
  ++count.allocations;
  count.resizes += std::exchange(count.last_bytes, bytes) != bytes ? 1 : 0;
  count.largest = std::max(count.largest, bytes);
  count.most_live = std::max(count.most_live, ++count.live);
  return count;
}

void LabelCounts::forget_rare(Where where) {
  std::vector<std::size_t> idle;
  for (const auto& [label, count] : counts_[where]) {
    if (count.live == 0) idle.push_back(count.reallocations());
  }
  if (idle.size() > spare_labels / 2) {
    const auto last_kept = idle.begin() + spare_labels / 2;
    std::ranges::nth_element(idle, last_kept, std::greater{});
    std::erase_if(counts_[where], [&](const auto& each) {
      return each.second.live == 0 && each.second.reallocations() <= *last_kept;
    });
    exact_ = false;
  }
  kept_[where] = counts_[where].size();
}

std::vector<LabelCounts::Line> LabelCounts::most_reallocated(std::size_t most) const {
  std::vector<Line> lines;
  for (const Where where : all_places) {
    for (const auto& [label, count] : counts_[where]) {
      if (count.reallocations() > 0) lines.push_back({label, where, count});
    }
  }
  std::ranges::sort(lines, [](const Line& a, const Line& b) {
    return std::tuple(b.count.reallocations(), b.count.largest, std::string_view(a.label)) <
           std::tuple(a.count.reallocations(), a.count.largest, std::string_view(b.label));
  });
  lines.resize(std::min(most, lines.size()));
  return lines;
}

}  // namespace larder::cli
