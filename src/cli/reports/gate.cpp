#include "cli/reports/gate.hpp"

#include <algorithm>

#include <larder/core/error.hpp>

#include "core/json_text.hpp"
#include "core/text.hpp"
#include "ledger/findings/patterns.hpp"

namespace larder::cli {

FindingsGate::FindingsGate(const Arguments& arguments) {
  const std::optional<std::string> given = arguments.value("fail-on");
  if (!given) return;
  std::string text = detail::lowercase(*given);
  std::ranges::replace(text, '-', '_');
  bool is_understood = true;
  for (const std::string_view word : detail::split(text, ", ")) {
    bool is_known = word.empty();
    for (std::size_t kind = 0; kind < finding_kinds.size(); ++kind) {
      if (word != "any" && word != "all" && word != finding_kinds[kind]) continue;
      kinds_.insert(static_cast<Finding::Kind>(kind));
      is_known = true;
    }
    is_understood = is_understood && is_known;
  }
  if (is_understood && !kinds_.empty()) return;
  std::string accepted;
  for (const std::string_view kind : finding_kinds)
    accepted += detail::concat(accepted.empty() ? "" : ", ", kind);
  throw UsageError(detail::concat("--fail-on is ", detail::quote(*given),
                                  ": it accepts any, or a list of ", accepted));
}

void FindingsGate::require_findings(const Report& report, const std::string& file) const {
  if (kinds_.empty() || report.sought_findings) return;
  throw UsageError(detail::concat("the run of ", detail::quote(file),
                                  " did not seek findings; make it again with LARDER_FINDINGS=on"));
}

std::vector<Finding> FindingsGate::stopped(std::vector<Finding> findings) const {
  std::erase_if(findings, [&](const Finding& finding) { return !kinds_.contains(finding.kind); });
  return findings;
}

std::vector<Finding> new_findings(const Report& before, const Report& after) {
  const auto key_of = [](const Finding& finding) {
    return std::tuple(finding.kind, finding.where,
                      detail::pattern_of(detail::as_in_json(finding.label)));
  };
  std::set<std::tuple<Finding::Kind, Where, std::string>> known;
  for (const Finding& finding : before.findings) known.insert(key_of(finding));
  std::vector<Finding> found = after.findings;
  std::erase_if(found, [&](const Finding& finding) { return known.contains(key_of(finding)); });
  return found;
}

}  // namespace larder::cli
