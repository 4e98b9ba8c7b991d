// Reads back what comparing and merging need of a JSON report.

#include <algorithm>

#include "core/json_cursor.hpp"
#include "core/text.hpp"
#include "ledger/report/render.hpp"
#include "ledger/state.hpp"

namespace larder::detail {
namespace {

/// What consumes the value of each key. Other keys are skipped.
using Members = std::map<std::string_view, std::function<void()>>;

void read_members(JsonCursor& json, const Members& members) {
  json.object([&](const std::string& key) {
    const auto member = members.find(key);
    member != members.end() ? member->second() : json.skip();
  });
}

std::function<void()> into(JsonCursor& json, std::size_t& number) {
  return [&] { number = json.whole_number(); };
}

std::function<void()> into(JsonCursor& json, std::string& text) {
  return [&] { text = json.string(); };
}

void read_places(JsonCursor& json, const std::function<Members(Where)>& members_of) {
  json.object([&](const std::string& place) {
    const auto* const where = std::ranges::find(all_places, place, name_of);
    where != all_places.end() ? read_members(json, members_of(*where)) : json.skip();
  });
}

void read_shelf(JsonCursor& json, std::vector<Report::Shelf>& shelves) {
  Report::Shelf shelf;
  const auto usage_in = [&](Where where) -> Members {
    auto& [live, peak, count] = shelf.usage[where];
    return {{"live", into(json, live)}, {"peak", into(json, peak)}, {"count", into(json, count)}};
  };
  read_members(json, {{"name", into(json, shelf.name)},
                      {"parent", into(json, shelf.parent)},
                      {"places", [&] { read_places(json, usage_in); }}});
  if (shelf.parent >= std::max<std::size_t>(shelves.size(), 1))
    json.fail("a shelf after its parent");
  shelf.depth = shelves.empty() ? 0 : shelves[shelf.parent].depth + 1;
  if (shelf.depth > deepest_shelf) json.fail("a shelf less deep");
  shelves.push_back(std::move(shelf));
}

void read_spanning(JsonCursor& json, std::vector<Report::Spanning>& views) {
  Report::Spanning view;
  std::string place;
  read_members(json, {{"label", into(json, view.label)},
                      {"place", into(json, place)},
                      {"bytes", into(json, view.bytes)},
                      {"global_bytes", into(json, view.global_bytes)}});
  const auto* const where = std::ranges::find(all_places, place, name_of);
  if (where == all_places.end()) return;
  view.where = *where;
  views.push_back(std::move(view));
}

void require_readable(JsonCursor json, const std::string& name) {
  std::string format;
  std::size_t version = 0;
  JsonCursor again = json;
  read_members(json, {{"format", into(json, format)}});
  if (format == "larder-merged-report")
    throw FormatError(name + " is a merged report, not one rank's");
  if (format != "larder-report") throw FormatError(name + " is JSON, but not a Larder report");
  read_members(again, {{"version", into(again, version)}});
  if (version <= json_version) return;
  throw FormatError(concat(name, " is a report of version ", version,
                           ", and this Larder reads up to ", json_version, "; upgrade it"));
}

}  // namespace

Report read_json_report(std::string_view text, const std::string& name) {
  JsonCursor json(text, "the report " + name);
  require_readable(json, name);
  Report report;
  read_members(json,
               {{"rank", into(json, report.rank)},
                {"node", into(json, report.node)},
                {"last_refusal", into(json, report.last_refusal)},
                {"shelves", [&] { json.array([&] { read_shelf(json, report.shelves); }); }},
                {"spanning", [&] { json.array([&] { read_spanning(json, report.spanning); }); }}});
  if (report.shelves.empty()) throw FormatError("the report " + name + " has no shelves");
  return report;
}

}  // namespace larder::detail
