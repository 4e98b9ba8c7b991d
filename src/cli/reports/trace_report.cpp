// The trace is read twice. The first pass finds the events worth a closer look, which are each
// place's peak and the points of its timeline, and the second takes that look.

#include "cli/reports/trace_report.hpp"

#include <algorithm>
#include <map>

#include "cli/id_table.hpp"
#include "cli/reports/trace_study.hpp"
#include "cli/text_hash.hpp"
#include "core/text.hpp"
#include "ledger/failure.hpp"
#include "ledger/state.hpp"
#include "ledger/trace/trace_scanner.hpp"

namespace larder::cli {
namespace {

using detail::TraceScanner;
using Kind = detail::TraceKind;

double seconds_of(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) * 1e-9; }

// The lowest and the highest total in each of a bounded number of equal runs of a place's events.
class Outline {
 public:
  struct Point {
    std::size_t event = 0;
    std::size_t total = 0;
  };

  void add(Point point) {
    if (point.total > peak_.total) peak_ = point;
    last_ = point;
    if (count_++ % run_length_ != 0) {
      runs_.back().widen({point, point});
      return;
    }
    if (runs_.size() == most_runs) halve();
    runs_.push_back({point, point});
  }

  /// A View has got its label late, so the peak is better seen now.
  void renew_peak(Point point) {
    if (point.total == peak_.total) peak_ = point;
  }

  Point peak() const { return peak_; }

  /// The events to sample, the last one first.
  std::vector<std::size_t> events() const {
    std::vector<std::size_t> events;
    if (count_ > 0) events = {last_.event, peak_.event};
    for (const Run& run : runs_) events.insert(events.end(), {run.low.event, run.high.event});
    std::ranges::sort(events, std::greater{});
    events.erase(std::unique(events.begin(), events.end()), events.end());
    return events;
  }

 private:
  static constexpr std::size_t most_runs = 512;

  struct Run {
    Point low;
    Point high;

    void widen(const Run& later) {
      if (later.low.total < low.total) low = later.low;
      if (later.high.total > high.total) high = later.high;
    }
  };

  void halve() {
    for (std::size_t i = 0; i < most_runs / 2; ++i) {
      runs_[i] = runs_[2 * i];
      runs_[i].widen(runs_[2 * i + 1]);
    }
    runs_.resize(most_runs / 2);
    run_length_ *= 2;
  }

  std::vector<Run> runs_;
  std::size_t run_length_ = 1;
  std::size_t count_ = 0;
  Point peak_;
  Point last_;
};

// Makes the report's shelves in the order of a report, from the paths that the first pass saw.
class ShelfTree {
 public:
  void note(std::string_view path) {
    if (!index_.contains(path)) index_.emplace(path, 0);
  }

  std::vector<Report::Shelf> build() {
    std::map<std::vector<std::string_view>, std::size_t> by_names{{{}, 0}};
    for (const auto& [path, index] : index_) {
      for (auto names = names_in(path); !names.empty(); names.pop_back()) by_names[names];
    }
    std::vector<Report::Shelf> shelves;
    for (auto& [names, index] : by_names) {
      index = shelves.size();
      Report::Shelf& shelf = shelves.emplace_back();
      shelf.budget.values.fill(unlimited);
      if (names.empty()) continue;
      shelf.name = names.back();
      shelf.parent = by_names.at({names.begin(), names.end() - 1});
      shelf.depth = names.size();
    }
    for (auto& [path, index] : index_) index = by_names.at(names_in(path));
    return shelves;
  }

  std::size_t index_of(std::string_view path) const {
    const auto found = index_.find(path);
    return found != index_.end() ? found->second : 0;
  }

 private:
  static std::vector<std::string_view> names_in(std::string_view path) {
    std::vector<std::string_view> names;
    while (!path.empty() && names.size() < detail::deepest_shelf) {
      names.push_back(path.substr(0, path.find('/')));
      path.remove_prefix(std::min(path.size(), names.back().size() + 1));
    }
    return names;
  }

