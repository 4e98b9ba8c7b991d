// A merged report is a few tables, which the text and the page share.

#include <cmath>
#include <ostream>

#include <larder/config.hpp>
#include <larder/ledger/merged_report.hpp>

#include "ledger/report/json.hpp"
#include "ledger/report/render.hpp"

namespace larder {
namespace detail {
namespace {

struct TitledTable {
  std::string title;
  std::vector<Row> rows;
};

bool is_used(const MergedReport::Figures& figures) {
  return figures.peak.max + figures.count.max != 0;
}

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

json_writer::Json spread_json(const Spread& spread) {
  json_writer::Object object;
  object.add("min", spread.min).add("mean", spread.mean).add("max", spread.max);
  return object.add("sum", spread.sum).add("max_rank", spread.max_rank).done();
}

json_writer::Json merged_shelf_json(const MergedReport::Shelf& shelf) {
  json_writer::Object places;
  for (const Where where : all_places) {
    const auto& [live, peak, count] = shelf.places[where];
    json_writer::Object figures;
    figures.add("live", spread_json(live))
        .add("peak", spread_json(peak))
        .add("count", spread_json(count));
    if (is_used(shelf.places[where])) places.add(name_of(where), figures.done());
  }
  return json_writer::Object().add("path", shelf.path).add("places", places.done()).done();
}

json_writer::Json node_json(const MergedReport::Node& node) {
  json_writer::Object places;
  for (const Where where : all_places) {
    const auto [live, peak, count] = node.usage[where];
    json_writer::Object figures;
    figures.add("live", live).add("peak", peak).add("count", count);
    if (peak + count != 0) places.add(name_of(where), figures.done());
  }
  json_writer::Object object;
  object.add("name", node.name).add("ranks", json_writer::array(node.ranks, std::identity()));
  return object.add("places", places.done()).done();
}

std::string merged_json(const MergedReport& merged) {
  using json_writer::array;
  using json_writer::Object;
  const auto spanning_json = [](const MergedReport::View& view) {
    Object object;
    object.add("label", view.label).add("place", name_of(view.where));
    return object.add("global_bytes", view.global_bytes)
        .add("bytes", spread_json(view.bytes))
        .done();
  };
  const auto refusal_json = [](const auto& refusal) {
    return Object().add("rank", refusal.first).add("message", refusal.second).done();
  };
  Object whole;
  whole.add("format", "larder-merged-report").add("version", merged_json_version);
  whole.add("larder", LARDER_VERSION_STRING).add("ranks", merged.ranks);
  whole.add("shelves", array(merged.shelves, merged_shelf_json))
      .add("nodes", array(merged.nodes, node_json));
  whole.add("views", array(merged.views, spanning_json))
      .add("refusals", array(merged.refusals, refusal_json));
  return whole.done().text + '\n';
}

}  // namespace
}  // namespace detail

void report(std::ostream& out, const MergedReport& merged, ReportFormat format) {
  if (format == ReportFormat::json) out << detail::merged_json(merged);
  if (format == ReportFormat::html) out << detail::merged_html(merged);
  if (format == ReportFormat::text) out << detail::merged_text(merged);
}

}  // namespace larder
