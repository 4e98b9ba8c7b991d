#include <algorithm>
#include <iomanip>
#include <map>

#include <larder/ledger/detail/entry.hpp>

#include "core/text.hpp"
#include "ledger/failure.hpp"
#include "ledger/findings/patterns.hpp"
#include "ledger/findings/sites.hpp"
#include "ledger/findings/wording.hpp"
#include "ledger/report/render.hpp"
#include "ledger/state.hpp"

namespace larder::detail {
namespace {

constexpr std::size_t listed_at_peak = 10;
constexpr std::size_t listed_findings = 30;

std::string format_seconds(double seconds) {
  return concat(std::fixed, std::setprecision(3), seconds, " s");
}

std::string place_section(const Report& report, Where where) {
  std::vector<Row> rows{{"shelf", "live", "peak", "at the peak", "count", "budget"}};
  for (const Report::Shelf& shelf : report.shelves) {
    const Usage& usage = shelf.usage[where];
    const bool has_budget = shelf.budget[where] != unlimited;
    if (usage.peak == 0 && usage.count == 0 && (!has_budget || shelf.depth > 1)) continue;
    rows.push_back(
        {std::string(2 * shelf.depth, ' ') + (shelf.depth == 0 ? "(all)" : printable(shelf.name)),
         format_size(usage.live), format_size(usage.peak), format_size(shelf.at_peak[where]),
         concat(usage.count), has_budget ? format_size(shelf.budget[where]) : "-"});
  }
  const Report::Place& place = report.places[where];
  std::string text = concat("\nShelves in ", name_of(where), " memory\n", table(rows));
  if (place.at_peak.empty()) return text;
  text += concat("Largest at the peak, ", format_seconds(place.peak_seconds), " into the run\n",
                 view_lines(report, views_at(report, where, When::peak), listed_at_peak), '\n');
  if (report.failure.views[where].empty()) return text;
  return concat(text, "Live when ", printable(report.failure.cause), ", ",
                format_seconds(report.failure.seconds),
                " into the run: ", format_size(report.failure.live[where]), '\n',
                view_lines(report, views_at(report, where, When::failure), listed_at_peak), '\n');
}

std::string findings_section(const Report& report) {
  if (!report.sought_findings)
    return ledger_enabled ? "\nFindings were not sought; LARDER_FINDINGS=on does that.\n" : "";
  if (report.findings.empty()) return "\nNo findings.\n";
  return "\nFindings, the worst first\n" + finding_lines(report.findings, listed_findings) + '\n';
}

std::string view_line(const Report& report, const SitedView& view, std::size_t count) {
  std::string text = concat(std::setw(11), format_size(view.bytes), "  ", quote(view.label));
  if (count > 1) text += concat(", ", count, " of them");
  if (!view.type.empty()) text += ", " + view.type;
  if (!view.extents.empty()) text += concat('[', format_extents(view.extents), ']');
  if (view.shelf != 0) text += ", on " + quote(report.path(view.shelf));
  if (!view.region.empty()) text += ", made in " + quote(view.region);
  if (view.site.is_known()) text += ", by " + describe(view.site);
  return text;
}

// What they do not share is left out.
void merge_into(SitedView& sum, const SitedView& view) {
  sum.bytes += view.bytes;
  if (sum.label != view.label) sum.label = pattern_of(view.label);
  if (sum.type != view.type) sum.type.clear();
  if (sum.extents != view.extents) sum.extents.clear();
  if (sum.shelf != view.shelf) sum.shelf = 0;
  if (sum.region != view.region) sum.region.clear();
  if (!sum.site.is_known()) sum.site = view.site;
}

std::string pool_section(const Report& report) {
  std::vector<Row> rows{
      {"pool", "live", "idle", "reserved", "peak reserved", "slabs taken", "waits"}};
  for (const auto& [name, in_host_memory, stats] : report.pools) {
    rows.push_back({name, format_size(stats.live), format_size(stats.reserved - stats.live),
                    format_size(stats.reserved), format_size(stats.peak_reserved),
                    concat(stats.upstream_allocations), concat(stats.waits)});
  }
  return report.pools.empty() ? "" : "\nPools\n" + table(rows);
}

std::string memory_section(const Report& report) {
  std::vector<Row> rows{{"memory", "capacity", "used", "= live", "+ idle", "+ context",
                         "+ stack reserve", "+ unexplained"}};
  std::string notes;
  for (const Report::Memory& memory : report.memories) {
    const std::int64_t rest = memory.unexplained();
    rows.push_back({memory.name, format_size(memory.capacity), format_size(memory.used),
                    format_size(memory.live), format_size(memory.idle), format_size(memory.context),
                    format_size(memory.stack_reserve),
                    (rest < 0 ? "-" : "") + format_size(static_cast<std::size_t>(std::abs(rest)))});
    if (memory.stack_kernel.empty()) continue;
    notes += concat("  The kernel ", quote(memory.stack_kernel), " raised the stack reserve of ",
                    memory.name, ".\n");
  }
  return report.memories.empty() ? "" : "\nBy the system's count\n" + table(rows) + notes;
}

std::string packing_section(const PackingStats& work) {
  if (work.bytes_in == 0 && work.passed_on == 0) return "";
  return "\nPacked tiers\n" +
         table({{"packed", "into", "ratio", "passed on", "packing", "unpacking"},
                {format_size(work.bytes_in), format_size(work.bytes_out),
                 concat(std::setprecision(3), work.ratio()), concat(work.passed_on),
                 format_seconds(work.pack_seconds), format_seconds(work.unpack_seconds)}});
}

std::string paged_section(const Report& report) {
  std::vector<Row> rows{
      {"View", "pages", "frames", "hits", "misses", "evictions", "read", "written", "stalled"}};
  for (const auto& [name, page_bytes, pages, frames, stats] : report.paged) {
    rows.push_back({printable(name), concat(pages, " x ", format_size(page_bytes)), concat(frames),
                    concat(stats.hits), concat(stats.misses), concat(stats.evictions),
                    format_size(stats.bytes_read), format_size(stats.bytes_written),
                    format_seconds(stats.stall_seconds)});
  }
  std::string advice;
  for (std::size_t i = 0; i < std::min(report.paged.size(), report.decoding.size()); ++i) {
    const auto& [decoded, shape] = report.decoding[i];
    if (shape.empty()) continue;
    advice += concat(quote(report.paged[i].name), " decoded ", format_size(decoded), " to read ",
                     format_size(report.paged[i].stats.bytes_read), "; store it in pages of ",
                     format_extents(shape), ".\n");
  }
  return report.paged.empty() ? "" : "\nPaged Views\n" + table(rows) + advice;
}

std::string spanning_section(const Report& report) {
  std::vector<Row> rows{{"View", "here", "on all ranks"}};
  for (const Report::Spanning& view : report.spanning)
    rows.push_back(
        {printable(view.label), format_size(view.bytes), format_size(view.global_bytes)});
  return report.spanning.empty() ? "" : "\nViews that span the ranks\n" + table(rows);
}

}  // namespace

std::string table(const std::vector<Row>& rows) {
  constexpr std::size_t widest = 48;
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(row[i].size(), widest));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line = "  ";
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], row[i].size()), ' ');
      line += i == 0 ? row[i] + padding : concat("  ", padding, row[i]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

// A few alike, such as u1 and u2, are clearer by their own names.
std::string view_lines(const Report& report, const std::vector<SitedView>& views,
                       std::size_t most) {
  constexpr std::size_t least_group = 4;
  std::map<std::string, std::vector<const SitedView*>> by_pattern;
  for (const SitedView& view : views) by_pattern[pattern_of(view.label)].push_back(&view);
  std::vector<std::pair<SitedView, std::size_t>> lines;
  for (const auto& [pattern, alike] : by_pattern) {
    for (const SitedView* const view : alike) {
      if (alike.size() < least_group || view == alike.front()) {
        lines.emplace_back(*view, 0);
      } else {
        merge_into(lines.back().first, *view);
      }
      ++lines.back().second;
    }
  }
  std::ranges::sort(lines, {}, [](const auto& line) {
    return std::pair(~line.first.bytes, std::string_view(line.first.label));
  });
  std::string text;
  for (std::size_t i = 0; i < std::min(most, lines.size()); ++i)
    text += (i == 0 ? "" : "\n") + view_line(report, lines[i].first, lines[i].second);
  return lines.size() > most || views.size() == listed_views ? text + "\n  and smaller ones" : text;
}

std::string render_text(const Report& report) {
  std::string text = concat("Memory report after ", format_seconds(report.seconds), '\n');
  if (!ledger_enabled && !report.memories.empty())
    text += "This build has no ledger (Larder_ENABLE_LEDGER=OFF).\n";
  if (!report.last_refusal.empty()) text += "\nOut of memory: " + report.last_refusal + '\n';
  if (!report.failure.cause.empty() && report.failure.cause != refused_memory)
    text += "\nThe run failed: " + printable(report.failure.cause) + ".\n";
  text += findings_section(report);
  for (const Where where : all_places) {
    const Usage& total = report.shelves.front().usage[where];
    if (total.peak > 0 || total.count > 0) text += place_section(report, where);
  }
  return text + pool_section(report) + memory_section(report) + paged_section(report) +
         packing_section(report.packing) + spanning_section(report);
}

}  // namespace larder::detail