  ByText<std::size_t> index_;
};

struct Survey {
  std::size_t events = 0;
  PerPlace<Outline> outlines;
  ShelfTree shelves;
  std::size_t last_refusal = 0;
  std::string shortfall;
};

// A free without its allocation is passed over: a trace can begin in the middle of a run.
Survey survey_trace(const std::filesystem::path& path) {
  Survey survey;
  TraceScanner scanner(path);
  IdTable<std::pair<Where, std::size_t>> live;
  PerPlace<std::size_t> totals;
  for (; const TraceScanner::Event* const event = scanner.next(); ++survey.events) {
    Where where = event->where;
    if (event->kind == Kind::allocate) {
      if (!live.add(event->id, {where, event->bytes}))
        scanner.reject(event->offset, "its id is in use");
      totals[where] += event->bytes;
      if (totals[where] > detail::largest_size) scanner.reject(event->offset, "the sizes overflow");
      survey.shelves.note(event->shelf);
    } else if (const auto gone =
                   event->kind == Kind::free ? live.remove(event->id) : std::nullopt) {
      where = gone->first;
      totals[where] -= gone->second;
    } else {
      if (event->kind == Kind::refuse) survey.last_refusal = survey.events;
      if (event->kind == Kind::relabel) {
        survey.shelves.note(event->shelf);
        survey.outlines[where].renew_peak({survey.events, totals[where]});
      }
      continue;
    }
    survey.outlines[where].add({survey.events, totals[where]});
  }
  if (!scanner.complete()) survey.shortfall = scanner.shortfall();
  return survey;
}

class Retelling {
 public:
  Retelling(Survey& survey, std::uint32_t version) : survey_(survey), study_(version) {
    report_.shelves = survey.shelves.build();
    for (const Where where : all_places) samples_[where] = survey.outlines[where].events();
  }

  void take(const TraceScanner::Event& event, std::size_t number) {
    report_.seconds = std::max(report_.seconds, seconds_of(event.nanoseconds));
    if (event.kind == Kind::allocate) {
      open(event);
      look(event.where, number);
    } else if (event.kind == Kind::free) {
      if (const auto held = live_.remove(event.id)) {
        study_.free(event, held->known, *held->view);
        look(close(*held), number);
      }
    } else if (event.kind == Kind::relabel) {
      relabel(event);
      look(event.where, number);
    } else if (event.kind != Kind::refuse) {
      study_.take(event);
    } else if (number == survey_.last_refusal) {
      note_failure(detail::refused_memory);
      report_.last_refusal = detail::concat("cannot allocate ", format_size(event.bytes), " (",
                                            event.bytes, " bytes) of ", name_of(event.where),
                                            " memory for ", detail::quote(event.label), '.');
    }
  }

  Report finish() {
    for (const Where where : all_places) {
      Report::Place& place = report_.places[where];
      list_largest(where, place.live, report_.sites[where].live);
      if (!place.timeline.empty()) place.timeline.push_back(moment(where));
    }
    if (!survey_.shortfall.empty()) note_failure("the trace broke off");
    study_.conclude(report_, survey_.shortfall.empty());
    return std::move(report_);
  }

 private:
  struct Held {
    Where where;
    std::unique_ptr<Report::View> view;
    TraceStudy::Known known;
  };

  void note_failure(std::string_view cause) {
    report_.failure.cause = cause;
    report_.failure.seconds = report_.seconds;
    for (const Where where : all_places) {
      list_largest(where, report_.failure.views[where], report_.sites[where].at_failure);
      report_.failure.live[where] = report_.shelves.front().usage[where].live;
    }
  }

  template <class Change>
  void up_from(std::size_t shelf, Where where, const Change& change) {
    for (; shelf != 0; shelf = report_.shelves[shelf].parent) {
      change(report_.shelves[shelf].usage[where]);
    }
    change(report_.shelves.front().usage[where]);
  }

