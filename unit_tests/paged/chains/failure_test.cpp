// Chains that are pending, dropped, or fail half-way.

#include "paged/chains/chain_fixture.hpp"

namespace larder::test {
namespace {

Number total_of(const Plane& u) {
  Number sum = 0;
  larder::parallel_reduce("total", Square({0, 0}, {u.extent_int(0), u.extent_int(1)}),
                          uses(reads(u)), Total{u}, sum);
  return sum;
}

TEST(PendingChains, KeepTheHostAndOtherLoopsOffTheirViews) {
  const TemporaryFolder folder;
  const Store store = Store::open("ram:64MiB, dir:" + folder.path().native());
  Mixing heat(store, 512, 32, 8);
  const Plane read = heat.u;
  const Plane written = heat.next;
  const Number total = total_of(read);
  Chain chain;
  heat.record(chain, 1);
  const auto is_pending = mentions("'next'", "a chain that is pending", "run()");
  const Number one = 1;
  EXPECT_THAT(thrown<UsageError>([&] { read_all(written); }), is_pending);
  EXPECT_THAT(thrown<UsageError>([&] { total_of(written); }), is_pending);
  EXPECT_THAT(thrown<UsageError>([&] { written.snapshot("copy"); }), is_pending);
  EXPECT_THAT(thrown<UsageError>([&] { checkpoint(store, "run", 1, {{"u", written}}); }),
              is_pending);
  EXPECT_THAT(thrown<UsageError>([&] { read.write({0, 1}, &one); }), mentions("'u'", "pending"));
  EXPECT_THAT(thrown<UsageError>([&] { deep_copy(read, one); }), mentions("'u'", "pending"));
  Chain other;
  EXPECT_THAT(thrown<UsageError>([&] { Mixing(heat).record(other, 1); }), is_pending);
  EXPECT_EQ(total_of(read), total);
  chain.run();
  EXPECT_TRUE(heat.is_right());
}

TEST(PendingChains, RefuseAWrongLoopAndKeepTheOthers) {
  Mixing heat(Store::open("ram:64MiB"), 512, 32, 8);
  Chain chain;
  heat.record(chain, 2);
  EXPECT_THAT(thrown<UsageError>([&] {
                chain.parallel_for("lax", heat.all(), uses(overwrites(heat.next)),
                                   Mix<Plane>{heat.u, heat.next});
              }),
              mentions("'lax'", "'u'"));
  EXPECT_EQ(chain.size(), 2U);
  chain.run();
  EXPECT_TRUE(heat.is_right());
}

TEST(PendingChains, ChangeNothingIfCancelledOrUnwound) {
  const Mixing heat(Store::open("ram:64MiB"), 512, 32, 8);
  CapturedMessages messages;
  Chain cancelled;
  Mixing(heat).record(cancelled, 2);
  cancelled.cancel();
  thrown<std::runtime_error>([&] {
    Chain unwound;
    Mixing(heat).record(unwound, 2);
    throw std::runtime_error("the caller's own");
  });
  EXPECT_TRUE(heat.is_right());
  EXPECT_TRUE(messages.lines.empty());
}

void drop_a_chain_and_exit() {
  {
    Mixing heat(Store::open("ram:64MiB"), 512, 32, 8);
    Chain dropped;
    heat.record(dropped, 1);
  }
  Kokkos::finalize();
  std::exit(0);  // NOLINT(concurrency-mt-unsafe)
}

TEST(ChainsDeathTest, OneThatIsDroppedFailsTheProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(drop_a_chain_and_exit(), testing::ExitedWithCode(1), "dropped before .* 'mix'");
}

/// Its parameter says whether a store fails, or a load.
class FailedChains : public testing::TestWithParam<bool> {
 protected:
  FailedChains() { checkpoint(home, "run", 1, {{"u", heat.u}}); }

  std::string fail() {
    Chain chain;
    Mixing(heat).record(chain, 4);
    (GetParam() ? faulty.disk->failing_writes : faulty.disk->failing_reads) = 100;
    std::string said = thrown<PagingError>([&] { chain.run(); });
    faulty.disk->failing_writes = faulty.disk->failing_reads = 0;
    EXPECT_EQ(chain.size(), 0U);
    return said;
  }

  void expect_to_go_on() {
    Chain chain;
    heat.record(chain, 3);
    chain.run();
    EXPECT_TRUE(heat.is_right());
    EXPECT_NO_THROW(checkpoint(home, "run", 2, {{"u", heat.u}, {"next", heat.next}}));
  }

  TemporaryFolder folder;
  Store home = Store::open("dir:" + folder.path().native());
  FaultyStore faulty;
  Mixing heat{faulty.store, 2048, 32, 8};
};

TEST_P(FailedChains, NameTheLoopAndTheView) {
  EXPECT_THAT(fail(),
              testing::ContainsRegex(
                  GetParam() ? "failed at loop [34], 'mix', with the View '(u|next)'.*Input/output"
                             : "failed at loop 1, 'mix', with the View 'u'.*Input/output"));
}

TEST_P(FailedChains, LeaveViewsThatNothingReadsOrSaves) {
  fail();
  const auto is_refused = [](const std::function<void()>& use) {
    return testing::Value(thrown<PagingError>(use),
                          mentions("'u' is half-advanced", "Input/output"));
  };
  const Plane copy("copy", 2048, 32);
  Chain chain;
  EXPECT_TRUE(is_refused([&] { read_all(heat.u); }));
  EXPECT_TRUE(is_refused([&] { total_of(heat.u); }));
  EXPECT_TRUE(is_refused([&] { deep_copy(copy, heat.u); }));
  EXPECT_TRUE(is_refused([&] { heat.u.snapshot("snapshot"); }));
  EXPECT_TRUE(is_refused([&] { heat.u.save_file(folder.path() / "u.npy"); }));
  EXPECT_TRUE(is_refused([&] { checkpoint(home, "run", 2, {{"u", heat.u}}); }));
  EXPECT_TRUE(is_refused([&] {
    Mixing(heat).record(chain, 2);
    chain.run();
  }));
  EXPECT_EQ(checkpoint_steps(home, "run"), std::vector<std::int64_t>{1});
}

TEST_P(FailedChains, AreMendedByARestore) {
  fail();
  EXPECT_EQ(restore(home, "run", {{"u", heat.u}}), 1);
  expect_to_go_on();
}

TEST_P(FailedChains, AreMendedWhereTheyAreOverwritten) {
  fail();
  const std::size_t half = heat.u.size() / 2;
  deep_copy(subview(heat.u, std::pair(1024, 2048), Kokkos::ALL), Number{5});
  std::fill_n(heat.expected.values.rbegin(), half, 5);
  std::vector<Number> found(half);
  heat.u.read({half, 2 * half}, found.data());
  EXPECT_EQ(found, std::vector<Number>(half, 5));
  EXPECT_THAT(thrown<PagingError>([&] { read_all(heat.u); }), mentions("half-advanced"));
  heat.u.write({0, half}, heat.expected.values.data());
  expect_to_go_on();
}

INSTANTIATE_TEST_SUITE_P(AtALoadOrAStore, FailedChains, testing::Bool());

}  // namespace
}  // namespace larder::test
