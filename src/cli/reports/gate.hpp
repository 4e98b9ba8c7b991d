#pragma once

#include <set>

#include <larder/ledger/report.hpp>

#include "cli/arguments.hpp"

namespace larder::cli {

/// The kinds of finding that `--fail-on` names.
class FindingsGate {
 public:
  /// Throws a `UsageError` that lists the kinds.
  explicit FindingsGate(const Arguments& arguments);

  /// Throws `UsageError` if kinds are named, and the run in `file` did not seek findings.
  void require_findings(const Report& report, const std::string& file) const;
  std::vector<Finding> stopped(std::vector<Finding> findings) const;

 private:
  std::set<Finding::Kind> kinds_;
};

/// Those of `after` for which `before` has none of the same kind and place, and a like label.
std::vector<Finding> new_findings(const Report& before, const Report& after);

}  // namespace larder::cli
