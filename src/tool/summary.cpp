#include "tool/summary.hpp"

#include <algorithm>
#include <cstdlib>

#include <larder/core/settings.hpp>

#include "core/system/system.hpp"
#include "core/text.hpp"
#include "ledger/findings/wording.hpp"
#include "ledger/journal.hpp"
#include "ledger/report/render.hpp"
#include "ledger/stock_views.hpp"
#include "tool/launch.hpp"
#include "tool/pooling.hpp"

namespace larder::tool {
namespace {

using detail::concat;

constexpr std::size_t largest_shown = 3;
constexpr std::size_t worst_shown = 5;

std::string peak_lines(const Report& report) {
  std::string lines;
  for (const Where where : all_places) {
    std::vector<detail::SitedView> views = views_at(report, where, detail::When::peak);
    for (Report::View& view : views) view.region.clear();  // The shelf says it.
    const std::size_t peak = report.shelves.front().usage[where].peak;
    if (peak == 0) continue;
    lines += concat("\n  ", name_of(where), " peak ", format_size(peak), " (", peak,
                    " bytes), with\n", detail::view_lines(report, views, largest_shown));
  }
  return lines;
}

std::string findings_lines(const Report& report) {
  if (report.findings.empty()) return "";
  return '\n' + detail::finding_lines(report.findings, worst_shown);
}

std::string pool_lines(const Report& report) {
  std::string lines;
  for (const Report::Pool& pool : report.pools) {
    lines += concat("\n  ", pool.name, " pool: ", pool.stats.upstream_allocations,
                    pool.stats.upstream_allocations == 1 ? " slab" : " slabs", " taken, at most ",
                    format_size(pool.stats.peak_reserved), " reserved");
  }
  return lines;
}

std::string file_line(std::string_view what, const std::string& pattern) {
  if (pattern.empty()) return "";
  return concat("\n  ", what, ": ", detail::printable(detail::path_for_rank(pattern)));
}

std::string why_pool_is_idle(const Report& report) {
  const bool switched_off = std::ranges::none_of(all_places, [&](Where where) {
    const bool in_use = report.shelves.front().usage[where].peak > 0 || where == Where::host;
    return in_use && settings().pool[where];
  });
  if (!switched_off && settings().pool_max_block_size != unlimited) {
    return "stock Views were not pooled: none was within LARDER_POOL_MAX_BLOCK_SIZE";
  }
  return switched_off ? "stock Views were not pooled: LARDER_POOL leaves their memory out"
                      : "stock Views were not pooled: the program made none, or its calls to "
                        "Kokkos's allocator bypass the preloaded library; if so, link it "
                        "with Larder::autopool";
}

}  // namespace

std::vector<std::string> summary() {
  const detail::StockCounts counts = detail::stock_counts();
  const bool unexplained =
      pool_is_wanted() && counts.pooled == 0 && !detail::is_present(detail::Presence::pool_excuse);
  const bool wanted = std::getenv(summary_variable) != nullptr;
  if (!wanted && !unexplained) return {};
  const Report report = take_report();
  std::vector<std::string> messages;
  if (unexplained) messages.push_back(why_pool_is_idle(report));
  if (!wanted) return messages;
  const std::size_t rank = detail::process_rank();
  const std::size_t all = counts.pooled + counts.unpooled;
  messages.push_back(concat(
      rank > 0 || detail::ranks_on_node() > 1 ? concat("rank ", rank, ": ") : "", all,
      all == 1 ? " stock allocation" : " stock allocations",
      counts.pooled > 0 || pool_is_wanted() ? concat(", ", counts.pooled, " from the pool") : "",
      detail::ledger_enabled ? peak_lines(report) : "\n  This build has no ledger.",
      pool_lines(report), findings_lines(report), file_line("report", settings().report),
      file_line("trace", settings().trace)));
  return messages;
}

}  // namespace larder::tool
