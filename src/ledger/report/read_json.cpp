// Reads back what comparing and merging need of a JSON report. Unknown keys and places are skipped,
// and an absent key has its default, so the reports of other releases can be read.

#include <algorithm>

#include "core/json.hpp"
#include "core/text.hpp"
#include "ledger/report/render.hpp"
#include "ledger/state.hpp"

namespace larder::detail {
namespace {

class ReportReader {
 public:
  explicit ReportReader(const std::string& name) : name_(name), subject_("the report " + name) {}

  Report read(std::string_view text) const {
    try {
      return report_from(parse_json(text, subject_));
    } catch (const Json::parse_error& error) {
      if (error.byte <= text.size()) damaged(cause_of(error));
      throw FormatError(concat(subject_, " is truncated at byte ", text.size()));
    } catch (const Json::exception& error) {
      damaged(cause_of(error));
    }
  }

 private:
  [[noreturn]] void damaged(std::string_view cause) const {
    throw FormatError(concat(subject_, " is damaged: ", cause));
  }

  // The library would cast a negative number or a fraction.
  std::size_t count_in(const Json& object, const char* key) const {
    const Json count = object.value(key, Json(0U));
    if (!count.is_number_unsigned()) damaged(concat("expected a whole number as '", key, '\''));
    return count.get<std::size_t>();
  }

  static const Json::array_t& list_in(const Json& object, const char* key) {
    static const Json::array_t none;
    return object.contains(key) ? object[key].get_ref<const Json::array_t&>() : none;
  }

  void require_readable(const Json& root) const {
    const std::string format = root.value("format", "");
    if (format == "larder-merged-report")
      throw FormatError(name_ + " is a merged report, not one rank's");
    if (format != "larder-report") throw FormatError(name_ + " is JSON, but not a Larder report");
    if (const std::size_t version = count_in(root, "version"); version > json_version) {
      throw FormatError(concat(name_, " is a report of version ", version,
                               ", and this Larder reads up to ", json_version, "; upgrade it"));
    }
  }

  void add_shelf(const Json& json, std::vector<Report::Shelf>& shelves) const {
    Report::Shelf shelf;
    shelf.name = json.value("name", "");
    shelf.parent = count_in(json, "parent");
    const Json places = json.value("places", Json::object());
    for (const Where where : all_places) {
      const Json usage = places.value(std::string(name_of(where)), Json::object());
      shelf.usage[where] = {count_in(usage, "live"), count_in(usage, "peak"),
                            count_in(usage, "count")};
    }
    if (shelf.parent >= std::max<std::size_t>(shelves.size(), 1))
      damaged("expected a shelf after its parent");
    shelf.depth = shelves.empty() ? 0 : shelves[shelf.parent].depth + 1;
    if (shelf.depth > deepest_shelf) damaged("expected a shelf less deep");
    shelves.push_back(std::move(shelf));
  }

  static std::optional<Where> place_in(const Json& json) {
    for (const Where where : all_places) {
      if (json.value("place", "") == name_of(where)) return where;
    }
    return std::nullopt;
  }

  void add_spanning(const Json& json, std::vector<Report::Spanning>& views) const {
    const std::optional<Where> where = place_in(json);
    if (!where) return;
    Report::Spanning& view = views.emplace_back();
    view.label = json.value("label", "");
    view.where = *where;
    view.bytes = count_in(json, "bytes");
    view.global_bytes = count_in(json, "global_bytes");
  }

  void add_finding(const Json& json, std::vector<Finding>& findings) const {
    const auto* const kind = std::ranges::find(finding_kinds, json.value("kind", ""));
    const std::optional<Where> where = place_in(json);
    if (kind == finding_kinds.end() || !where) return;
    Finding& finding = findings.emplace_back();
    finding.kind = static_cast<Finding::Kind>(kind - finding_kinds.begin());
    finding.where = *where;
    finding.label = json.value("label", "");
    finding.bytes = count_in(json, "bytes");
    finding.region = json.value("region", "");
    finding.summary = json.value("summary", "");
    finding.advice = json.value("advice", "");
    if (const Json site = json.value("site", Json()); !site.is_null())
      finding.site = {site.value("file", ""), count_in(site, "line"), site.value("function", "")};
  }

  Report report_from(const Json& root) const {
    require_readable(root);
    Report report;
    report.rank = count_in(root, "rank");
    report.node = root.value("node", "");
    report.last_refusal = root.value("last_refusal", "");
    report.failure.cause = root.value("failure", "");
    report.sought_findings = root.value("sought_findings", false);
    for (const Json& finding : list_in(root, "findings")) add_finding(finding, report.findings);
    for (const Json& shelf : list_in(root, "shelves")) add_shelf(shelf, report.shelves);
    for (const Json& view : list_in(root, "spanning")) add_spanning(view, report.spanning);
    if (report.shelves.empty()) throw FormatError(subject_ + " has no shelves");
    return report;
  }

  std::string name_;
  std::string subject_;
};

}  // namespace

Report read_json_report(std::string_view text, const std::string& name) {
  return ReportReader(name).read(text);
}

}  // namespace larder::detail
