#include <algorithm>
#include <map>

#include <larder/ledger/merged_report.hpp>

#include "core/text.hpp"

namespace larder {
namespace {

// Ranks are added in ascending order.
class Spreading {
 public:
  void add(std::size_t rank, std::size_t value) {
    if (value > spread_.max || ranks_ == 0) spread_.max_rank = rank;
    spread_.min = ranks_++ == 0 ? value : std::min(spread_.min, value);
    spread_.max = std::max(spread_.max, value);
    if (__builtin_add_overflow(spread_.sum, value, &spread_.sum))
      throw FormatError("the sum of the reports' figures overflows");
  }

  Spread over(std::span<const Report* const> reports) const {
    Spread spread = spread_;
    if (ranks_ < reports.size()) spread.min = 0;
    if (spread.max == 0) spread.max_rank = reports.front()->rank;
    spread.mean = static_cast<double>(spread.sum) / static_cast<double>(reports.size());
    return spread;
  }

 private:
  Spread spread_;
  std::size_t ranks_ = 0;
};

void merge_shelves(std::span<const Report* const> reports, MergedReport& merged) {
  using Names = std::vector<std::string>;
  std::map<Names, PerPlace<std::array<Spreading, 3>>> all;
  for (const Report* const report : reports) {
    std::vector<Names> names;
    // JSON spells all invalid UTF-8 alike, so one report may have a path twice.
    std::map<Names, PerPlace<Usage>> own;
    for (const Report::Shelf& shelf : report->shelves) {
      names.push_back(names.empty() ? Names() : names.at(shelf.parent));
      if (names.size() > 1) names.back().push_back(shelf.name);
      for (const Where where : all_places) own[names.back()][where] += shelf.usage[where];
    }
    for (const auto& [path, usage] : own) {
      for (const Where where : all_places) {
        auto& [live, peak, count] = all[path][where];
        live.add(report->rank, usage[where].live);
        peak.add(report->rank, usage[where].peak);
        count.add(report->rank, usage[where].count);
      }
    }
  }
  for (const auto& [names, places] : all) {
    MergedReport::Shelf shelf{"", names.empty() ? "" : names.back(), names.size()};
    for (const std::string& name : names) shelf.path += (shelf.path.empty() ? "" : "/") + name;
    for (const Where where : all_places) {
      const auto& [live, peak, count] = places[where];
      shelf.places[where] = {live.over(reports), peak.over(reports), count.over(reports)};
    }
    merged.shelves.push_back(std::move(shelf));
  }
}

void merge_nodes(std::span<const Report* const> reports, MergedReport& merged) {
  std::map<std::string, std::size_t> places;
  for (const Report* const report : reports) {
    const auto [place, is_new] = places.try_emplace(report->node, merged.nodes.size());
    if (is_new) merged.nodes.push_back({report->node});
    MergedReport::Node& node = merged.nodes[place->second];
    node.ranks.push_back(report->rank);
    for (const Where where : all_places) node.usage[where] += report->shelves.at(0).usage[where];
  }
}

void merge_views(std::span<const Report* const> reports, MergedReport& merged) {
  using Key = std::tuple<std::size_t, std::string, Where>;
  std::map<Key, Spreading, std::greater<>> all;
  for (const Report* const report : reports) {
    std::map<Key, std::size_t> own;
    for (const Report::Spanning& view : report->spanning)
      own[{view.global_bytes, view.label, view.where}] = view.bytes;
    for (const auto& [key, bytes] : own) all[key].add(report->rank, bytes);
  }
  for (const auto& [key, bytes] : all) {
    const auto& [global_bytes, label, where] = key;
    merged.views.push_back({label, where, global_bytes, bytes.over(reports)});
  }
}

}  // namespace

const MergedReport::Shelf& MergedReport::shelf(std::string_view path) const {
  const auto found = std::ranges::find(shelves, path, &Shelf::path);
  if (found == shelves.end()) throw UsageError("no rank has a shelf " + detail::quote(path));
  return *found;
}

MergedReport merge_reports(std::span<const Report> reports) {
  if (reports.empty()) throw UsageError("there is no report to merge");
  std::vector<const Report*> by_rank;
  for (const Report& each : reports) by_rank.push_back(&each);
  std::ranges::sort(by_rank, {}, &Report::rank);
  if (const auto twin = std::ranges::adjacent_find(by_rank, {}, &Report::rank);
      twin != by_rank.end())
    throw UsageError(detail::concat("two of the reports to merge are of rank ", (*twin)->rank));
  MergedReport merged;
  merged.ranks = reports.size();
  merge_shelves(by_rank, merged);
  merge_nodes(by_rank, merged);
  merge_views(by_rank, merged);
  for (const Report* const each : by_rank) {
    if (!each->last_refusal.empty()) merged.refusals.emplace_back(each->rank, each->last_refusal);
  }
  return merged;
}

}  // namespace larder
