#include <atomic>
#include <barrier>
#include <list>
#include <map>
#include <random>
#include <thread>

#include <larder/ledger/report.hpp>
#include <larder/ledger/track.hpp>

#include "support/support.hpp"

namespace larder::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

Tracked hold(const std::string& label, std::size_t bytes, Where where = Where::device) {
  return track(label, nullptr, bytes, where);
}

class Ledger : public testing::Test {
  void SetUp() override { SKIP_WITHOUT_LEDGER(); }
};

TEST_F(Ledger, PutsALabelUnderItsScope) {
  const ShelfScope outer("nest");
  const auto a = hold("halo::send/left", 10);
  {
    const ShelfScope inner("//inner");
    const auto b = hold("plain", 5, Where::host);
    EXPECT_THAT(shelf("nest/inner").usage(Where::host), FieldsAre(5, 5, 1));
    std::thread([] { hold("nest/other thread/x", 7).reset(); }).join();
  }
  EXPECT_THAT(shelf("nest/halo/send").usage(Where::device), FieldsAre(10, 10, 1));
  EXPECT_THAT(shelf("nest::other thread").usage(Where::device), FieldsAre(0, 7, 0));
  EXPECT_THAT(shelf("nest").usage(Where::device), FieldsAre(10, 17, 1));
  EXPECT_THAT(shelf("nest").usage(Where::host), FieldsAre(0, 5, 0));
  EXPECT_EQ(shelf("/nest::halo/").path(), "nest/halo");
}

// Unified memory is this test's alone, so its root peak is too.
TEST_F(Ledger, MatchesAPlainModelAndKeepsThePeak) {
  const std::array<std::string, 4> shelves{"model", "model/a", "model/a/deep", "model/b"};
  struct Held {
    std::string label;
    std::size_t bytes;
    Tracked tracked;
  };
  std::mt19937 random(7);
  std::list<Held> live;
  std::map<std::string, Usage> model;
  std::map<std::string, std::size_t> at_peak;
  for (int step = 0; step < 20'000; ++step) {
    if (live.size() > random() % 200) {
      live.erase(std::next(live.begin(), static_cast<long>(random() % live.size())));
    } else {
      const std::string label = shelves[random() % 4] + "/" + std::to_string(step);
      const std::size_t bytes = 1 + random() % 1000;
      live.push_back({label, bytes, hold(label, bytes, Where::unified)});
    }
    for (const std::string& path : shelves) {
      Usage now{.peak = model[path].peak};
      for (const Held& held : live) {
        if (held.label.starts_with(path + "/"))
          now = {now.live + held.bytes, now.peak, now.count + 1};
      }
      if (path == "model" && now.live > now.peak) {
        at_peak.clear();
        for (const Held& held : live) at_peak[held.label] = held.bytes;
      }
      model[path] = {now.live, std::max(now.peak, now.live), now.count};
    }
  }
  for (const auto& [path, usage] : model) {
    EXPECT_THAT(shelf(path).usage(Where::unified), FieldsAre(usage.live, usage.peak, usage.count));
  }
  const Report report = take_report();
  const Report::Place& place = report.places[Where::unified];
  std::map<std::string, std::size_t> reported;
  for (const Report::View& view : place.at_peak) reported[view.label] = view.bytes;
  EXPECT_EQ(reported, at_peak);
  EXPECT_EQ(report.shelves[0].at_peak[Where::unified], model["model"].peak);
  EXPECT_EQ(std::ranges::max(place.timeline, {}, &Report::Moment::total).total,
            model["model"].peak);
}

TEST_F(Ledger, ARefusalSaysWhyAndChangesNoCount) {
  shelf("tight").set_budget(Where::device, 1000);
  const auto big = hold("tight/mesh/big", 900);
  EXPECT_THAT(thrown<std::bad_alloc>([] { hold("tight/mesh/more", 101).reset(); }),
              mentions("101 B", "'tight/mesh/more'", "shelf 'tight'", "1000 B", "'tight/mesh/big'",
                       "set_budget"));
  EXPECT_THAT(shelf("tight/mesh").usage(Where::device), FieldsAre(900, 900, 1));
  const auto exact = hold("tight/rest", 100);
  const auto elsewhere = hold("tight/rest", 5000, Where::host);
  EXPECT_EQ(shelf("tight").usage(Where::device).live, 1000U);
}

TEST_F(Ledger, ALoweredBudgetHoldsAgainstMemoryFreedLater) {
  for (int i = 0; i < 600; ++i) hold("lowered/warm", 1).reset();
  auto first = hold("lowered/a", 600);
  const auto second = hold("lowered/b", 600);
  shelf("lowered").set_budget(Where::device, 700);
  hold("elsewhere/x", 1).reset();
  first.reset();
  EXPECT_THROW(hold("lowered/c", 600).reset(), OutOfMemory);
  EXPECT_NO_THROW(hold("lowered/c", 100).reset());
}

