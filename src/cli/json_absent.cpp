// For a build without nlohmann/json.

#include "cli/json_output.hpp"
#include "core/json_text.hpp"

namespace larder::cli {

std::string listing_json(const std::vector<Content>& /*contents*/) {
  detail::throw_lacks_json("JSON output");
}

std::string disk_use_json(const std::vector<Content>& /*contents*/,
                          const std::vector<DiskUse>& /*uses*/, const DiskUse& /*total*/) {
  detail::throw_lacks_json("JSON output");
}

std::string verdicts_json(const std::vector<Content>& /*contents*/,
                          const std::vector<detail::Verdict>& /*verdicts*/, bool /*ok*/) {
  detail::throw_lacks_json("JSON output");
}

std::string conversion_json(const std::string& /*source*/, const std::string& /*target*/,
                            const ArrayInfo& /*info*/, std::size_t /*bytes*/) {
  detail::throw_lacks_json("JSON output");
}

std::string group_conversion_json(const std::string& /*source*/, const std::string& /*target*/,
                                  const detail::GroupExport& /*done*/) {
  detail::throw_lacks_json("JSON output");
}

std::string replay_json(const Simulation& /*simulation*/,
                        const std::vector<Recommendation>& /*advice*/,
                        const std::vector<LabelCounts::Line>& /*labels*/) {
  detail::throw_lacks_json("JSON output");
}

std::string check_json(const CheckOutcome& /*outcome*/) { detail::throw_lacks_json("JSON output"); }

}  // namespace larder::cli
