#include <larder/ledger/merged_report.hpp>

#include "support/support.hpp"

namespace larder::test {
namespace {

Report report_of_rank(std::size_t rank, const std::string& node, const std::string& shelf,
                      std::size_t live) {
  Report made;
  made.rank = rank;
  made.node = node;
  made.shelves = {{""}, {shelf, 0, 1}};
  for (Report::Shelf& each : made.shelves) each.usage[Where::device] = {live, 2 * live, 1};
  return made;
}

TEST(MergedReports, CountAMissingShelfAsZero) {
  const std::vector reports{report_of_rank(2, "b", "io", 50), report_of_rank(0, "a", "solver", 10),
                            report_of_rank(1, "a", "solver", 30)};
  const MergedReport merged = merge_reports(reports);
  const Spread solver = merged.shelf("solver").places[Where::device].peak;
  EXPECT_EQ(std::tuple(solver.min, solver.max, solver.max_rank, solver.sum),
            std::tuple(0, 60, 1, 80));
  EXPECT_DOUBLE_EQ(solver.mean, 80.0 / 3);
  const Spread all = merged.shelf("").places[Where::device].live;
  EXPECT_EQ(std::tuple(all.min, all.max, all.max_rank, all.sum), std::tuple(10, 50, 2, 90));
  ASSERT_EQ(merged.nodes.size(), 2U);
  EXPECT_EQ(merged.nodes[0].ranks, (std::vector<std::size_t>{0, 1}));
  EXPECT_EQ(merged.nodes[0].usage[Where::device].live, 40U);
  EXPECT_THAT(thrown<UsageError>([&] { merged.shelf("none"); }), mentions("'none'"));
  EXPECT_THAT(thrown<UsageError>([&] { merge_reports(std::vector{reports[0], reports[0]}); }),
              mentions("rank 2"));
}

TEST(MergedReports, KeepNamesAsText) {
  const MergedReport merged =
      merge_reports(std::vector{report_of_rank(0, "<i>&", "<script>\n", 1)});
  for (const ReportFormat format : {ReportFormat::html, ReportFormat::json}) {
    std::ostringstream out;
    report(out, merged, format);
    EXPECT_THAT(out.str(), testing::Not(testing::ContainsRegex("<script|<i>")));
    EXPECT_THAT(out.str(), mentions("script"));
  }
}

}  // namespace
}  // namespace larder::test