TEST_F(Ledger, BudgetsAreExactUnderThreads) {
  constexpr int threads = 4;
  constexpr int rounds = 30;
  shelf("race").set_budget(Where::device, 25);
  std::atomic<int> granted{0};
  std::barrier together(threads);
  std::vector<std::jthread> racers;
  racers.reserve(threads);
  for (int id = 0; id < threads; ++id) {
    racers.emplace_back([&, id] {
      for (int round = 0; round < rounds; ++round) {
        std::vector<Tracked> mine;
        try {
          for (;; ++granted) mine.push_back(hold("race/" + std::to_string(id) + "/x", 1));
        } catch (const OutOfMemory&) {
          together.arrive_and_wait();
        }
        mine.clear();
        together.arrive_and_wait();
      }
    });
  }
  racers.clear();
  EXPECT_EQ(granted, 25 * rounds);
  EXPECT_THAT(shelf("race").usage(Where::device), FieldsAre(0, 25, 0));
}

TEST_F(Ledger, AHandlerMayFreeMemoryAndRetry) {
  shelf("retry").set_budget(Where::device, 100);
  auto spare = hold("retry/spare", 80);
  int calls = 0;
  set_out_of_memory_handler([&](const OutOfMemory&) {
    spare.reset();
    return ++calls == 1;
  });
  const auto wanted = hold("retry/wanted", 80);
  EXPECT_THROW(hold("retry/too much", 80).reset(), OutOfMemory);
  EXPECT_EQ(calls, 2);
  set_out_of_memory_handler([](const OutOfMemory&) { return true; });
  EXPECT_THROW(hold("retry/too much", 80).reset(), OutOfMemory);
  set_out_of_memory_handler({});
}

TEST_F(Ledger, TakesBudgetsFromTheSettings) {
  {
    const ScopedSettings limited({.limit_device = 500, .budgets = {{"set", 10}}});
    EXPECT_THAT(thrown<OutOfMemory>([] { hold("x", 501).reset(); }),
                mentions("LARDER_LIMIT_DEVICE"));
    EXPECT_THROW(hold("set/x", 11, Where::pinned).reset(), OutOfMemory);
    shelf("set").set_budget(Where::host, 5);
    const ScopedSettings other({.print_level = 1, .limit_device = 500, .budgets = {{"set", 10}}});
    EXPECT_EQ(shelf("set").budget(Where::host), 5U);
  }
  EXPECT_NO_THROW(hold("set/x", 501).reset());
}

TEST_F(Ledger, SpeaksOfLargeAllocationsAndJumps) {
  const ScopedSettings talkative(
      {.messages = true, .message_threshold = MiB, .jump_threshold = 3 * MiB});
  const CapturedMessages messages;
  hold("said/small", MiB - 1, Where::pinned).reset();
  auto first = hold("said/first", 2 * MiB, Where::pinned);
  hold("said/second\n", 2 * MiB, Where::pinned).reset();
  EXPECT_THAT(
      messages.lines,
      ElementsAre(mentions("allocated 2.00 MiB for 'said/first'", "total 2.00 MiB", "system"),
                  mentions("'said/second\\x0a'", "total 4.00 MiB"), mentions("jump up by 4.00 MiB"),
                  mentions("freed", "total 2.00 MiB")));
}

TEST_F(Ledger, PrintsReallocationsAndStacksByLevel) {
  const auto lines_at = [](int level) {
    const ScopedSettings verbose({.print_level = level});
    const CapturedMessages messages;
    const ShelfScope scope("level " + std::to_string(level));
    for (const char* label : {"grows", ""}) {
      hold(label, 1).reset();
      hold(label, 2).reset();
    }
    return messages.lines;
  };
  const auto stack = mentions("\n  #0 ", "testing::Test::Run()");
  const auto no_stack = testing::Not(mentions("#0"));
  EXPECT_THAT(lines_at(1), testing::IsEmpty());
  EXPECT_THAT(lines_at(2), ElementsAre(mentions("reallocated 'grows'", "1 B to 2 B"), no_stack));
  EXPECT_THAT(lines_at(3), ElementsAre(no_stack, stack, stack));
  EXPECT_THAT(lines_at(4), ElementsAre(stack, stack, stack, stack));
}

TEST_F(Ledger, BoundsDeepLabels) {
  std::string label = "deep";
  for (int i = 0; i < 10'000; ++i) label += "/d";
  const auto held = hold(label, 3);
  EXPECT_EQ(shelf("deep").usage(Where::device).live, 3U);
  EXPECT_EQ(std::ranges::max(take_report().shelves, {}, &Report::Shelf::depth).depth, 16U);
}

}  // namespace
}  // namespace larder::test
