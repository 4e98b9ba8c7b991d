#include "cli/saved_peaks.hpp"

#include <algorithm>

#include "cli/json_cursor.hpp"
#include "cli/trace_report.hpp"
#include "core/file.hpp"
#include "core/text.hpp"
#include "ledger/books.hpp"
#include "ledger/render.hpp"
#include "ledger/trace_format.hpp"

namespace larder::cli {
namespace {

void read_places(JsonCursor& json, Report::Shelf& shelf) {
  json.object([&](const std::string& place) {
    const auto* const where = std::ranges::find(all_places, place, name_of);
    json.object([&](const std::string& figure) {
      if (figure != "peak" || where == all_places.end()) return json.skip();
      shelf.usage[*where].peak = json.whole_number();
    });
  });
}

void read_shelf(JsonCursor& json, std::vector<Report::Shelf>& shelves) {
  Report::Shelf shelf;
  json.object([&](const std::string& key) {
    if (key == "name") {
      shelf.name = json.string();
    } else if (key == "parent") {
      shelf.parent = json.whole_number();
    } else if (key == "places") {
      read_places(json, shelf);
    } else {
      json.skip();
    }
  });
  if (shelf.parent >= std::max<std::size_t>(shelves.size(), 1))
    json.fail("a shelf after its parent");
  shelf.depth = shelves.empty() ? 0 : shelves[shelf.parent].depth + 1;
  if (shelf.depth > detail::deepest_shelf) json.fail("a shelf less deep");
  shelves.push_back(std::move(shelf));
}

// Reads `wanted` among the members of the outermost object.
void read_member(std::string_view text, const std::string& name, std::string_view wanted,
                 const std::function<void(JsonCursor&)>& read) {
  JsonCursor json(text, "the report " + name);
  json.object([&](const std::string& key) { key == wanted ? read(json) : json.skip(); });
}

Report read_report(std::string_view text, const std::string& name) {
  std::string format;
  std::size_t version = 0;
  read_member(text, name, "format", [&](JsonCursor& json) { format = json.string(); });
  if (format != "larder-report") throw FormatError(name + " is JSON, but not a Larder report");
  read_member(text, name, "version", [&](JsonCursor& json) { version = json.whole_number(); });
  if (version > detail::json_version) {
    throw FormatError(detail::concat(name, " is a report of version ", version,
                                     ", and this Larder reads up to ", detail::json_version,
                                     "; upgrade it"));
  }
  Report report;
  read_member(text, name, "shelves",
              [&](JsonCursor& json) { json.array([&] { read_shelf(json, report.shelves); }); });
  read_member(text, name, "last_refusal",
              [&](JsonCursor& json) { report.last_refusal = json.string(); });
  if (report.shelves.empty()) throw FormatError("the report " + name + " has no shelves");
  return report;
}

std::string first_bytes(const detail::File& file, std::size_t most) {
  std::string text(std::min(most, file.size()), '\0');
  file.read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

TraceReport read_either(const std::filesystem::path& path) {
  const auto file = detail::File::open_to_read(path);
  const std::string name = detail::quote(path.native());
  const std::string start = first_bytes(file, 256);
  const auto magic = detail::trace_format::Header{}.magic;
  if (start.starts_with(std::string_view(magic.data(), magic.size()))) return report_of_trace(path);
  if (!detail::strip(start).starts_with('{')) {
    throw FormatError(name + " is neither a Larder trace nor a JSON report");
  }
  return {read_report(first_bytes(file, unlimited), name), ""};
}

// A JSON report has lost the bytes of a name that are not UTF-8. A trace's names go the same way,
// so that the two can be compared.
std::string as_in_json(const std::string& path) {
  return JsonCursor(detail::json_string(path), "a shelf's name").string();
}

}  // namespace

SavedPeaks read_peaks(const std::filesystem::path& path) {
  const auto [report, shortfall] = read_either(path);
  SavedPeaks peaks{.of_shelf = {}, .shortfall = shortfall};
  if (shortfall.empty() && !report.last_refusal.empty()) {
    peaks.shortfall = "the run of " + detail::quote(path.native()) + " was refused memory";
  }
  for (std::size_t i = 0; i < report.shelves.size(); ++i) {
    PerPlace<std::size_t>& shelf = peaks.of_shelf[as_in_json(report.path(i))];
    for (const Where where : all_places) shelf[where] += report.shelves[i].usage[where].peak;
  }
  return peaks;
}

}  // namespace larder::cli
