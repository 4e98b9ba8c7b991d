#include <larder/ledger/report.hpp>

#include "ledger/report/render.hpp"
#include "support/support.hpp"

namespace larder::test {
namespace {

Report read_shelves(const std::string& shelves) {
  return detail::read_json_report(
      R"({"format":"larder-report","version":1,"shelves":)" + shelves + '}', "'r'");
}

TEST(JsonReport, KeepsTextInert) {
  Report report;
  report.shelves.emplace_back().name = "</a>&\"\\\xed\xa0\x80";
  const std::string json = detail::render_json(report);
  EXPECT_THAT(json, mentions(std::string(R"("\u003c/a\u003e\u0026\"\\)") + "\ufffd\ufffd\ufffd\""));
  EXPECT_EQ(detail::read_json_report(json, "'r'").shelves.at(0).name,
            "</a>&\"\\\ufffd\ufffd\ufffd");
}

TEST(JsonReport, SkipsWhatItDoesNotKnow) {
  const Report report =
      read_shelves(R"([{"later":[1.5],"places":{"moon":1,"host":{"peak":18446744073709551615}}}])");
  EXPECT_EQ(report.shelves.at(0).usage[Where::host].peak, unlimited);
}

TEST(JsonReport, IsRefusedIfDamaged) {
  for (const char* const shelves :
       {"{}", "[1]", "[,]", R"([{"name":1}])", R"([{"parent":1}])", R"([{"parent":-1}])",
        R"([{"places":{"host":{"peak":0.5}}}])", R"([{"parent":1e999}])"}) {
    EXPECT_THAT(thrown<FormatError>([&] { read_shelves(shelves); }), mentions("'r'", "damaged"))
        << shelves;
  }
}

}  // namespace
}  // namespace larder::test
