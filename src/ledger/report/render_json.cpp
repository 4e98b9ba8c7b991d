// Writes the JSON of a report, and of a merged one. docs/reports.md has both formats.

#include <cmath>

#include <larder/config.hpp>

#include "core/json.hpp"
#include "ledger/report/render.hpp"

namespace larder::detail {
namespace {

// The clock has no more, and further digits would only lengthen a timeline.
double to_nine_places(double number) { return std::round(number * 1e9) / 1e9; }

OrderedJson usage_json(const Usage& usage) {
  return {{"live", usage.live}, {"peak", usage.peak}, {"count", usage.count}};
}

OrderedJson shelf_json(const Report::Shelf& shelf) {
  OrderedJson places = OrderedJson::object();
  for (const Where where : all_places) {
    const Usage& usage = shelf.usage[where];
    const bool has_budget = shelf.budget[where] != unlimited;
    if (usage.peak == 0 && usage.count == 0 && !has_budget) continue;
    OrderedJson& figures = places[std::string(name_of(where))] = usage_json(usage);
    figures["at_peak"] = shelf.at_peak[where];
    if (has_budget) figures["budget"] = shelf.budget[where];
  }
  return {{"name", shelf.name}, {"parent", shelf.parent}, {"places", std::move(places)}};
}

OrderedJson site_json(const CallSite& site) {
  if (!site.is_known()) return nullptr;
  return {{"file", site.file}, {"line", site.line}, {"function", site.function}};
}

OrderedJson finding_json(const Finding& finding) {
  return {{"kind", name_of(finding.kind)},
          {"label", finding.label},
          {"place", name_of(finding.where)},
          {"bytes", finding.bytes},
          {"seconds", to_nine_places(finding.seconds)},
          {"count", finding.count},
          {"first_seconds", to_nine_places(finding.first_seconds)},
          {"last_seconds", to_nine_places(finding.last_seconds)},
          {"region", finding.region},
          {"site", site_json(finding.site)},
          {"summary", finding.summary},
          {"advice", finding.advice}};
}

OrderedJson view_json(const SitedView& view) {
  return {{"label", view.label},         {"shelf", view.shelf},     {"bytes", view.bytes},
          {"type", view.type},           {"extents", view.extents}, {"region", view.region},
          {"site", site_json(view.site)}};
}

OrderedJson spanning_part_json(const Report::Spanning& view) {
  return {{"label", view.label},
          {"place", name_of(view.where)},
          {"bytes", view.bytes},
          {"global_bytes", view.global_bytes}};
}

OrderedJson moment_json(const Report::Moment& moment) {
  const auto band_json = [](const Report::Band& band) {
    return OrderedJson::array({band.shelf, band.bytes});
  };
  return {{"seconds", to_nine_places(moment.seconds)},
          {"total", moment.total},
          {"bands", json_array(moment.bands, band_json)}};
}

OrderedJson places_json(const Report& report) {
  OrderedJson places = OrderedJson::object();
  for (const Where where : all_places) {
    const Report::Place& place = report.places[where];
    const Usage& total = report.shelves.front().usage[where];
    if (total.peak == 0 && total.count == 0) continue;
    places[std::string(name_of(where))] = {
        {"peak", total.peak},
        {"peak_seconds", to_nine_places(place.peak_seconds)},
        {"at_peak", json_array(views_at(report, where, When::peak), view_json)},
        {"live", json_array(views_at(report, where, When::end), view_json)},
        {"at_failure", json_array(views_at(report, where, When::failure), view_json)},
        {"live_at_failure", report.failure.live[where]},
        {"timeline", json_array(place.timeline, moment_json)}};
  }
  return places;
}

OrderedJson pool_json(const Report::Pool& pool) {
  return {{"name", pool.name},
          {"live", pool.stats.live},
          {"reserved", pool.stats.reserved},
          {"peak_reserved", pool.stats.peak_reserved},
          {"pending", pool.stats.pending},
          {"upstream_allocations", pool.stats.upstream_allocations},
          {"upstream_frees", pool.stats.upstream_frees},
          {"waits", pool.stats.waits}};
}

OrderedJson memory_json(const Report::Memory& memory) {
  return {{"name", memory.name},
          {"capacity", memory.capacity},
          {"used", memory.used},
          {"live", memory.live},
          {"idle", memory.idle},
          {"context", memory.context},
          {"stack_reserve", memory.stack_reserve},
          {"stack_kernel", memory.stack_kernel},
          {"unexplained", memory.unexplained()}};
}

OrderedJson paged_json(const Report::Paged& paged) {
  return {{"name", paged.name},
          {"page_bytes", paged.page_bytes},
          {"pages", paged.pages},
          {"frames", paged.frames},
          {"hits", paged.stats.hits},
          {"misses", paged.stats.misses},
          {"evictions", paged.stats.evictions},
          {"bytes_read", paged.stats.bytes_read},
          {"bytes_written", paged.stats.bytes_written},
          {"stall_seconds", to_nine_places(paged.stats.stall_seconds)}};
}

OrderedJson paged_views_json(const Report& report) {
  OrderedJson views = json_array(report.paged, paged_json);
  for (std::size_t i = 0; i < views.size(); ++i) {
    const DecodingStats own = i < report.decoding.size() ? report.decoding[i] : DecodingStats{};
    views[i]["bytes_decoded"] = own.bytes_decoded;
    views[i]["better_page_shape"] = own.better_page_shape;
  }
  return views;
}

OrderedJson packing_json(const PackingStats& work) {
  return {{"bytes_in", work.bytes_in},
          {"bytes_out", work.bytes_out},
          {"ratio", to_nine_places(work.ratio())},
          {"passed_on", work.passed_on},
          {"pack_seconds", to_nine_places(work.pack_seconds)},
          {"unpack_seconds", to_nine_places(work.unpack_seconds)}};
}

OrderedJson spread_json(const Spread& spread) {
  return {{"min", spread.min},
          {"mean", spread.mean},
          {"max", spread.max},
          {"sum", spread.sum},
          {"max_rank", spread.max_rank}};
}

OrderedJson merged_shelf_json(const MergedReport::Shelf& shelf) {
  OrderedJson places = OrderedJson::object();
  for (const Where where : all_places) {
    const auto& [live, peak, count] = shelf.places[where];
    if (peak.max + count.max == 0) continue;
    places[std::string(name_of(where))] = {
        {"live", spread_json(live)}, {"peak", spread_json(peak)}, {"count", spread_json(count)}};
  }
  return {{"path", shelf.path}, {"places", std::move(places)}};
}

OrderedJson node_json(const MergedReport::Node& node) {
  OrderedJson places = OrderedJson::object();
  for (const Where where : all_places) {
    const Usage& usage = node.usage[where];
    if (usage.peak + usage.count != 0) places[std::string(name_of(where))] = usage_json(usage);
  }
  return {{"name", node.name}, {"ranks", node.ranks}, {"places", std::move(places)}};
}

OrderedJson merged_view_json(const MergedReport::View& view) {
  return {{"label", view.label},
          {"place", name_of(view.where)},
          {"global_bytes", view.global_bytes},
          {"bytes", spread_json(view.bytes)}};
}

}  // namespace

std::string render_json(const Report& report) {
  const OrderedJson whole = {{"format", "larder-report"},
                             {"version", json_version},
                             {"larder", LARDER_VERSION_STRING},
                             {"seconds", to_nine_places(report.seconds)},
                             {"rank", report.rank},
                             {"node", report.node},
                             {"last_refusal", report.last_refusal},
                             {"failure", report.failure.cause},
                             {"failure_seconds", to_nine_places(report.failure.seconds)},
                             {"sought_findings", report.sought_findings},
                             {"findings", json_array(report.findings, finding_json)},
                             {"shelves", json_array(report.shelves, shelf_json)},
                             {"places", places_json(report)},
                             {"pools", json_array(report.pools, pool_json)},
                             {"memories", json_array(report.memories, memory_json)},
                             {"paged", paged_views_json(report)},
                             {"packing", packing_json(report.packing)},
                             {"spanning", json_array(report.spanning, spanning_part_json)}};
  return dump_json(whole) + '\n';
}

std::string render_json(const MergedReport& merged) {
  const auto refusal_json = [](const auto& refusal) {
    return OrderedJson{{"rank", refusal.first}, {"message", refusal.second}};
  };
  const OrderedJson whole = {{"format", "larder-merged-report"},
                             {"version", merged_json_version},
                             {"larder", LARDER_VERSION_STRING},
                             {"ranks", merged.ranks},
                             {"shelves", json_array(merged.shelves, merged_shelf_json)},
                             {"nodes", json_array(merged.nodes, node_json)},
                             {"views", json_array(merged.views, merged_view_json)},
                             {"refusals", json_array(merged.refusals, refusal_json)}};
  return dump_json(whole) + '\n';
}

}  // namespace larder::detail
