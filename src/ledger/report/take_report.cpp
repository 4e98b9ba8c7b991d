// Copies the ledger's state into a Report.

#include <algorithm>
#include <set>

#include <larder/ledger/report.hpp>

#include "core/immortal.hpp"
#include "core/system/fork.hpp"
#include "core/system/system.hpp"
#include "core/text.hpp"
#include "ledger/findings/sites.hpp"
#include "ledger/findings/watch.hpp"
#include "ledger/report/render.hpp"
#include "ledger/run.hpp"
#include "ledger/state.hpp"
#include "ledger/stock_views.hpp"

namespace larder {
namespace {

using namespace detail;

struct Sections {
  Mutex mutex;
  std::vector<ReportSection> all;
};

// Needs the state drained.
class Copier {
 public:
  Copier(LedgerState& state, Report& report) : state_(state), report_(report) {}

  void copy() {
    now_ = precise_time();
    report_.seconds = seconds(now_);
    report_.last_refusal = state_.last_refusal;
    report_.failure.cause = state_.failure.cause;
    report_.failure.seconds = seconds(state_.failure.time);
    copy_shelves();
    for (const Where where : all_places) {
      copy_views(where);
      copy_failure(where);
      copy_timeline(where);
    }
  }

  /// Needs the locks free.
  void name_sites() const {
    for (const auto& [names, site] : sites_) *names = names_of(site);
  }

 private:
  double seconds(std::int64_t time) const {
    return static_cast<double>(std::max<std::int64_t>(time - state_.start, 0)) * 1e-9;
  }

  void copy_shelves() {
    for (std::vector<const ShelfNode*> left{&state_.root()}; !left.empty();) {
      const ShelfNode& node = *left.back();
      left.pop_back();
      Report::Shelf shelf{.name = node.name,
                          .parent = node.parent != nullptr ? index_.at(node.parent) : 0,
                          .depth = node.depth};
      for (const Where where : all_places) {
        const Tally& tally = node.tally[where];
        shelf.usage[where] = {.live = tally.granted, .peak = tally.peak, .count = tally.count};
        shelf.budget[where] = tally.budget;
      }
      index_[&node] = report_.shelves.size();
      report_.shelves.push_back(std::move(shelf));
      for (auto child = node.children.rbegin(); child != node.children.rend(); ++child) {
        left.push_back(child->second);
      }
    }
  }

  void list_largest(std::vector<const Holding*> holdings, std::vector<Report::View>& views,
                    std::vector<CallSite>& sites) {
    keep_largest(holdings);
    views.reserve(holdings.size());
    sites.resize(holdings.size());
    for (const Holding* const held : holdings) {
      views.push_back({.label = held->label,
                       .type = type_name(held->element),
                       .extents = held->extents,
                       .region = held->region != nullptr ? *held->region : "",
                       .shelf = index_.at(held->account->shelf),
                       .bytes = held->bytes});
      if (held->site != nullptr) sites_.emplace_back(&sites[views.size() - 1], held->site);
    }
  }

  void copy_failure(Where where) {
    std::vector<const Holding*> holdings;
    for (const Holding& held : state_.failure.largest[where]) holdings.push_back(&held);
    list_largest(std::move(holdings), report_.failure.views[where],
                 report_.sites[where].at_failure);
    report_.failure.live[where] = state_.failure.live[where];
  }

  void copy_views(Where where) {
    const std::uint64_t peak_number = state_.peaks[where].number;
    const auto at_peak_on = [&](const ShelfNode* shelf) -> std::size_t& {
      return report_.shelves[index_.at(shelf)].at_peak[where];
    };
    std::vector<const Holding*> live;
    std::vector<const Holding*> at_peak;
    for (const Shard& shard : state_.shards) {
      for (const Entry* entry = shard.live; entry != nullptr; entry = entry->next) {
        if (entry->where != where) continue;
        live.push_back(entry);
        if (entry->peak_number == peak_number) continue;
        at_peak.push_back(entry);
        at_peak_on(entry->account->shelf) += entry->bytes;
      }
      for (const auto& [shelf, account] : shard.accounts) {
        const Account::Line& line = account.lines[where];
        if (line.peak_number == peak_number) at_peak_on(shelf) += line.left_since_peak;
      }
      if (shard.departed[where].peak_number != peak_number) continue;
      for (const Holding& held : shard.departed[where].heap) at_peak.push_back(&held);
    }
    for (std::size_t i = report_.shelves.size() - 1; i > 0; --i) {
      report_.shelves[report_.shelves[i].parent].at_peak[where] +=
          report_.shelves[i].at_peak[where];
    }
    std::set<const Holding*> spanning;
    for (const auto* const holdings : {&live, &at_peak}) {
      for (const Holding* const held : *holdings) {
        if (held->global_bytes != 0 && spanning.size() < listed_views &&
            spanning.insert(held).second)
          report_.spanning.push_back({held->label, where, held->bytes, held->global_bytes});
      }
    }
    list_largest(std::move(live), report_.places[where].live, report_.sites[where].live);
    list_largest(std::move(at_peak), report_.places[where].at_peak, report_.sites[where].at_peak);
  }

