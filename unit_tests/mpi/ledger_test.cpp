#include "mpi/ranks_fixture.hpp"

namespace larder::test {
namespace {

using Ledgers = OnRanks;
using Chars = Kokkos::View<char*, DeviceSpace>;

TEST_F(Ledgers, MergeThoughRanksHaveDifferentShelves) {
  SKIP_WITHOUT_LEDGER();
  const auto count = static_cast<std::size_t>(ranks);
  const Chars spread = mpi::make_view<Chars>(comm, "spread/u", 1000 * (rank + 1));
  const Chars lone("lone/u", is_last() ? 640 : 0);
  const Chars own("only on " + std::to_string(rank) + "/u", 8);
  const MergedReport merged = mpi::take_report(comm);

  const Spread live = merged.shelf("spread").places[Where::device].live;
  EXPECT_EQ(std::tuple(live.min, live.max, live.max_rank, live.sum),
            std::tuple(1000, 1000 * count, count - 1, 500 * count * (count + 1)));
  EXPECT_DOUBLE_EQ(live.mean, 500.0 * (ranks + 1));
  EXPECT_EQ(merged.shelf("only on 0").places[Where::device].peak.min, ranks == 1 ? 8U : 0U);
  EXPECT_EQ(merged.shelf("lone").places[Where::device].peak.max_rank, count - 1);
  ASSERT_EQ(merged.nodes.size(), 1U);
  EXPECT_EQ(merged.nodes[0].usage[Where::device].live, total(shelf("").usage(Where::device).live));
  ASSERT_EQ(merged.views.size(), 1U);
  EXPECT_EQ(std::tuple(merged.views[0].label, merged.views[0].global_bytes),
            std::tuple("spread/u", live.sum));

  std::ostringstream text;
  mpi::report(comm, text);
  EXPECT_EQ(text.str().find("spread/u") != std::string::npos, rank == 0);
  mpi::save_report(comm, folder / "all.json");
  EXPECT_THAT(contents(folder / "all.json"),
              mentions("larder-merged-report", "only on " + std::to_string(rank)));
  EXPECT_THAT(thrown<StoreError>([&] { mpi::save_report(comm, folder / "no/all.txt"); }),
              mentions("all.txt"));
}

TEST_F(Ledgers, AViewThatOneRankCannotAllocateThrowsOnAll) {
  SKIP_WITHOUT_LEDGER();
  shelf("tight").set_budget(Where::device, is_last() ? 100 : unlimited);
  EXPECT_THAT(thrown<OutOfMemory>([&] { mpi::make_view<Chars>(comm, "tight/u", 200); }),
              mentions(last_rank(), "tight"));
  EXPECT_EQ(shelf("tight").usage(Where::device).live, 0U);
  EXPECT_EQ(mpi::make_view<Kokkos::View<char**>>(comm, Kokkos::view_alloc("tight/v"), 10, rank)
                .extent_int(1),
            rank);
}

}  // namespace
}  // namespace larder::test