  void open(const TraceScanner::Event& event) {
    shelve(
        event.id,
        {event.where,
         std::make_unique<Report::View>(Report::View{.label = detail::shorten(event.label),
                                                     .type = detail::printable(event.type),
                                                     .extents = {},
                                                     .region = detail::shorten(event.region),
                                                     .shelf = survey_.shelves.index_of(event.shelf),
                                                     .bytes = event.bytes}),
         study_.allocate(event)});
  }

  void shelve(std::uint64_t id, Held held) {
    up_from(held.view->shelf, held.where, [&](Usage& usage) {
      usage.live += held.view->bytes;
      usage.peak = std::max(usage.peak, usage.live);
      ++usage.count;
    });
    live_.add(id, std::move(held));
  }

  void relabel(const TraceScanner::Event& event) {
    std::optional<Held> held = live_.remove(event.id);
    if (!held) return;
    close(*held);
    held->view->label = detail::shorten(event.label);
    held->view->shelf = survey_.shelves.index_of(event.shelf);
    study_.relabel(event, held->known, *held->view);
    shelve(event.id, std::move(*held));
  }

  Where close(const Held& held) {
    up_from(held.view->shelf, held.where, [&](Usage& usage) {
      usage.live -= held.view->bytes;
      --usage.count;
    });
    return held.where;
  }

  void look(Where where, std::size_t number) {
    if (samples_[where].empty() || samples_[where].back() != number) return;
    samples_[where].pop_back();
    Report::Place& place = report_.places[where];
    place.timeline.push_back(moment(where));
    if (number != survey_.outlines[where].peak().event) return;
    place.peak_seconds = report_.seconds;
    list_largest(where, place.at_peak, report_.sites[where].at_peak);
    for (Report::Shelf& shelf : report_.shelves) shelf.at_peak[where] = shelf.usage[where].live;
  }

  Report::Moment moment(Where where) const {
    constexpr std::size_t most_bands = 12;
    Report::Moment now{report_.seconds, report_.shelves.front().usage[where].live, {}};
    for (std::size_t i = 1; i < report_.shelves.size(); ++i) {
      const std::size_t bytes = report_.shelves[i].usage[where].live;
      if (report_.shelves[i].depth == 1 && bytes > 0) now.bands.push_back({i, bytes});
    }
    std::ranges::sort(now.bands, [](const Report::Band& a, const Report::Band& b) {
      return std::tie(b.bytes, a.shelf) < std::tie(a.bytes, b.shelf);
    });
    now.bands.resize(std::min(now.bands.size(), most_bands));
    now.bands.shrink_to_fit();
    return now;
  }

  void list_largest(Where where, std::vector<Report::View>& views,
                    std::vector<CallSite>& sites) const {
    std::vector<const Held*> all;
    live_.for_each([&](const Held& held) {
      if (held.where == where) all.push_back(&held);
    });
    const auto end = all.begin() + std::min<std::ptrdiff_t>(detail::listed_views, std::ssize(all));
    std::partial_sort(all.begin(), end, all.end(), [](const Held* a, const Held* b) {
      return std::tie(b->view->bytes, a->view->label) < std::tie(a->view->bytes, b->view->label);
    });
    views.clear();
    sites.clear();
    for (const Held* const held : std::span(all.begin(), end)) {
      views.push_back(*held->view);
      sites.push_back(detail::names_of(held->known.site));
    }
  }

  const Survey& survey_;
  TraceStudy study_;
  Report report_;
  IdTable<Held> live_;
  PerPlace<std::vector<std::size_t>> samples_;
};

}  // namespace

TraceReport report_of_trace(const std::filesystem::path& path) {
  Survey survey = survey_trace(path);
  TraceScanner scanner(path);
  Retelling retelling(survey, scanner.version());
  // The trace of a running program has grown since the first pass.
  for (std::size_t number = 0; number < survey.events; ++number) {
    const TraceScanner::Event* const event = scanner.next();
    if (event == nullptr) break;
    retelling.take(*event, number);
  }
  TraceReport retold{retelling.finish(), survey.shortfall};
  retold.report.rank = scanner.rank();
  return retold;
}

}  // namespace larder::cli
