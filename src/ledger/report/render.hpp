#pragma once

#include <filesystem>
#include <string>
#include <typeinfo>

#include <larder/ledger/merged_report.hpp>
#include <larder/ledger/report.hpp>

namespace larder::detail {

inline constexpr std::size_t json_version = 1;
inline constexpr std::size_t merged_json_version = 1;

std::string render_text(const Report& report);
std::string render_json(const Report& report);
std::string render_json(const MergedReport& merged);
std::string render_html(const Report& report);

/// Reads the rank, the node, the last refusal, the shelves' usage, the findings and the Views that
/// span ranks. Throws a `FormatError` that has `name`.
Report read_json_report(std::string_view text, const std::string& name);

using Row = std::vector<std::string>;

/// Indented lines, with the first column aligned left and the others right.
std::string table(const std::vector<Row>& rows);

struct SitedView : Report::View {
  CallSite site{};
};
enum class When : std::uint8_t { peak, end, failure };
std::vector<SitedView> views_at(const Report& report, Where where, When when);

/// The first `most` of `views`, a line each, with no final newline. Many whose labels differ only
/// in numbers share a line.
std::string view_lines(const Report& report, const std::vector<SitedView>& views, std::size_t most);

/// In the format that the ending names.
void write_report(const std::filesystem::path& path, const Report& report);

/// Throws `UsageError` for an ending that names no format.
ReportFormat format_of(const std::filesystem::path& path);

/// Empty where the type is not known.
std::string type_name(const std::type_info* type);

}  // namespace larder::detail
