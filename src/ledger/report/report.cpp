#include <larder/ledger/report.hpp>

#include <ostream>

#include "core/system/file.hpp"
#include "core/text.hpp"
#include "ledger/report/render.hpp"
#include "report_page.hpp"

namespace larder {
namespace {

std::string render(const Report& report, ReportFormat format) {
  if (format == ReportFormat::json) return detail::render_json(report);
  return format == ReportFormat::html ? detail::render_html(report) : detail::render_text(report);
}

}  // namespace

std::string Report::path(std::size_t shelf) const {
  std::string joined = shelves.at(shelf).name;
  for (shelf = shelves[shelf].parent; shelf != 0; shelf = shelves[shelf].parent) {
    joined.insert(0, shelves[shelf].name + '/');
  }
  return joined;
}

void report(std::ostream& out, ReportFormat format) { report(out, take_report(), format); }

void report(std::ostream& out, const Report& taken, ReportFormat format) {
  out << render(taken, format);
}

void save_report(const std::filesystem::path& path) { detail::write_report(path, take_report()); }

void detail::write_report(const std::filesystem::path& path, const Report& report) {
  replace_file(path, render(report, format_of(path)));
}

std::string detail::render_html(const Report& report) {
  constexpr std::string_view slot = "{{report}}";
  std::string page(report_page);
  return page.replace(page.find(slot), slot.size(), render_json(report));
}

std::vector<detail::SitedView> detail::views_at(const Report& report, Where where, When when) {
  const Report::Place& place = report.places[where];
  const Report::Sites& all = report.sites[where];
  const auto [views, sites] = when == When::peak ? std::tie(place.at_peak, all.at_peak)
                              : when == When::end
                                  ? std::tie(place.live, all.live)
                                  : std::tie(report.failure.views[where], all.at_failure);
  std::vector<SitedView> sited;
  sited.reserve(views.size());
  for (std::size_t i = 0; i < views.size(); ++i)
    sited.push_back({views[i], i < sites.size() ? sites[i] : CallSite()});
  return sited;
}

ReportFormat detail::format_of(const std::filesystem::path& path) {
  const std::string ending = lowercase(path.extension().native());
  if (ending == ".txt") return ReportFormat::text;
  if (ending == ".json") return ReportFormat::json;
  if (ending == ".html" || ending == ".htm") return ReportFormat::html;
  throw UsageError(
      concat("the report ", quote(path.native()), " must end in .txt, .json or .html"));
}

std::string detail::type_name(const std::type_info* type) {
  return type != nullptr ? shorten(demangle(type->name())) : "";
}

}  // namespace larder
