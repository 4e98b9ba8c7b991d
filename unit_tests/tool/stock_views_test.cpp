#include "ledger/stock_views.hpp"

#include <gtest/gtest.h>

#include <larder/ledger/shelf.hpp>
#include <larder/ledger/track.hpp>

#include "ledger/run.hpp"

namespace larder::test {
namespace {

struct ShelvedView final : detail::StockView {
  ShelvedView(std::string_view label, const void* at, std::size_t bytes) : StockView(false) {
    address = at;
    open_entry(line, {.label = label, .bytes = bytes, .in_regions = true}, at);
  }
  ~ShelvedView() override { close_entry(line); }
  detail::Entry& entry() override { return line; }

  detail::Entry line;
};

class StockViews : public testing::Test {
 protected:
  void SetUp() override {
    if (!detail::ledger_enabled) GTEST_SKIP() << "this build has no ledger";
  }
  void TearDown() override { detail::remove_stock_view(memory.data(), false); }

  void add(std::string_view label, std::size_t bytes) {
    detail::add_stock_view(std::make_unique<ShelvedView>(label, memory.data(), bytes));
  }
  static std::size_t live(std::string_view path) { return shelf(path).usage(Where::host).live; }

  std::array<std::byte, 1128> memory{};
};

TEST_F(StockViews, TrackingOneMovesItInsteadOfCountingItTwice) {
  add("stock/view", 1000);
  const Tracked tracked = track("mine/view", memory.data() + 128, 996, Where::host);
  EXPECT_EQ(live("mine"), 996U);
  EXPECT_EQ(live(""), 996U);
}

TEST_F(StockViews, AnAddressThatComesAgainReplacesTheEarlierView) {
  add("first/view", 1000);
  add("second/view", 500);
  EXPECT_EQ(live(""), 500U);
  EXPECT_EQ(detail::remove_stock_view(memory.data(), true), nullptr);
}

TEST_F(StockViews, GoUnderTheScopeThenTheRegionsThenTheLabelWithoutRepeats) {
  const ShelfScope scope("app");
  detail::enter_region("Lib::Tree");
  detail::enter_region("Lib::Tree::build");
  add("Lib::Sort::keys", 1000);
  EXPECT_EQ(live("app/Lib/Tree/build/Sort"), 1000U);
  detail::leave_region();
  add("Lib::Sort::keys", 500);
  EXPECT_EQ(live("app/Lib/Tree/Sort"), 500U);
  detail::leave_region();
}

}  // namespace
}  // namespace larder::test
