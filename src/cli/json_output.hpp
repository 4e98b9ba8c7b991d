#pragma once

#include "array/io/export.hpp"
#include "cli/arrays/contents.hpp"
#include "cli/check/outcome.hpp"
#include "cli/reports/advice.hpp"

// What the commands print as JSON, each on one line. A list of results has one for each content.
namespace larder::cli {

std::string listing_json(const std::vector<Content>& contents);
std::string disk_use_json(const std::vector<Content>& contents, const std::vector<DiskUse>& uses,
                          const DiskUse& total);
std::string verdicts_json(const std::vector<Content>& contents,
                          const std::vector<detail::Verdict>& verdicts, bool ok);
std::string conversion_json(const std::string& source, const std::string& target,
                            const ArrayInfo& info, std::size_t bytes);
std::string group_conversion_json(const std::string& source, const std::string& target,
                                  const detail::GroupExport& done);
std::string replay_json(const Simulation& simulation, const std::vector<Recommendation>& advice,
                        const std::vector<LabelCounts::Line>& labels);
std::string check_json(const CheckOutcome& outcome);

}  // namespace larder::cli
