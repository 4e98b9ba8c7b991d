#include "cli/json_output.hpp"

#include "core/json.hpp"

namespace larder::cli {
namespace {

using detail::dump_json;
using detail::OrderedJson;

OrderedJson content_json(const Content& content) {
  OrderedJson object = {{"name", content.name},
                        {"kind", content.kind == Content::Kind::array ? "array" : "blobs"}};
  if (content.zarr || content.file) {
    const ArrayInfo info = content.zarr ? content.zarr->metadata().info() : content.file->info();
    object["dtype"] = info.type.name();
    object["shape"] = info.shape;
    const Annotations annotations =
        content.zarr ? content.zarr->metadata().annotations : content.file->annotations();
    object["dimension_names"] = detail::dimension_names_of(annotations, info.shape);
    object["attributes"] = OrderedJson::parse(detail::json_of(annotations.attributes));
  }
  if (content.zarr)
    object["page_shape"] = detail::json_array(content.zarr->grid().page_shape(), std::identity());
  if (!content.problem.empty()) object["error"] = content.problem;
  return object;
}

OrderedJson use_json(const DiskUse& use) {
  return {{"bytes", use.bytes},
          {"pages", use.pages},
          {"files", use.files},
          {"stored_bytes", use.stored_bytes}};
}

OrderedJson outcome_json(const PlaceOutcome& place) {
  return {{"allocations", place.allocations},
          {"refusals", place.refusals},
          {"stock_calls", place.stock_calls()},
          {"pooled_calls", place.pooled_calls()},
          {"peak_live", place.peak_live},
          {"peak_reserved", place.peak_reserved},
          {"waits", place.waits}};
}

OrderedJson label_json(const LabelCounts::Line& line) {
  return {{"label", line.label},
          {"place", name_of(line.where)},
          {"reallocations", line.count.reallocations()},
          {"resizes", line.count.resizes},
          {"largest", line.count.largest}};
}

}  // namespace

std::string listing_json(const std::vector<Content>& contents) {
  return dump_json({{"arrays", detail::json_array(contents, content_json)}});
}

std::string disk_use_json(const std::vector<Content>& contents, const std::vector<DiskUse>& uses,
                          const DiskUse& total) {
  OrderedJson arrays = detail::json_array(contents, content_json);
  for (std::size_t i = 0; i < uses.size(); ++i) arrays[i].update(use_json(uses[i]));
  return dump_json({{"arrays", std::move(arrays)}, {"total", use_json(total)}});
}

std::string verdicts_json(const std::vector<Content>& contents,
                          const std::vector<detail::Verdict>& verdicts, bool ok) {
  OrderedJson arrays = detail::json_array(contents, content_json);
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    arrays[i]["pages_read"] = verdicts[i].chunks;
    arrays[i]["problems"] = verdicts[i].problems;
  }
  return dump_json({{"ok", ok}, {"arrays", std::move(arrays)}});
}

std::string conversion_json(const std::string& source, const std::string& target,
                            const ArrayInfo& info, std::size_t bytes) {
  return dump_json({{"source", source},
                    {"target", target},
                    {"dtype", info.type.name()},
                    {"shape", info.shape},
                    {"bytes", bytes}});
}

std::string group_conversion_json(const std::string& source, const std::string& target,
                                  const detail::GroupExport& done) {
  const auto array_json = [](const detail::GroupExport::Written& each) {
    OrderedJson object = {{"name", each.name}};
    if (each.numbers)
      object.update({{"dtype", each.numbers->type.name()}, {"shape", each.numbers->shape}});
    return object;
  };
  return dump_json({{"source", source},
                    {"target", target},
                    {"arrays", detail::json_array(done.written, array_json)},
                    {"left_out", done.left_out}});
}

std::string replay_json(const Simulation& simulation, const std::vector<Recommendation>& advice,
                        const std::vector<LabelCounts::Line>& labels) {
  OrderedJson places = OrderedJson::object();
  for (const Where where : all_places) {
    const PlaceOutcome& place = simulation.places[where];
    if (place.allocations != 0) places[std::string(name_of(where))] = outcome_json(place);
  }
  OrderedJson settings = OrderedJson::object();
  for (const Recommendation& each : advice) settings[each.variable] = each.value;
  return dump_json({{"format", "larder-replay"},
                    {"version", 1},
                    {"events", simulation.events},
                    {"places", std::move(places)},
                    {"settings", std::move(settings)},
                    {"labels", detail::json_array(labels, label_json)}});
}

std::string check_json(const CheckOutcome& outcome) {
  OrderedJson object = {{"version", 1}, {"ok", outcome.is_right()}};
  for (const auto& [name, value] : outcome.facts) object[name] = value;
  object["trials"] = detail::json_array(outcome.trials, [](const CheckOutcome::Trial& trial) {
    return OrderedJson{{"name", trial.name},
                       {"result", trial.result},
                       {"detail", trial.detail},
                       {"seconds", trial.seconds}};
  });
  object["timings"] = detail::json_array(outcome.timings, [](const CheckOutcome::Timing& timing) {
    return OrderedJson{{"name", timing.name},
                       {"peer", timing.peer},
                       {"seconds", timing.seconds},
                       {"peer_seconds", timing.peer_seconds},
                       {"ratio", timing.seconds / timing.peer_seconds}};
  });
  object["problem"] = outcome.problem;
  object["output"] = outcome.output;
  return dump_json(object);
}

}  // namespace larder::cli
