#include <larder/ledger/report.hpp>
#include <larder/ledger/trace.hpp>
#include <larder/ledger/track.hpp>

#include "support/support.hpp"

namespace larder::test {
namespace {

class Trace : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_LEDGER(); }

  std::string record(int views) {
    {
      const ScopedSettings tracing({.trace = folder.path() / "run.%r.trace"});
      for (int i = 0; i < views; ++i) {
        track("traced/" + std::to_string(i), this, static_cast<std::size_t>(i), Where::host)
            .reset();
      }
    }
    shelf("");  // Applies the earlier settings, which closes the trace.
    return folder.path() / "run.0.trace";
  }

  static std::vector<TraceEvent> events_in(const std::filesystem::path& path, bool complete) {
    TraceReader reader(path);
    std::vector<TraceEvent> events;
    while (auto event = reader.next()) events.push_back(*event);
    EXPECT_EQ(reader.complete(), complete);
    return events;
  }

  TemporaryFolder folder;
};

TEST_F(Trace, HoldsEveryEventAcrossManyMappings) {
  const auto events = events_in(record(20'000), true);
  ASSERT_EQ(events.size(), 40'000U);
  for (std::size_t i = 0; i < events.size(); ++i) {
    ASSERT_EQ(events[i].kind, i % 2 == 0 ? TraceEvent::Kind::allocate : TraceEvent::Kind::free);
    ASSERT_EQ(events[i].label, "traced/" + std::to_string(i / 2));
    ASSERT_EQ(events[i].bytes, i / 2);
    ASSERT_EQ(events[i].shelf, "traced");
  }
}

TEST_F(Trace, ReadsUpToTheLastWholeRecordWhereverItIsCut) {
  const std::string whole = contents(record(2));
  constexpr std::size_t header = 16;
  constexpr std::size_t each = 64;  // 48 fixed, 8 of label, 6 of shelf, 2 of padding.
  for (std::size_t size = header; size < whole.size(); ++size) {
    const auto events = events_in(folder.write("cut", whole.substr(0, size)), false);
    ASSERT_EQ(events.size(), std::min<std::size_t>((size - header + 2) / each, 4)) << size;
  }
}

TEST_F(Trace, RefusesOtherFiles) {
  std::string bytes = contents(record(1));
  const auto complaint = [&] {
    return thrown<FormatError>([&] { events_in(folder.write("bad", bytes), false); });
  };
  bytes[16] = 3;
  EXPECT_THAT(complaint(), mentions("damaged at byte 16"));
  bytes[8] = 3;
  EXPECT_THAT(complaint(), mentions("version 3"));
  bytes[0] = 'x';
  EXPECT_THAT(complaint(), mentions("not a Larder trace"));
}

TEST_F(Trace, PathsThatCannotBeWrittenAreRefusedAtOnce) {
  const auto complaint = [](const Settings& changed) {
    const ScopedSettings scoped(changed);
    return thrown<UsageError>([] { shelf(""); });
  };
  const std::string missing = folder.path() / "missing" / "x.json";
  EXPECT_THAT(complaint({.report = missing}), mentions("LARDER_REPORT", missing, "No such file"));
  EXPECT_THAT(complaint({.trace = missing}), mentions("LARDER_TRACE", missing, "No such file"));
  EXPECT_THAT(complaint({.report = "report.pdf"}), mentions(".txt, .json or .html"));
}

}  // namespace
}  // namespace larder::test
