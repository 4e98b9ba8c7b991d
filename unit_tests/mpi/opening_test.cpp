#include <thread>

#include "mpi/stencil.hpp"

namespace larder::test {
namespace {

using Opening = OnRanks;

TEST_F(Opening, SyncShowsEveryRankWhatAnyWrote) {
  Model model({9, 4, 4});
  {
    const Cube cube =
        mpi::create<Cube>(comm, with_home(), "u", model.shape, {.page_shape = {2, 4, 4}}, 5);
    EXPECT_THAT(values_in(cube, cube.box()), testing::Each(5));
    for (int turn = 0; turn < 2; ++turn) {
      MPI_Barrier(comm);
      model.step({1, periodic});
      if (turn == 0) model.write(cube, mpi::owned(cube));
      if (turn == 1 && is_last()) model.write(cube, cube.box());
      mpi::sync(cube);
      EXPECT_EQ(values_in(cube, cube.box()), model.values);
    }
  }
  const auto again = mpi::open<PagedView<const std::uint64_t***, Kokkos::LayoutLeft>>(
      comm, with_home(), "u", {.page_shape = {9, 4, 1}});
  EXPECT_EQ(total(mpi::owned(again).size()), again.size());
  EXPECT_EQ(mpi::owned(again).size() % 36, 0U);
}

TEST_F(Opening, ARankMayOwnNothing) {
  const Cube cube = mpi::create<Cube>(comm, Store::temporary(), "u", {2, 2, 2});
  EXPECT_EQ(mpi::owned(cube).size(), rank == 0 ? 8U : 0U);
  EXPECT_EQ(mpi::owned(mpi::create<Cube>(comm, with_home(), "empty", {3, 0, 2})).size(), 0U);
}

TEST_F(Opening, WithoutAHomeOthersPagesAreAnErrorNotTheFillValue) {
  SKIP_ON_ONE_RANK();
  const Cube cube =
      mpi::create<Cube>(comm, Store::temporary(), "u", {8, 2, 2}, {.page_shape = {1, 2, 2}});
  EXPECT_THAT(thrown<PagingError>([&] { values_in(cube, cube.box()); }),
              mentions("another rank", "no home"));
  EXPECT_THAT(thrown<PagingError>([&] { Model({8, 2, 2}).write(cube, cube.box()); }),
              mentions("another rank"));
}

TEST_F(Opening, AFailureThrowsOnEveryRankAndLeavesTheNameFree) {
  const Store store = with_home();
  const Paging tiny{.cache_bytes = is_last() ? 1U : 0U};
  EXPECT_THAT(thrown<UsageError>([&] { mpi::create<Cube>(comm, store, "u", {4, 4, 4}, tiny); }),
              mentions(last_rank()));
  mpi::create<Cube>(comm, store, "u", {4, 4, 4});
  EXPECT_THAT(thrown<UsageError>([&] { mpi::create<Cube>(comm, store, "u", {4, 4, 4}); }),
              mentions("exists"));
  EXPECT_EQ(mpi::open<Cube>(comm, store, "u").size(), 64U);
  EXPECT_THAT(thrown<UsageError>([&] { mpi::open<Cube>(comm, store, "v"); }),
              mentions("no array 'v'"));
  EXPECT_THAT(
      thrown<UsageError>([&] { mpi::owned(Cube::create(Store::temporary(), "w", {1, 1, 1})); }),
      mentions("mpi::create"));
}

TEST_F(Opening, RanksMustAgree) {
  SKIP_ON_ONE_RANK();
  const Store store = with_home();
  const std::size_t odd = is_last() ? 2 : 4;
  EXPECT_THAT(thrown<UsageError>([&] { mpi::create<Cube>(comm, store, "u", {odd, 4, 4}); }),
              mentions(last_rank(), "2 x 4 x 4", "4 x 4 x 4"));
  EXPECT_THAT(thrown<UsageError>([&] {
                mpi::create<Cube>(comm, store, "u", {8, 4, 4}, {.page_shape = {odd, 4, 4}});
              }),
              mentions("pages of 2 x 4 x 4"));
  const Store apart = Store::open("dir:" + own_folder.path().native());
  EXPECT_THAT(thrown<UsageError>([&] { mpi::create<Cube>(comm, apart, "u", {4, 4, 4}); }),
              mentions("same home"));
  EXPECT_FALSE(std::filesystem::exists(folder / "u"));
}

TEST_F(Opening, RanksInDifferentCallsAreTold) {
  SKIP_ON_ONE_RANK();
  const Cube cube = mpi::create<Cube>(comm, with_home(), "u", {4, 4, 4});
  EXPECT_THAT(
      thrown<PagingError>([&] { is_last() ? mpi::sync(cube) : (void)mpi::take_report(comm); }),
      mentions("another collective call"));
}

TEST_F(Opening, TheThreadLevelIsChecked) {
  int level = 0;
  MPI_Query_thread(&level);
  const auto create = [&] { mpi::create<Cube>(comm, Store::temporary(), "u", {1, 1, 1}); };
  if (level == MPI_THREAD_SINGLE) {
    EXPECT_THAT(thrown<UsageError>(create), mentions("MPI_THREAD_FUNNELED", "MPI_Init_thread"));
  } else if (level == MPI_THREAD_FUNNELED) {
    std::jthread([&] {
      EXPECT_THAT(thrown<UsageError>(create), mentions("MPI_THREAD_SERIALIZED"));
    }).join();
  } else {
    GTEST_SKIP() << "this MPI lets any thread call it";
  }
}

}  // namespace
}  // namespace larder::test
