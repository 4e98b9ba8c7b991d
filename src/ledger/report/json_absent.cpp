// For a build without nlohmann/json.

#include <larder/ledger/trace.hpp>

#include "core/json_text.hpp"
#include "ledger/report/render.hpp"

namespace larder {

std::string detail::render_json(const Report& /*report*/) {
  throw_lacks_json("a JSON, HTML or merged report");
}

std::string detail::render_json(const MergedReport& /*merged*/) {
  throw_lacks_json("a JSON report");
}

Report detail::read_json_report(std::string_view /*text*/, const std::string& /*name*/) {
  throw_lacks_json("a JSON report");
}

void export_chrome_trace(const std::filesystem::path& /*trace*/, std::ostream& /*out*/) {
  detail::throw_lacks_json("a Chrome trace");
}

}  // namespace larder
