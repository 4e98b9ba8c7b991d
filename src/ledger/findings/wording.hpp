#pragma once

#include <larder/ledger/report.hpp>

#include "ledger/findings/study.hpp"

namespace larder::detail {

/// Gives a report its findings, in words and the worst first. It needs the report's Views.
void add_findings(Report& report, std::vector<Study::Found> found);

/// The first `most`, in three lines each or fewer, with no final newline.
std::string finding_lines(const std::vector<Finding>& findings, std::size_t most);

}  // namespace larder::detail
