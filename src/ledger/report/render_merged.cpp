// A merged report is a few tables, which the text and the page share.

#include <cmath>
#include <ostream>

#include <larder/ledger/merged_report.hpp>

#include "core/text.hpp"
#include "ledger/report/render.hpp"

namespace larder {
namespace detail {
namespace {

struct TitledTable {
  std::string title;
  std::vector<Row> rows;
};

Row with_spread(Row row, const Spread& spread) {
  row.insert(
      row.end(),
      {format_size(spread.min), format_size(static_cast<std::size_t>(std::round(spread.mean))),
       format_size(spread.max), concat(spread.max_rank), format_size(spread.sum)});
  return row;
}

TitledTable shelves_table(const MergedReport& merged, Where where, bool of_peaks) {
  TitledTable shelves{concat(of_peaks ? "Peaks" : "Live", " in ", name_of(where), " memory"),
                      {{"shelf", "min", "mean", "max", "on rank", "sum"}}};
  for (const MergedReport::Shelf& shelf : merged.shelves) {
    const Spread& spread = of_peaks ? shelf.places[where].peak : shelf.places[where].live;
    const std::string name = shelf.depth == 0 ? "(all)" : printable(shelf.name);
    if (spread.max != 0)
      shelves.rows.push_back(with_spread({std::string(2 * shelf.depth, ' ') + name}, spread));
  }
  return shelves;
}

std::vector<TitledTable> tables_of(const MergedReport& merged) {
  std::vector<TitledTable> tables;
  TitledTable nodes{"Nodes", {{"node", "place", "ranks", "live", "sum of peaks"}}};
  for (const Where where : all_places) {
    for (const bool of_peaks : {true, false})
      tables.push_back(shelves_table(merged, where, of_peaks));
    for (const auto& [name, ranks, usage] : merged.nodes) {
      if (usage[where].peak == 0) continue;
      nodes.rows.push_back({name.empty() ? "(unknown)" : printable(name),
                            std::string(name_of(where)), concat(ranks.size()),
                            format_size(usage[where].live), format_size(usage[where].peak)});
    }
  }
  TitledTable views{"Views that span the ranks",
                    {{"View", "place", "global", "min", "mean", "max", "on rank", "sum"}}};
  for (const auto& [label, where, global_bytes, bytes] : merged.views) {
    views.rows.push_back(with_spread(
        {printable(label), std::string(name_of(where)), format_size(global_bytes)}, bytes));
  }
  tables.insert(tables.end(), {nodes, views});
  std::erase_if(tables, [](const TitledTable& each) { return each.rows.size() == 1; });
  return tables;
}

std::string title_of(const MergedReport& merged) {
  return concat("Memory report of ", merged.ranks, merged.ranks == 1 ? " rank" : " ranks");
}

std::string refusal_line(std::size_t rank, const std::string& message) {
  return concat("Out of memory on rank ", rank, ": ",
                printable(message.substr(0, message.find('\n'))));
}

std::string merged_text(const MergedReport& merged) {
  std::string text = title_of(merged) + '\n';
  for (const auto& [rank, message] : merged.refusals) text += refusal_line(rank, message) + '\n';
  for (const auto& [title, rows] : tables_of(merged)) text += '\n' + title + '\n' + table(rows);
  return text;
}

std::string element(std::string_view tag, std::string_view text) {
  std::string html = concat('<', tag, '>');
  for (const char each : text)
    html += each == '<' ? "&lt;" : each == '&' ? "&amp;" : std::string(1, each);
  return concat(html, "</", tag, '>');
}

std::string merged_html(const MergedReport& merged) {
  std::string html = concat(
      "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">",
      element("title", title_of(merged)),
      "<style>:root{color-scheme:light dark}body{font:15px system-ui,sans-serif;margin:2em}"
      "table{border-collapse:collapse}td,th{padding:.25em .9em;text-align:right;white-space:pre;"
      "border-bottom:1px solid #8884}tr>:first-child{text-align:left}</style>\n",
      element("h1", title_of(merged)));
  for (const auto& [rank, message] : merged.refusals)
    html += element("p", refusal_line(rank, message));
  for (const auto& [title, rows] : tables_of(merged)) {
    html += element("h2", title) + "<table>\n";
    for (const Row& row : rows) {
      html += "<tr>";
      for (const std::string& cell : row) html += element(&row == rows.data() ? "th" : "td", cell);
      html += "</tr>\n";
    }
    html += "</table>\n";
  }
  return html + "</html>\n";
}

}  // namespace
}  // namespace detail

void report(std::ostream& out, const MergedReport& merged, ReportFormat format) {
  if (format == ReportFormat::json) out << detail::render_json(merged);
  if (format == ReportFormat::html) out << detail::merged_html(merged);
  if (format == ReportFormat::text) out << detail::merged_text(merged);
}

}  // namespace larder
