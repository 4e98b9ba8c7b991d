#include <map>
#include <random>

#include <larder/ledger/report.hpp>
#include <larder/ledger/track.hpp>

#include "ledger/state.hpp"
#include "support/support.hpp"

namespace larder::test {
namespace {

TEST(ManyShelves, ASampleLooksOnlyAtThoseThatChanged) {
  const auto state = std::make_unique<detail::LedgerState>();
  detail::ShelfNode& noted = state->descend(state->root(), "noted/below", unlimited);
  noted.parent->tally[Where::host].granted = 5;
  state->descend(state->root(), "passed over", unlimited).tally[Where::host].granted = 7;
  state->ranking.note_change(noted);
  EXPECT_THAT(detail::Timeline::sample(*state, Where::host, 0).bands,
              testing::ElementsAre(testing::Pair(noted.parent, 5)));
}

TEST(ManyShelves, TheTimelineShowsTheLargest) {
  SKIP_WITHOUT_LEDGER();
  constexpr std::size_t bands = 12;
  std::minstd_rand random(1);
  std::map<std::string, Tracked> held;
  for (int step = 0; step < 3000; ++step) {
    const std::string label = "ranked " + std::to_string(random() % 30) + "/below/x";
    held[label].reset();
    if (random() % 4 != 0) held[label] = track(label, nullptr, 1 + random() % 1000, Where::unified);
    if (step % 100 != 99) continue;
    const Report report = take_report();
    std::vector<std::size_t> expected;
    for (const Report::Shelf& each : report.shelves) {
      if (each.depth == 1) expected.push_back(each.usage[Where::unified].live);
    }
    std::ranges::sort(expected, std::greater{});
    expected.resize(bands);
    std::vector<std::size_t> shown;
    for (const auto& [index, bytes] : report.places[Where::unified].timeline.back().bands) {
      EXPECT_EQ(bytes, report.shelves[index].usage[Where::unified].live);
      shown.push_back(bytes);
    }
    EXPECT_THAT(shown, testing::UnorderedElementsAreArray(expected));
  }
}

bool has_shortcut(std::string_view prefix) {
  return std::ranges::any_of(detail::ledger_state().shards, [&](const detail::Shard& shard) {
    return std::ranges::count(shard.shortcuts, prefix, &detail::Shard::Shortcut::prefix) != 0;
  });
}

// Its status says which step went wrong.
[[noreturn]] void allocate_past_the_last_shelf() {
  for (std::size_t i = 0; i < detail::most_shelves; ++i) shelf("filler " + std::to_string(i));
  const Tracked above = track("made late/x", nullptr, 3, Where::host);
  if (!has_shortcut("made late")) std::_Exit(1);
  track("made late/x", nullptr, 5, Where::host).reset();
  const Shelf late = shelf("made late");
  const Tracked on_it = track("made late/x", nullptr, 5, Where::host);
  std::_Exit(late.usage(Where::host).live == 5 ? 0 : 2);
}

// In a process of its own, since afterwards no label makes a shelf.
TEST(ManyShelvesDeathTest, KeepTheFastPathAndStillFindAShelfMadeLater) {
  SKIP_WITHOUT_LEDGER();
  EXPECT_EXIT(allocate_past_the_last_shelf(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace larder::test
