#include "ledger/findings/wording.hpp"

#include <algorithm>
#include <iomanip>
#include <map>

#include "core/text.hpp"
#include "ledger/findings/patterns.hpp"
#include "ledger/findings/sites.hpp"
#include "ledger/report/render.hpp"

namespace larder::detail {
namespace {

using Kind = Finding::Kind;

constexpr std::size_t most_findings = 1000;

std::string roughly(double seconds) {
  const auto [scale, unit] = seconds >= 1      ? std::pair(1.0, " s")
                             : seconds >= 1e-3 ? std::pair(1e3, " ms")
                                               : std::pair(1e6, " us");
  return concat("about ", std::fixed, std::setprecision(seconds * scale < 10 ? 1 : 0),
                seconds * scale, unit);
}

std::string times(std::size_t count) { return count == 1 ? "once" : concat(count, " times"); }

std::pair<std::string, std::string> words_for(const Finding& finding) {
  const std::string subject =
      concat(quote(finding.label), " in ", name_of(finding.where), " memory");
  const std::string bytes = format_size(finding.bytes);
  switch (finding.kind) {
    case Kind::growth:
      return {
          concat(subject, " grew step after step, by ", bytes, " in ", finding.count - 1, " rises"),
          "Drop what later steps do not need, or write it out, or keep it in a larder::PagedView"};
    case Kind::churn:
      return {
          concat(subject, " was dropped and made again ", times(finding.count), ", ", bytes,
                 " each time; pooling would save ", roughly(finding.seconds)),
          "Make it once before the loop, or pool it with 'larder run --pool' or larder::make_view"};
    case Kind::leak:
      return {concat(subject, " was never freed: ", bytes, " in ", finding.count,
                     finding.count == 1 ? " allocation" : " allocations"),
              "Free it before Kokkos::finalize; look for a static View, a new or kokkos_malloc, or "
              "a View of Views"};
    case Kind::zeroing:
      return {concat(subject, " was zeroed and then wholly overwritten by a copy ",
                     times(finding.count), ": ", bytes, ", ", roughly(finding.seconds)),
              "Make it with Kokkos::view_alloc(Kokkos::WithoutInitializing, ...), or use "
              "create_mirror_view_and_copy"};
    case Kind::repeated_copy:
      return {concat(subject, " was copied to or from the host ", times(finding.count),
                     " with the same values as before: ", bytes, ", ", roughly(finding.seconds)),
              "Copy only when the source has changed, as DualView's modify and sync do, or keep "
              "the values on the device"};
    case Kind::resize_peak:
      break;
  }
  return {concat(subject, " lived beside its resized copy, which raised the peak by ", bytes),
          "Use larder::resize, which grows a large View with one owner in place, or realloc if the "
          "values are not needed"};
}

// The allocations that are still there know better than their series, which has had others too.
void narrow_leaks(Report& report) {
  std::map<std::pair<Where, std::string>, std::vector<SitedView>> by_pattern;
  for (const Where where : all_places) {
    for (const SitedView& view : views_at(report, where, When::end))
      by_pattern[{where, pattern_of(view.label)}].push_back(view);
  }
  for (Finding& finding : report.findings) {
    if (finding.kind != Kind::leak) continue;
    const auto& views = by_pattern[{finding.where, pattern_of(finding.label)}];
    const auto is_like_the_first = [&](const SitedView& view) {
      return view.label == views.front().label;
    };
    if (views.size() == finding.count && std::ranges::all_of(views, is_like_the_first))
      finding.label = views.front().label;
    const auto placed =
        std::ranges::find_if(views, [](const SitedView& view) { return view.site.is_known(); });
    if (placed == views.end()) continue;
    finding.site = placed->site;
    finding.region = placed->region;
  }
}

}  // namespace

void add_findings(Report& report, std::vector<Study::Found> found) {
  // The share of the run's time that is at stake, or else of its place's peak.
  const auto order = [&](const Study::Found& each) {
    const Finding& finding = each.finding;
    const auto peak = static_cast<double>(report.shelves.front().usage[finding.where].peak);
    const double share = finding.seconds > 0
                             ? finding.seconds / std::max(report.seconds, finding.seconds)
                             : static_cast<double>(finding.bytes) / std::max(peak, 1.0);
    return std::tuple(-share, finding.kind, std::string_view(finding.label), finding.where);
  };
  std::ranges::sort(found, {}, order);
  found.resize(std::min(found.size(), most_findings));
  report.sought_findings = true;
  for (auto& [finding, site] : found)
    report.findings.emplace_back(std::move(finding)).site = names_of(site);
  narrow_leaks(report);
  for (Finding& finding : report.findings)
    std::tie(finding.summary, finding.advice) = words_for(finding);
}

std::string finding_lines(const std::vector<Finding>& findings, std::size_t most) {
  std::string text;
  for (std::size_t i = 0; i < std::min(most, findings.size()); ++i) {
    const Finding& finding = findings[i];
    text += concat(i == 0 ? "  " : "\n  ", name_of(finding.kind), ": ", printable(finding.summary),
                   '.');
    std::string place = finding.site.is_known() ? "By " + describe(finding.site) : "";
    if (!finding.region.empty())
      place += (place.empty() ? "In the region " : ", in the region ") + quote(finding.region);
    if (!place.empty()) text += "\n    " + place;
    text += concat("\n    ", printable(finding.advice), '.');
  }
  return findings.size() > most ? concat(text, "\n  and ", findings.size() - most, " more") : text;
}

}  // namespace larder::detail