  Report::Moment moment(const Timeline::Sample& sample) const {
    Report::Moment moment{.seconds = seconds(sample.time), .total = sample.total, .bands = {}};
    for (const auto& [shelf, bytes] : sample.bands)
      moment.bands.push_back({index_.at(shelf), bytes});
    return moment;
  }

  void copy_timeline(Where where) {
    const std::size_t peak = state_.root().tally[where].peak;
    if (peak == 0) return;
    Report::Place& place = report_.places[where];
    for (const Timeline::Sample& sample : state_.timeline.samples(where)) {
      place.timeline.push_back(moment(sample));
    }
    place.peak_seconds = seconds(state_.peaks[where].time);
    Report::Moment top{.seconds = place.peak_seconds, .total = peak, .bands = {}};
    for (std::size_t i = 0; i < report_.shelves.size(); ++i) {
      const Report::Shelf& shelf = report_.shelves[i];
      if (shelf.depth == 1 && shelf.at_peak[where] > 0)
        top.bands.push_back({i, shelf.at_peak[where]});
    }
    const auto later =
        std::ranges::upper_bound(place.timeline, top.seconds, {}, &Report::Moment::seconds);
    place.timeline.insert(later, std::move(top));
    place.timeline.push_back(moment(Timeline::sample(state_, where, now_)));
  }

  LedgerState& state_;
  Report& report_;
  std::int64_t now_ = 0;
  std::vector<std::pair<CallSite*, const Site*>> sites_;
  std::unordered_map<const ShelfNode*, std::size_t> index_;
};

Report::Memory reconcile_host(const Report& report, std::size_t resident_at_start) {
  Report::Memory memory{.name = "host",
                        .capacity = host_memory().capacity(),
                        .used = resident_bytes(),
                        .context = resident_at_start};
  const bool has_device = !report.memories.empty() || is_present(Presence::device_memory);
  for (const Where where : all_places) {
    const bool on_device = has_device && (where == Where::device || where == Where::unified);
    if (!on_device) memory.live += report.shelves.front().usage[where].live;
  }
  for (const Report::Pool& pool : report.pools) {
    if (!pool.in_host_memory) continue;
    memory.idle += pool.stats.reserved - pool.stats.live;
    if (!ledger_enabled) memory.live += pool.stats.live;
  }
  return memory;
}

void add_sections(Report& report, const LedgerState& state) {
  auto& sections = immortal<Sections>();
  std::unique_lock lock(sections.mutex);
  const std::vector<ReportSection> registered = sections.all;
  lock.unlock();
  for (const ReportSection section : registered) section(report);
  report.memories.push_back(reconcile_host(report, state.resident_at_start));
}

}  // namespace

void detail::add_report_section(ReportSection section) {
  auto& sections = immortal<Sections>();
  const std::scoped_lock lock(sections.mutex);
  sections.all.push_back(section);
}

Report take_report() { return detail::take_report({}); }

Report detail::take_report(ReportParts parts) {
  Report report;
  report.rank = process_rank();
  report.node = node_name();
  LedgerState& state = ledger_state();
  Copier copier(state, report);
  {
    const std::scoped_lock lock(state.mutex);
    const Drained drained(state);
    copier.copy();
  }
  if (parts.has_sections) add_sections(report, state);
  if (parts.has_names) {
    copier.name_sites();
    add_watched_findings(report);
  }
  return report;
}

}  // namespace larder
