#include <functional>

#include <larder/config.hpp>

#include "ledger/report/json.hpp"
#include "ledger/report/render.hpp"

namespace larder::detail {
namespace {

using json_writer::array;
using json_writer::Json;
using json_writer::Object;

Json shelf_json(const Report::Shelf& shelf) {
  Object places;
  for (const Where where : all_places) {
    const Usage& usage = shelf.usage[where];
    const bool has_budget = shelf.budget[where] != unlimited;
    if (usage.peak == 0 && usage.count == 0 && !has_budget) continue;
    Object figures;
    figures.add("live", usage.live).add("peak", usage.peak).add("count", usage.count);
    figures.add("at_peak", shelf.at_peak[where]);
    if (has_budget) figures.add("budget", shelf.budget[where]);
    places.add(name_of(where), figures.done());
  }
  return Object()
      .add("name", shelf.name)
      .add("parent", shelf.parent)
      .add("places", places.done())
      .done();
}

Json view_json(const Report::View& view) {
  return Object()
      .add("label", view.label)
      .add("shelf", view.shelf)
      .add("bytes", view.bytes)
      .add("type", view.type)
      .add("extents", array(view.extents, std::identity{}))
      .add("region", view.region)
      .done();
}

Json spanning_part_json(const Report::Spanning& view) {
  Object object;
  object.add("label", view.label).add("place", name_of(view.where));
  return object.add("bytes", view.bytes).add("global_bytes", view.global_bytes).done();
}

Json moment_json(const Report::Moment& moment) {
  const auto band_json = [](const Report::Band& band) {
    return array(std::array{band.shelf, band.bytes}, std::identity{});
  };
  return Object()
      .add("seconds", moment.seconds)
      .add("total", moment.total)
      .add("bands", array(moment.bands, band_json))
      .done();
}

Json places_json(const Report& report) {
  Object places;
  for (const Where where : all_places) {
    const Report::Place& place = report.places[where];
    const Usage& total = report.shelves.front().usage[where];
    if (total.peak == 0 && total.count == 0) continue;
    places.add(name_of(where), Object()
                                   .add("peak", total.peak)
                                   .add("peak_seconds", place.peak_seconds)
                                   .add("at_peak", array(place.at_peak, view_json))
                                   .add("live", array(place.live, view_json))
                                   .add("timeline", array(place.timeline, moment_json))
                                   .done());
  }
  return places.done();
}

Json pool_json(const Report::Pool& pool) {
  return Object()
      .add("name", pool.name)
      .add("live", pool.stats.live)
      .add("reserved", pool.stats.reserved)
      .add("peak_reserved", pool.stats.peak_reserved)
      .add("pending", pool.stats.pending)
      .add("upstream_allocations", pool.stats.upstream_allocations)
      .add("upstream_frees", pool.stats.upstream_frees)
      .add("waits", pool.stats.waits)
      .done();
}

Json memory_json(const Report::Memory& memory) {
  return Object()
      .add("name", memory.name)
      .add("capacity", memory.capacity)
      .add("used", memory.used)
      .add("live", memory.live)
      .add("idle", memory.idle)
      .add("context", memory.context)
      .add("stack_reserve", memory.stack_reserve)
      .add("stack_kernel", memory.stack_kernel)
      .add("unexplained", memory.unexplained())
      .done();
}

Json paged_json(const Report::Paged& paged) {
  return Object()
      .add("name", paged.name)
      .add("page_bytes", paged.page_bytes)
      .add("pages", paged.pages)
      .add("frames", paged.frames)
      .add("hits", paged.stats.hits)
      .add("misses", paged.stats.misses)
      .add("evictions", paged.stats.evictions)
      .add("bytes_read", paged.stats.bytes_read)
      .add("bytes_written", paged.stats.bytes_written)
      .add("stall_seconds", paged.stats.stall_seconds)
      .done();
}

}  // namespace

std::string render_json(const Report& report) {
  Object whole;
  whole.add("format", "larder-report").add("version", json_version);
  whole.add("larder", LARDER_VERSION_STRING).add("seconds", report.seconds);
  whole.add("rank", report.rank).add("node", report.node);
  whole.add("last_refusal", report.last_refusal);
  whole.add("shelves", array(report.shelves, shelf_json)).add("places", places_json(report));
  whole.add("pools", array(report.pools, pool_json));
  whole.add("memories", array(report.memories, memory_json));
  whole.add("paged", array(report.paged, paged_json));
  whole.add("spanning", array(report.spanning, spanning_part_json));
  return whole.done().text + '\n';
}

}  // namespace larder::detail
