#include <larder/ledger/shelf.hpp>
#include <larder/ledger/track.hpp>

#include "ledger/unused_budgets.hpp"
#include "support/support.hpp"

namespace larder::test {
namespace {

void use(const std::string& label, std::size_t bytes = 1, Where where = Where::host) {
  track(label, nullptr, bytes, where).reset();
}

TEST(Budgets, IgnoreSpacesAroundNames) {
  SKIP_WITHOUT_LEDGER();
  const ScopedSettings limited({.budgets = {{"spaced / inner part", 10}}});
  for (const char* const label : {"spaced/inner part/x", "spaced :: inner part :: x"}) {
    EXPECT_THROW(use(label, 11), OutOfMemory) << label;
  }
  EXPECT_THAT(detail::unused_budgets(), testing::IsEmpty());
}

TEST(Budgets, ThatWereNeverUsedAreNamedWithNearMatches) {
  SKIP_WITHOUT_LEDGER();
  const ScopedSettings limited({.budgets = {{"multigrid", 10},
                                            {"MultiGrid", 10},
                                            {"multigird", 10},
                                            {"smoother", 10},
                                            {"multigrid/smoother", 10, Where::device},
                                            {"nothing alike", 10},
                                            {"lifted", unlimited}}});
  use("multigrid/smoother/x");
  EXPECT_THAT(
      detail::unused_budgets(),
      testing::ElementsAre(mentions("LARDER_BUDGETS", "'MultiGrid'", "did you mean 'multigrid'?"),
                           mentions("'multigird'", "did you mean 'multigrid'?"),
                           mentions("'smoother'", "did you mean 'multigrid/smoother'?"),
                           mentions("in device memory was never used", "only in host memory"),
                           mentions("'nothing alike'", "a report lists")));
}

TEST(Budgets, AShareOfAnUnknownDeviceIsNotDroppedQuietly) {
  SKIP_WITHOUT_LEDGER();
  const ScopedSettings limited({.limit_device_percent = 50});
  use("unknown device/x", 1, Where::device);
  EXPECT_THAT(detail::unused_budgets(), testing::ElementsAre(mentions("LARDER_LIMIT_DEVICE")));
}

}  // namespace
}  // namespace larder::test
